/* Who predicts which rows, when a device shares them with servers. It has no clock and no network.
 *
 * The rows are cut into slices. A *lane* predicts one run of slices at a time: the device has one,
 * and a server several, so that its link and its cores are busy together. A free lane takes a part
 * of what it would get if all were to end at the same moment.
 */
#ifndef COVEY_PREDICTOR_INFERENCE_OFFLOAD_PLAN_H
#define COVEY_PREDICTOR_INFERENCE_OFFLOAD_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t first, count;
} slice_run;

/* The caller keeps the first group up to date. */
typedef struct {
    bool is_open;
    bool is_guessed; /* its speed: it gets one slice, as a probe, which nobody waits for */
    double latency, slice_seconds;
    size_t most_slices;

    slice_run run; /* empty while it is free */
    double started, due;
    bool has_backup;
} offload_lane;

typedef struct {
    uint8_t copies; /* under way */
    bool is_done;
} offload_slice;

/* Set the arrays, whose slices are zeroed, and their sizes. */
typedef struct {
    offload_lane *lanes;
    offload_slice *slices;
    size_t lane_count, slice_count;
    size_t first_undone, taken, backups; /* `taken` slices are done or under way */
} offload_plan;

/* Gives a free lane new slices, or a backup copy of late ones. False if it had better stay free. */
bool offload_plan_assign(offload_plan *plan, offload_lane *lane, double now);

/* True if this is the first result for the slice. */
bool offload_plan_finish_slice(offload_plan *plan, size_t slice);

/* Frees the lane. Any slices of its run that are not done are given out again. */
void offload_plan_end_run(offload_plan *plan, offload_lane *lane);

static inline bool offload_plan_is_done(const offload_plan *plan)
{
    return plan->first_undone == plan->slice_count;
}

#endif
