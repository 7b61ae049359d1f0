/* Every rank reads its block of one matrix, all at once.
 *
 * Across nodes this goes through parallel HDF5, whose collective transfers let MPI-IO merge the
 * ranks' pieces into the large requests that a parallel file system wants. Ranks go their own ways
 * on a single node, where they share the page cache, and with a serial HDF5.
 */
#ifndef COVEY_SCALAPACK_PARALLEL_IO_H
#define COVEY_SCALAPACK_PARALLEL_IO_H

#include "coding/matrix/matrix.h"
#include "coding/scalapack/lockstep.h"

typedef struct {
    const lockstep *ranks; /* borrowed */
    bool collective;
} parallel_io;

/* Both are collective. Blocks start at (`row`, `column`), are row-major without gaps, and may
 * be empty. Every rank gets the same outcome. */
parallel_io parallel_io_choose(const lockstep *ranks);
covey_status parallel_read(parallel_io io, const matrix_reader *reader, size_t row, size_t column,
                           matrix to, covey_error *error);

#endif
