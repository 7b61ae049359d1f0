/* The time that each thread has spent reading and writing files. */
#ifndef COVEY_BASE_IO_CLOCK_H
#define COVEY_BASE_IO_CLOCK_H

#include <stdatomic.h>

/* The calling thread's total so far. */
double io_clock_seconds(void);

/* These bracket a transfer. Brackets may nest, and the outermost counts. */
void io_clock_start(void);
void io_clock_stop(void);

/* From now on, the end of each of this thread's brackets adds one to `*count`, so that another
 * thread can see that a long read moves. NULL stops that. */
void io_clock_count_in(atomic_size_t *count);

#endif
