#include "src/plan/training_cost.h"

#include "ensembles/combiner.h"
#include "predictor/schedule/makespan.h"
#include "src/base/sizes.h"
#include "src/train/search.h"

#include <math.h>
#include <string.h>

/* Launching and ending MPI. */
static const double LAUNCH_SECONDS = 0.15, LAUNCH_SECONDS_PER_DOUBLING = 0.05;

/* Combining: selection and calibration look at bounded samples of the held-out rows. */
static const double SCORING_SECONDS_PER_OUTPUT = 2e-8, SELECTING_SECONDS_PER_ROW = 6e-8;
static const double CALIBRATING_SECONDS_PER_CELL = 2e-7, SAMPLED_ROWS = 1 << 17,
                    SAMPLED_CELLS = 1 << 22;
static const double WRITTEN_BYTES_PER_SECOND = 2e8;

/* A step of a crew, and its sums on a network of 10 Gbit/s. */
static const double STEP_SECONDS = 4e-4, STEP_SECONDS_PER_RANK = 1e-5,
                    SUMMED_BYTES_PER_SECOND = 6e8;

/* All but the fits is known only roughly, and may take this many times more or less. */
static const double OVERHEAD_SPREAD = 2;

static task_estimate on_this_machine(const listed_fit *fit)
{
    task_estimate estimate = fit->estimate;
    double factor = estimate.seconds > 0 ? fit->predicted_seconds / estimate.seconds : 1;
    estimate.seconds *= factor;
    estimate.low *= factor;
    estimate.high *= factor;
    return estimate;
}

/* The interval is as if all fits erred together, as they do on an unfamiliar table or machine. */
static void gather_fits(const member_list *list, training_workload *work)
{
    double total = 0, low = 0, high = 0;
    for (size_t i = 0; i < list->fit_count; i++) {
        task_estimate estimate = on_this_machine(&list->fits[i]);
        total += estimate.seconds;
        low += estimate.low;
        high += estimate.high;
        if (i < list->pooled_fit_count)
            work->pooled[i] = estimate;
    }
    work->low_factor = total > 0 ? low / total : 1;
    work->high_factor = total > 0 ? high / total : 1;
}

static void add_ending(const member_list *list, objective goal, training_workload *work)
{
    double held_out = 0, fitted_bytes = 0, members = (double)list->member_count;
    for (size_t i = 0; i < list->fit_count; i++) {
        const listed_fit *fit = &list->fits[i];
        held_out += (double)fit->shape.held_out_rows;
        fitted_bytes += member_list_cost(list, fit).fitted_bytes;
    }
    double rows = held_out / members, outputs = held_out * (double)goal.width;
    double cells = fmin(rows, SAMPLED_ROWS) * (double)goal.classes;
    double kept_bytes = fitted_bytes * fmin(KEPT_MEMBER_LIMIT / members, 1);
    work->result_bytes = sizeof(float) * outputs + fitted_bytes;
    work->ending_seconds = SCORING_SECONDS_PER_OUTPUT * outputs +
                           SELECTING_SECONDS_PER_ROW * members * fmin(rows, SAMPLED_ROWS) +
                           kept_bytes / WRITTEN_BYTES_PER_SECOND +
                           CALIBRATING_SECONDS_PER_CELL * fmin(cells, SAMPLED_CELLS);
}

covey_status training_workload_make(const training_data *data, const member_list *list,
                                    const covey_options *options, double reading_seconds,
                                    arena *memory, training_workload *made, covey_error *error)
{
    *made =
        (training_workload){.options = options,
                            .threads = size_max(options->threads, 1),
                            .list = list,
                            .pooled = ARENA_ARRAY(memory, task_estimate, list->pooled_fit_count),
                            .pooled_count = list->pooled_fit_count,
                            .reading_seconds = reading_seconds,
                            .needs = memory_needs_of(data, list, options)};
    if (memory->failed)
        return NO_MEMORY(error);
    gather_fits(list, made);
    add_ending(list, data->design.posed.goal, made);
    return COVEY_OK;
}

/* Without a limit in the options, a rank gets whatever its largest fits need. */
static memory_budget budget_on(const training_workload *work, size_t ranks, bool is_root)
{
    size_t busy = size_clamp(divide_up(work->pooled_count, ranks), 1, work->threads);
    double asked = work->options->memory_limit;
    size_t limit = asked > 0 ? memory_limit_for(asked, 1).bytes : SIZE_MAX / 2;
    return memory_divide(&work->needs, (rank_means){limit, busy, is_root, ranks == 1});
}

/* With more, a rank keeps shards that it is done with, but it is no faster for that. */
static double rank_bytes(const training_workload *work, size_t ranks, bool is_root)
{
    const memory_needs *needs = &work->needs;
    memory_budget budget = budget_on(work, ranks, is_root);
    double slots = (double)budget.slots;
    double bytes =
        slots * (needs->fit + (double)budget.spare + (budget.may_copy ? needs->copy : 0)) +
        fmin((slots + 1) * needs->shard, (double)budget.cache);

    /* A rank has room for its blocks when it stands in for one of its peers. */
    double blocks = needs->distributed_spillable / (double)size_max(ranks - 1, 1);
    bytes = fmax(bytes, memory_distributed_bytes(needs, work->options, ranks,
                                                 size_max(work->options->threads, 1)) +
                            blocks);
    if (is_root)
        bytes = fmax(bytes, fmax(needs->labelling, needs->ending)) + needs->leading +
                fmin(work->result_bytes, memory_result_room(needs->standing + bytes));
    bytes += needs->standing + needs->stacked;
    return work->options->memory_limit > 0 ? fmin(bytes, work->options->memory_limit) : bytes;
}

/* Blocks shrink with more ranks, until each thread has one. What a rank exchanges does not, and the
 * root's messages grow. */
static double distributed_seconds(const training_workload *work, const listed_fit *fit,
                                  size_t ranks)
{
    fit_sharing sharing = member_list_cost(work->list, fit).sharing;
    double threads = (double)work->threads;
    if (sharing.blocks == 0)
        return fit->predicted_seconds * memory_distributed_share(work->options, ranks) / threads;
    double turns = ceil(ceil(sharing.blocks / (double)ranks) / threads);
    double round_seconds =
        sharing.round_exchanges * (STEP_SECONDS + STEP_SECONDS_PER_RANK * (double)ranks) +
        (ranks > 1 ? sharing.round_bytes / SUMMED_BYTES_PER_SECOND : 0);
    return fit->predicted_seconds * turns / sharing.blocks + fit->estimate.rounds * round_seconds;
}

covey_status training_cost_on(const training_workload *work, size_t ranks, training_cost *cost,
                              covey_error *error)
{
    const char *order = work->options->schedule;
    schedule_rules rules = {.tasks = work->pooled,
                            .task_count = work->pooled_count,
                            .ranks = ranks,
                            .fifo = order && strcmp(order, "fifo") == 0};
    double fitting;
    size_t slots = budget_on(work, ranks, false).slots;
    bool is_held_back = slots < size_min(work->threads, divide_up(work->pooled_count, ranks));
    TRY(makespan_expect(rules, is_held_back ? slots : work->threads, &fitting, error));
    for (size_t i = work->pooled_count; i < work->list->fit_count; i++)
        fitting += distributed_seconds(work, &work->list->fits[i], ranks);
    double waves = work->searches ? SEARCH_WAVES : 0, spread = 0;
    for (size_t i = 0; i < work->pooled_count; i++)
        spread += work->pooled[i].seconds / (double)(ranks * work->threads);
    fitting +=
        waves * fmax(WAVE_COST * spread, (work->pooled_count > 0 ? 1 : WAVE_COST) * fitting) +
        (work->refits ? fitting : 0);
    fitting += fmax(work->features.total_seconds / (double)(ranks * work->threads),
                    work->features.critical_seconds);
    double starting = LAUNCH_SECONDS + LAUNCH_SECONDS_PER_DOUBLING * log2((double)ranks);
    double overhead = starting + work->reading_seconds + work->ending_seconds;
    *cost = (training_cost){.ranks = ranks,
                            .seconds = overhead + fitting,
                            .low = overhead / OVERHEAD_SPREAD + fitting * work->low_factor,
                            .high = overhead * OVERHEAD_SPREAD + fitting * work->high_factor,
                            .starting_seconds = starting,
                            .fitting_seconds = fitting,
                            .rank_bytes = rank_bytes(work, ranks, false),
                            .root_bytes = rank_bytes(work, ranks, true)};
    return COVEY_OK;
}
