#include "coding/planner/planner.h"

#include "coding/algebra/split.h"
#include "coding/planner/costs.h"
#include "src/base/arena.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* A code costs rounding and complexity, and refuses NaN, so it must promise this much of a gain
 * over none. */
static const double WORTHWHILE_SPEEDUP = 1.05, WORTHWHILE_SECONDS = 0.05;

/* As in src/runtime/pace.c. */
static const double LATE_FACTOR = 2.5, LATE_MARGIN = 0.1;

/* A request, and what follows from its law for any candidate. */
typedef struct {
    const plan_request *request;
    const double *sorted;
    const expected_times *pooled;
    double mean_speed;
} outlook;

static double usual_time(const outlook *ahead)
{
    return ahead->sorted[(ahead->request->ranks - 1) / 2];
}

/* The time of work that goes to whoever is free, so that every rank is busy to the end. */
static double when_shared(const outlook *ahead, double work)
{
    return work / (ahead->mean_speed * (double)(ahead->request->ranks * ahead->request->threads));
}

/* Every rank gets a task at first. That of the slowest is waited for, or done again once it is
 * late.
 */
static double first_tasks(const outlook *ahead, double task)
{
    double usual = usual_time(ahead) * task;
    return fmin(ahead->sorted[ahead->request->ranks - 1] * task,
                LATE_FACTOR * usual + LATE_MARGIN + usual);
}

static double tiles_done(const outlook *ahead, const product_costs *cost)
{
    return fmax(when_shared(ahead, cost->share), first_tasks(ahead, cost->task));
}

/* The copies of a block split its panels, and the group with the slowest rank ends last. */
static double copies_done(const outlook *ahead, const product_costs *cost, size_t groups)
{
    size_t ranks = ahead->request->ranks, copies = ranks / groups;
    double speed = 1 / ahead->sorted[ranks - 1] + (double)(copies - 1) / usual_time(ahead);
    return fmax(cost->share / (speed * (double)ahead->request->threads),
                first_tasks(ahead, cost->task));
}

/* A rank encodes for the whole band even if it does only some of its panels, and the panels of its
 * turn wait for that. */
static double code_words_done(const outlook *ahead, const product_costs *cost, size_t needed)
{
    double threads = (double)ahead->request->threads;
    double pooled = ahead->pooled[needed - 1].completion * cost->share / threads;
    double whole = ahead->sorted[needed - 1] * cost->task;
    double encoding = fmax(cost->parity, 1 / cost->turns) * cost->encoding;
    return fmax(pooled, whole) + usual_time(ahead) * encoding / threads;
}

static expected_times in_seconds(expected_times multiples, double share, double afterwards)
{
    return (expected_times){multiples.completion * share + afterwards,
                            multiples.machine * share + afterwards,
                            multiples.machine_uncancelled * share + afterwards};
}

static void rate_at_fixed_rate(const outlook *ahead, const product_costs *cost,
                               plan_candidate *plan)
{
    const plan_request *request = ahead->request;
    size_t parts = split_products(plan->split);
    double share = cost->share + cost->parity * cost->encoding;
    expected_times multiples = workers_any_of(request->workers, plan->needed, request->ranks);
    if (plan->kind == &code_none) {
        multiples = workers_any_of(request->workers, parts, parts);
        share /= (double)parts;
    } else if (plan->kind == &code_replicate || parts == 1) {
        multiples = workers_replicated(request->workers, parts, request->ranks / parts);
    }
    plan->fixed_rate = in_seconds(multiples, share / (double)request->threads + cost->reading,
                                  when_shared(ahead, cost->decoding + cost->storing));
}

/* The last panel is decoded, and the last band stored and flushed, when nothing else is left to do.
 * Writers of one file take turns, and threads may have to as well. */
static void rate_as_run(const outlook *ahead, const product_costs *cost, double multiplying,
                        double shares, plan_candidate *plan)
{
    const plan_request *request = ahead->request;
    const machine_rates *rates = &request->rates;
    double ranks = (double)request->ranks, chores = cost->decoding + cost->storing;
    double starting = rates->start_seconds + cost->reading;
    double busy = usual_time(ahead) * starting + multiplying + when_shared(ahead, chores);
    double work =
        ranks * (starting + cost->parity * cost->encoding) + shares * cost->share + chores;
    double machine = work / (ahead->mean_speed * (double)request->threads);
    if (request->cores > 0)
        busy = fmax(busy, machine * (double)request->threads / request->cores);

    double c = (double)precision_bytes(request->type) * (double)request->shape.rows *
               (double)request->shape.columns;
    double on_disk = c / fmin(rates->written_bytes, rates->flushed_bytes);
    double ending = usual_time(ahead) * (cost->task / 4 + cost->decoding / cost->panels) +
                    on_disk / cost->bands;
    plan->as_run = (expected_times){fmax(busy, on_disk) + ending, machine, machine};
}

static double bytes_of(product_shape shape, covey_precision type)
{
    double rows = (double)shape.rows, columns = (double)shape.columns;
    return (double)precision_bytes(type) *
           ((rows + columns) * (double)shape.inner + rows * columns);
}

static plan_candidate rate(const outlook *ahead, const code_kind *kind, code_split split)
{
    const plan_request *request = ahead->request;
    tiling_request panels = tiling_request_for(
        request->shape, (code_scheme){kind, split, request->ranks, request->type},
        request->threads);
    product_costs cost = costs_of(&panels, &request->rates);
    double threads = (double)request->threads;
    plan_candidate plan = {.kind = kind,
                           .split = split,
                           .needed = code_results_needed(kind, split, request->ranks),
                           .encode_seconds = cost.parity * cost.encoding / threads,
                           .transfer_seconds = cost.reading + cost.storing / (double)panels.threads,
                           .decode_seconds = cost.decoding / (double)panels.threads,
                           .memory =
                               bytes_of(code_block_shape(split, request->shape), request->type)};
    size_t parts = split_products(panels.scheme.split);
    if (parts == 1)
        rate_as_run(ahead, &cost, tiles_done(ahead, &cost), 1, &plan);
    else if (kind == &code_replicate)
        rate_as_run(ahead, &cost, copies_done(ahead, &cost, parts), (double)parts, &plan);
    else
        rate_as_run(ahead, &cost, code_words_done(ahead, &cost, plan.needed), (double)plan.needed,
                    &plan);
    rate_at_fixed_rate(ahead, &cost, &plan);
    plan.fits =
        (request->memory_limit == 0 || plan.memory <= request->memory_limit) &&
        (request->machine_time_limit == 0 || plan.as_run.machine <= request->machine_time_limit);
    return plan;
}

/* Among splits that run equally fast, the one that depends least on partial work comes first. */
static double standing(const plan_candidate *plan)
{
    return plan->as_run.completion + 1e-9 * plan->fixed_rate.completion;
}

static int compare_candidates(const void *left, const void *right)
{
    const plan_candidate *a = left, *b = right;
    if (a->fits != b->fits)
        return b->fits - a->fits;
    return (standing(a) > standing(b)) - (standing(a) < standing(b));
}

/* Sorts the candidates from number `first` on, and keeps the best `most` of those. */
static void keep_best(buffer *candidates, size_t first, size_t most)
{
    size_t count = BUFFER_COUNT(candidates, plan_candidate) - first;
    if (count > 0)
        qsort(BUFFER_ITEMS(candidates, plan_candidate) + first, count, sizeof(plan_candidate),
              compare_candidates);
    candidates->size = (first + size_min(count, most)) * sizeof(plan_candidate);
}

/* Any code cut 1x1x1 is replication, so it is listed only if the code has no other split. */
static void rate_splits(const outlook *ahead, const code_kind *kind, buffer *candidates)
{
    size_t first = BUFFER_COUNT(candidates, plan_candidate), seen = 0;
    const plan_request *request = ahead->request;
    for (code_split split = {0};
         code_next_split(kind, request->ranks, request->tolerate, &split);) {
        plan_candidate plan = rate(ahead, kind, split);
        if (++seen == 2 && kind != &code_replicate)
            keep_best(candidates, first, 0);
        buffer_put(candidates, &plan, 1, sizeof plan);
        if (seen % ((size_t)16 * SPLITS_KEPT_PER_CODE) == 0)
            keep_best(candidates, first, SPLITS_KEPT_PER_CODE);
    }
    keep_best(candidates, first, SPLITS_KEPT_PER_CODE);
}

covey_status plan_compare(const plan_request *request, buffer *candidates, covey_error *error)
{
    arena memory = {0};
    double *sorted = ARENA_ARRAY(&memory, double, request->ranks);
    expected_times *pooled = ARENA_ARRAY(&memory, expected_times, request->ranks);
    candidates->failed |= memory.failed;
    if (!memory.failed) {
        workers_expected_order(request->workers, request->ranks, sorted);
        workers_pooled(sorted, request->ranks, pooled);
        outlook ahead = {request, sorted, pooled,
                         1 / (pooled->completion * (double)request->ranks)};
        for (size_t i = 0; code_at(i); i++)
            rate_splits(&ahead, code_at(i), candidates);
        keep_best(candidates, 0, SIZE_MAX);
    }
    arena_release(&memory);
    return buffer_status(candidates, error);
}

static covey_status refuse_limits(const plan_candidate *plans, size_t count, covey_error *error)
{
    double memory = INFINITY, machine_time = INFINITY;
    for (size_t i = 0; i < count; i++) {
        memory = fmin(memory, plans[i].memory);
        machine_time = fmin(machine_time, plans[i].as_run.machine);
    }
    return BAD_INPUT(
        error,
        "no code and split keeps within the limits. The least memory that any needs is "
        "%.0fM on a rank, and the least machine time %.3g s. Raise --memory or "
        "--machine-time, or use more ranks.",
        ceil(memory / (1 << 20)), machine_time);
}

covey_status plan_choose(const buffer *candidates, plan_candidate *chosen, covey_error *error)
{
    const plan_candidate *plans = BUFFER_ITEMS(candidates, plan_candidate);
    size_t count = BUFFER_COUNT(candidates, plan_candidate);
    if (!plans->fits)
        return refuse_limits(plans, count, error);
    *chosen = plans[0];
    double close_enough = WORTHWHILE_SPEEDUP * plans->as_run.completion + WORTHWHILE_SECONDS;
    for (size_t i = 0; i < count && plans[i].fits && plans[i].as_run.completion <= close_enough;
         i++) {
        if (plans[i].kind == &code_none) {
            *chosen = plans[i];
            break;
        }
    }
    return COVEY_OK;
}
