#include "src/workflow/training_cost.h"

#include "ensembles/combiner.h"
#include "predictor/schedule/makespan.h"
#include "src/base/memory_limit.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Launching and ending MPI. */
static const double LAUNCH_SECONDS = 0.15, LAUNCH_SECONDS_PER_DOUBLING = 0.05;

/* Combining: selection and calibration look at bounded samples of the held-out rows. */
static const double SCORING_SECONDS_PER_OUTPUT = 2e-8, SELECTING_SECONDS_PER_ROW = 6e-8;
static const double CALIBRATING_SECONDS_PER_CELL = 2e-7, SAMPLED_ROWS = 1 << 17,
                    SAMPLED_CELLS = 1 << 22;
static const double WRITTEN_BYTES_PER_SECOND = 2e8;

/* All but the fits is known only roughly, and may take this many times more or less. */
static const double OVERHEAD_SPREAD = 2;

static int larger_first(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

static task_estimate on_this_machine(const roster_fit *fit)
{
    task_estimate estimate = fit->estimate;
    double factor = estimate.seconds > 0 ? fit->predicted_seconds / estimate.seconds : 1;
    estimate.seconds *= factor;
    estimate.low *= factor;
    estimate.high *= factor;
    return estimate;
}

/* The interval is as if all fits erred together, as they do on an unfamiliar table or machine. */
static void gather_fits(const roster *list, training_workload *work)
{
    double total = 0, low = 0, high = 0;
    for (size_t i = 0; i < list->fit_count; i++) {
        task_estimate estimate = on_this_machine(&list->fits[i]);
        total += estimate.seconds;
        low += estimate.low;
        high += estimate.high;
        if (i < list->pooled_fit_count) {
            work->pooled[i] = estimate;
            work->peak_bytes[i] = estimate.peak_bytes;
        } else {
            work->spanning_seconds += estimate.seconds;
            work->spanning_bytes = fmax(work->spanning_bytes, estimate.peak_bytes);
        }
    }
    qsort(work->peak_bytes, work->pooled_count, sizeof *work->peak_bytes, larger_first);
    work->low_factor = total > 0 ? low / total : 1;
    work->high_factor = total > 0 ? high / total : 1;
}

/* Held-out outputs and kept members are in memory twice: as results, and as combined. */
static void add_ending(const roster *list, objective goal, training_workload *work)
{
    double held_out = 0, fitted_bytes = 0, members = (double)list->member_count;
    for (size_t i = 0; i < list->fit_count; i++) {
        const roster_fit *fit = &list->fits[i];
        const member_spec *spec = list->members[fit->member].spec;
        fit_cost cost = spec->kind->cost(spec->settings, &fit->shape);
        held_out += (double)fit->shape.held_out_rows;
        fitted_bytes += cost.fitted_bytes;
    }
    double rows = held_out / members, outputs = held_out * (double)goal.width;
    double cells = fmin(rows, SAMPLED_ROWS) * (double)objective_prediction_width(goal);
    double kept_bytes = fitted_bytes * fmin(KEPT_MEMBER_LIMIT / members, 1);
    work->result_bytes = 2 * sizeof(float) * outputs + fitted_bytes + kept_bytes;
    work->ending_seconds = SCORING_SECONDS_PER_OUTPUT * outputs +
                           SELECTING_SECONDS_PER_ROW * members * fmin(rows, SAMPLED_ROWS) +
                           kept_bytes / WRITTEN_BYTES_PER_SECOND;
    if (goal.task != TASK_REGRESSION)
        work->ending_seconds += CALIBRATING_SECONDS_PER_CELL * fmin(cells, SAMPLED_CELLS);
}

covey_status training_workload_make(const training_data *data, const roster *list,
                                    const covey_options *options, double reading_seconds,
                                    arena *memory, training_workload *made, covey_error *error)
{
    double table_bytes = (double)file_size(&data->table.opened);
    *made =
        (training_workload){.options = options,
                            .threads = size_max(options->threads, 1),
                            .pooled = ARENA_ARRAY(memory, task_estimate, list->pooled_fit_count),
                            .pooled_count = list->pooled_fit_count,
                            .peak_bytes = ARENA_ARRAY(memory, double, list->pooled_fit_count),
                            .reading_seconds = reading_seconds,
                            .table_bytes = table_bytes,
                            .shard_bytes = table_bytes / (double)data->table.shard_count};
    if (memory->failed)
        return NO_MEMORY(error);
    gather_fits(list, made);
    add_ending(list, data->design.posed.goal, made);
    return COVEY_OK;
}

/* A rank may run the largest fits all at once, each on another shard. Shards that it is done with
 * stay mapped, but the system can drop their pages. */
static double pooled_bytes(const training_workload *work, size_t ranks)
{
    size_t slots = size_min(work->threads, divide_up(work->pooled_count, ranks));
    double bytes = fmin(work->table_bytes, (double)slots * work->shard_bytes);
    for (size_t i = 0; i < slots; i++)
        bytes += work->peak_bytes[i];
    return bytes;
}

/* A gradient code gives each row to one rank more than it tolerates. */
static double spanning_share(const training_workload *work, size_t ranks)
{
    optional_whole tolerate = work->options->tolerate;
    return fmin(((tolerate.given ? (double)tolerate.value : 1) + 1) / (double)ranks, 1);
}

covey_status training_cost_on(const training_workload *work, size_t ranks, training_cost *cost,
                              covey_error *error)
{
    const char *order = work->options->schedule;
    schedule_rules rules = {.tasks = work->pooled,
                            .task_count = work->pooled_count,
                            .ranks = ranks,
                            .fifo = order && strcmp(order, "fifo") == 0};
    double fitting, share = spanning_share(work, ranks), bytes = pooled_bytes(work, ranks);
    TRY(makespan_expect(rules, work->threads, &fitting, error));
    if (work->spanning_seconds > 0) {
        fitting += share * work->spanning_seconds / (double)work->threads;
        bytes = fmax(bytes, share * work->table_bytes + work->spanning_bytes);
    }
    double starting = LAUNCH_SECONDS + LAUNCH_SECONDS_PER_DOUBLING * log2((double)ranks);
    double overhead = starting + work->reading_seconds + work->ending_seconds;
    *cost = (training_cost){.ranks = ranks,
                            .seconds = overhead + fitting,
                            .low = overhead / OVERHEAD_SPREAD + fitting * work->low_factor,
                            .high = overhead * OVERHEAD_SPREAD + fitting * work->high_factor,
                            .starting_seconds = starting,
                            .fitting_seconds = fitting,
                            .rank_bytes = PROCESS_BYTES + bytes,
                            .root_bytes = PROCESS_BYTES + bytes + work->result_bytes};
    return COVEY_OK;
}
