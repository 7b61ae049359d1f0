/* How long workers take, as multiples of the time that a healthy one needs for its share, and what
 * follows for a job that needs only some of them. */
#ifndef COVEY_PLANNER_WORKERS_H
#define COVEY_PLANNER_WORKERS_H

#include "src/base/error.h"

typedef enum { WORKERS_UNIFORM, WORKERS_EXPONENTIAL, WORKERS_SLOW } worker_law;

/* `least` plus `spread` times a draw from Uniform(0, 1) or from Exp(1); or plus all of `spread`,
 * for `slow_count` of the workers. */
typedef struct {
    worker_law law;
    double least, spread;
    size_t slow_count;
} worker_times;

/* Reads "uniform:A,B", "slow:A,COUNT,B" or "exponential:SHIFT,RATE". */
covey_status workers_parse(const char *text, worker_times *times, covey_error *error);

typedef struct {
    double completion;
    double machine;             /* summed over the workers, with needless work cancelled */
    double machine_uncancelled; /* if every worker finishes its share */
} expected_times;

/* Exact, when any `needed` whole shares of `workers` suffice. */
expected_times workers_any_of(worker_times times, size_t needed, size_t workers);

/* Exact, when each of `groups` shares is given to `copies` workers. The slow ones of WORKERS_SLOW
 * are spread over the groups. */
expected_times workers_replicated(worker_times times, size_t groups, size_t copies);

/* The expected times of `workers` workers, fastest first. */
void workers_expected_order(worker_times times, size_t workers, double *sorted);

/* When parts of shares count: workers that take these times, fastest first, each do at most their
 * own share, and stop when they have done k shares' worth between them. Fills pooled[k - 1] for
 * each k. */
void workers_pooled(const double *sorted, size_t workers, expected_times *pooled);

#endif
