/* The time that each thread has spent reading and writing files. */
#ifndef COVEY_BASE_IO_CLOCK_H
#define COVEY_BASE_IO_CLOCK_H

/* The calling thread's total so far. */
double io_clock_seconds(void);

/* These bracket a transfer. Brackets may nest, and the outermost counts. */
void io_clock_start(void);
void io_clock_stop(void);

#endif
