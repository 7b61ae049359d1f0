/* Room for OpenBLAS under `ulimit -v` or `ulimit -d`.
 *
 * Each call borrows a large buffer from a pool, which OpenBLAS extends on demand. If it can't, it
 * tries again for ever. So under such a limit the pool is filled before the work, when a lack of
 * room can still be reported. Without a limit, none of this does anything.
 */
#ifndef COVEY_BASE_BLAS_ROOM_H
#define COVEY_BASE_BLAS_ROOM_H

#include "src/base/error.h"

#include <stddef.h>

/* The most compute threads that leave half of the address space for data: at least 1. */
size_t blas_affordable_threads(void);

/* One for each core, as far as they are affordable. */
size_t blas_default_threads(void);

/* Makes room for the calls of so many compute threads, their helpers and the main thread, or with 0
 * for the caller's alone. The room stays. Raise the number only while no other thread calls BLAS.
 */
covey_status blas_make_room(size_t threads, covey_error *error);

#endif
