/* How far a worker's clock is ahead of the root's, from the messages that they exchange anyway.
 *
 * No message arrives before it was sent. So one to the worker bounds the offset from above, and one
 * from it bounds it from below. The quickest messages give the tightest bounds, and old bounds
 * loosen as clocks may drift. */
#ifndef COVEY_RUNTIME_CLOCK_FIT_H
#define COVEY_RUNTIME_CLOCK_FIT_H

#include <stdbool.h>

/* Seconds for each second. Quartz that no time server corrects stays within about half of it. */
#define CLOCK_DRIFT_LIMIT 1e-4

/* The root sent a message at `asked` on its own clock. On the worker's, that message came at
 * `heard`, and this echo left at `answered`. */
typedef struct {
    double asked, heard, answered;
} clock_echo;

/* A zeroed fit takes the clocks to agree, until an echo shows otherwise. */
typedef struct {
    double offset; /* subtract it from the worker's times */
    double least, most, updated;
    bool bounded;
} clock_fit;

/* `now` is when the echo came, on the root's clock. The offset moves as little as it can. */
void clock_fit_update(clock_fit *fit, clock_echo echo, double now);

/* The most by which the offset can be wrong, as of the last update. */
double clock_fit_error(const clock_fit *fit);

#endif
