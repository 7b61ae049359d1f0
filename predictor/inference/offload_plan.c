#include "predictor/inference/offload_plan.h"

#include "src/base/sizes.h"
#include "src/runtime/pace.h"

#include <math.h>

/* A run is long enough to hide its latency, and short enough to show a change of speed. */
static const double RUN_SECONDS = 0.2, RUN_LATENCIES = 4;

enum { BISECTIONS = 40 };

static double seconds_for(const offload_lane *lane, size_t slices)
{
    return lane->latency + (double)slices * lane->slice_seconds;
}

static bool is_late(const offload_lane *lane, double now)
{
    return lane->run.count > 0 && pace_is_overdue(lane->due - lane->started, now - lane->started);
}

/* One that is overdue is expected to take as long again. */
static double free_at(const offload_lane *lane, double now)
{
    return lane->run.count == 0 ? now : now + fabs(lane->due - now);
}

static bool is_counted_on(const offload_lane *lane, double now)
{
    return lane->is_open && !lane->is_guessed && !is_late(lane, now);
}

static double slices_by(const offload_lane *lane, double now, double end)
{
    return fmax(end - free_at(lane, now) - lane->latency, 0) / lane->slice_seconds;
}

/* When the lanes could have done so many more slices between them, in whole ones. */
static double common_end(const offload_plan *plan, const offload_lane *asking, size_t slices,
                         double now)
{
    double low = now, high = now + seconds_for(asking, slices + 1);
    for (size_t step = 0; step < BISECTIONS; step++) {
        double middle = (low + high) / 2, done = 0;
        for (const offload_lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++)
            done += is_counted_on(lane, now) ? floor(slices_by(lane, now, middle)) : 0;
        *(done >= (double)slices ? &high : &low) = middle;
    }
    return high;
}

static size_t slices_to_take(const offload_plan *plan, const offload_lane *lane, double now)
{
    size_t left = plan->slice_count - plan->taken;
    if (left == 0 || lane->is_guessed)
        return size_min(left, 1);
    double share = floor(slices_by(lane, now, common_end(plan, lane, left, now)));
    double hidden = RUN_LATENCIES * lane->latency / lane->slice_seconds;
    double most = fmax(RUN_SECONDS / lane->slice_seconds, hidden);
    return (size_t)ceil(
        fmin(fmin(share <= hidden ? share : share / 2, most), (double)lane->most_slices));
}

static slice_run first_free_run(const offload_plan *plan, size_t most)
{
    slice_run run = {plan->first_undone, 0};
    for (size_t i = run.first; i < plan->slice_count && run.count < most; i++) {
        bool is_free = !plan->slices[i].is_done && plan->slices[i].copies == 0;
        if (!is_free && run.count > 0)
            break;
        run.first += !is_free;
        run.count += is_free;
    }
    return run;
}

static slice_run undone_part(const offload_plan *plan, slice_run run)
{
    for (; run.count > 0 && plan->slices[run.first].is_done; run.first++)
        run.count--;
    return run;
}

/* A late run comes before new slices, since the output waits for it. With none left to take, so
 * does any run that this lane would finish well before its holder. */
static offload_lane *find_straggler(const offload_plan *plan, const offload_lane *lane,
                                    bool is_idle, double now)
{
    for (offload_lane *other = plan->lanes;
         !lane->is_guessed && other < plan->lanes + plan->lane_count; other++) {
        size_t slices = undone_part(plan, other->run).count;
        if (slices == 0 || other->has_backup)
            continue;
        bool is_faster = other->is_guessed
                             ? lane->latency == 0
                             : 2 * seconds_for(lane, slices) < free_at(other, now) - now;
        if (is_late(other, now) || (is_idle && is_faster))
            return other;
    }
    return NULL;
}

bool offload_plan_assign(offload_plan *plan, offload_lane *lane, double now)
{
    if (!lane->is_open || lane->run.count > 0)
        return false;
    size_t wanted = slices_to_take(plan, lane, now);
    offload_lane *straggler = find_straggler(plan, lane, wanted == 0, now);
    slice_run run = straggler ? undone_part(plan, straggler->run) : first_free_run(plan, wanted);
    if (run.count == 0)
        return false;
    if (straggler) {
        straggler->has_backup = run.count <= lane->most_slices;
        run.count = size_min(run.count, lane->most_slices);
        plan->backups++;
    }
    for (offload_slice *each = plan->slices + run.first;
         each < plan->slices + run.first + run.count; each++)
        plan->taken += each->copies++ == 0 && !each->is_done;
    lane->run = run;
    lane->started = now;
    lane->due = now + seconds_for(lane, run.count);
    lane->has_backup = false;
    return true;
}

bool offload_plan_finish_slice(offload_plan *plan, size_t slice)
{
    bool is_first = !plan->slices[slice].is_done;
    plan->slices[slice].is_done = true;
    while (!offload_plan_is_done(plan) && plan->slices[plan->first_undone].is_done)
        plan->first_undone++;
    return is_first;
}

void offload_plan_end_run(offload_plan *plan, offload_lane *lane)
{
    bool has_failed = undone_part(plan, lane->run).count > 0;
    for (offload_slice *each = plan->slices + lane->run.first; lane->run.count > 0;
         lane->run.count--, each++)
        plan->taken -= --each->copies == 0 && !each->is_done;
    for (size_t i = 0; has_failed && i < plan->lane_count; i++) /* it may have been their backup */
        plan->lanes[i].has_backup = false;
}
