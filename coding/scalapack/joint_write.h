/* Writing a block-cyclic matrix into one file, so that no two ranks touch the same page of it.
 *
 * An NFS client may write whole pages back, and so undo what another node wrote beside its own
 * bytes. Range locks are no cure: some mounts have none, and on the others they wait for the lock
 * that claims an output. So the file is cut at page boundaries into chunks, and each chunk's
 * numbers travel to the one rank that writes it. Parallel file systems like those large writes,
 * too.
 */
#ifndef COVEY_SCALAPACK_JOINT_WRITE_H
#define COVEY_SCALAPACK_JOINT_WRITE_H

#include "coding/scalapack/lockstep.h"
#include "coding/scalapack/submatrix.h"

/* Collective, and every rank gets the same outcome. The ranks' parts make up the whole of what
 * `transpose` is to hold, in its precision. On return, every node can read it. */
covey_status joint_write(const lockstep *ranks, const submatrix *part,
                         const matrix_writer *transpose, covey_error *error);

#endif
