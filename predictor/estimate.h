/* What the time model says of a task, and what a scheduler plans with. */
#ifndef COVEY_PREDICTOR_ESTIMATE_H
#define COVEY_PREDICTOR_ESTIMATE_H

#include <stddef.h>

/* Times are on one thread of a rank of speed 1. A rank of speed 2 takes half as long. */
typedef struct {
    double seconds;
    double low, high;  /* nine tasks in ten should fall between these */
    double rounds;     /* trees per output, epochs or iterations, with early stopping counted */
    double steps;      /* calls of control_step() in those rounds, which heartbeats report */
    double peak_bytes; /* beside the shard */

    /* Tasks of one family, such as a member's folds, err alike. So, less, do those of one kind.
     * Both count from 0 without gaps, or nearly. */
    size_t family, kind;

    size_t shard; /* that the task reads, likewise counted from 0 */
} task_estimate;

#endif
