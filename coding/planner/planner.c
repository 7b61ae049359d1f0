#include "coding/planner/planner.h"

#include "coding/algebra/split.h"
#include "src/base/arena.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* What `none` cuts a rank's part into, so that fast ranks can take over from slow ones. */
enum { TILES_PER_RANK = 4 };

/* A code costs rounding and complexity, and refuses NaN, so it must promise this much of a gain
 * over none. */
static const double WORTHWHILE_SPEEDUP = 1.05, WORTHWHILE_SECONDS = 0.1;

typedef struct {
    double a, b, c;
} block_bytes;

static block_bytes bytes_of(product_shape shape, covey_precision type)
{
    double size = (double)precision_bytes(type), inner = (double)shape.inner;
    return (block_bytes){size * (double)shape.rows * inner, size * inner * (double)shape.columns,
                         size * (double)shape.rows * (double)shape.columns};
}

static double multiply_seconds(const plan_request *request, product_shape shape)
{
    return 2.0 * (double)shape.rows * (double)shape.columns * (double)shape.inner /
           (request->rates.flops * (double)request->threads);
}

/* A request, and what follows from its law for any candidate. */
typedef struct {
    const plan_request *request;
    const double *sorted;
    const expected_times *pooled;
    double mean_speed;
} outlook;

/* A healthy rank's seconds for a whole share, and the root's for the whole job. */
typedef struct {
    double computing, fetching, on_root;
} share_cost;

static expected_times in_seconds(expected_times multiples, double share, double on_root)
{
    return (expected_times){multiples.completion * share + on_root,
                            multiples.machine * share + on_root,
                            multiples.machine_uncancelled * share + on_root};
}

/* A rank that does a part f of a share, as a square window, still fetches sqrt(f) of its operands.
 */
static double seconds_per_share(share_cost cost, double part)
{
    return cost.computing + cost.fetching / sqrt(part);
}

static double parity_fraction(const plan_request *request, const plan_candidate *plan)
{
    code_scheme scheme = {plan->kind, plan->split, request->ranks, request->type};
    size_t products = split_products(plan->split);
    if (code_share_is_plain(&scheme, request->ranks - 1, NULL))
        return 0;
    return code_share_is_plain(&scheme, 0, NULL) ? 1 - (double)products / (double)request->ranks
                                                 : 1;
}

/* Averaged over the shares: a parity share reads and adds up every block of a side that is cut. */
static share_cost cost_share(const plan_request *request, plan_candidate *plan)
{
    const machine_rates *rates = &request->rates;
    code_split split = plan->split;
    product_shape block = code_block_shape(split, request->shape);
    block_bytes bytes = bytes_of(block, request->type);
    double parity = parity_fraction(request, plan);
    double a_terms = (double)(split.m * split.p), b_terms = (double)(split.p * split.n);
    double summed = (a_terms > 1 ? a_terms * bytes.a : 0) + (b_terms > 1 ? b_terms * bytes.b : 0);
    double fetched =
        bytes.a * (1 + parity * (a_terms - 1)) + bytes.b * (1 + parity * (b_terms - 1));
    plan->encode_seconds = parity * summed / (rates->encoded_bytes * (double)request->threads);
    plan->transfer_seconds = (fetched + bytes.c) / rates->transferred_bytes;
    plan->memory = bytes.a + bytes.b + bytes.c;

    /* The root adds up `needed` results for each block that it decodes, and takes in those beyond
     * C's own size, as MatDot has. */
    double blocks = (double)(split.m * split.n), needed = (double)plan->needed;
    plan->decode_seconds = ceil(parity * blocks) * needed * bytes.c / rates->decoded_bytes;
    double surplus = parity > 0 ? (needed - blocks) * bytes.c : 0;
    return (share_cost){multiply_seconds(request, block) + bytes.c / rates->transferred_bytes,
                        plan->encode_seconds + fetched / rates->transferred_bytes,
                        plan->decode_seconds + surplus / rates->transferred_bytes};
}

static void rate_coded(const outlook *ahead, share_cost cost, plan_candidate *plan)
{
    const plan_request *request = ahead->request;
    double part = (double)plan->needed / (double)request->ranks;
    plan->fixed_rate = in_seconds(workers_any_of(request->workers, plan->needed, request->ranks),
                                  seconds_per_share(cost, 1), cost.on_root);
    plan->as_run =
        in_seconds(ahead->pooled[plan->needed - 1], seconds_per_share(cost, part), cost.on_root);
}

/* Without parity, work that moves from a slow rank has its operands fetched anew, tile by tile. The
 * more the ranks differ, the more of it moves. */
static double seconds_per_moving_share(const outlook *ahead, share_cost cost, double part)
{
    double moved = 1 - 1 / (ahead->sorted[ahead->request->ranks - 1] * ahead->mean_speed);
    return (1 - moved) * seconds_per_share(cost, part) +
           moved * seconds_per_share(cost, part / TILES_PER_RANK);
}

/* The copies of a block split its panels, and the group with the slowest rank ends last. */
static void rate_replicated(const outlook *ahead, share_cost cost, plan_candidate *plan)
{
    size_t ranks = ahead->request->ranks, groups = split_products(plan->split);
    size_t copies = ranks / groups;
    expected_times whole = workers_replicated(ahead->request->workers, groups, copies);
    double last = 1 / (1 / ahead->sorted[ranks - 1] + (double)(copies - 1) * ahead->mean_speed);
    expected_times split_up = {last, (double)groups / ahead->mean_speed, whole.machine_uncancelled};
    plan->fixed_rate = in_seconds(whole, seconds_per_share(cost, 1), 0);
    plan->as_run =
        in_seconds(split_up, seconds_per_moving_share(ahead, cost, 1 / (double)copies), 0);
}

/* Tiles go to whoever asks, so every rank is busy to the end. */
static void rate_tiles(const outlook *ahead, share_cost cost, plan_candidate *plan)
{
    size_t ranks = ahead->request->ranks, parts = split_products(plan->split);
    plan->fixed_rate = in_seconds(workers_any_of(ahead->request->workers, parts, parts),
                                  seconds_per_share(cost, 1), 0);
    double busy = (double)parts / ahead->mean_speed;
    double share = seconds_per_moving_share(ahead, cost, (double)parts / (double)ranks);
    plan->as_run = in_seconds((expected_times){busy / (double)ranks, busy, busy}, share, 0);
}

static plan_candidate rate(const outlook *ahead, const code_kind *kind, code_split split)
{
    const plan_request *request = ahead->request;
    plan_candidate plan = {
        .kind = kind, .split = split, .needed = code_results_needed(kind, split, request->ranks)};
    share_cost cost = cost_share(request, &plan);
    if (kind == &code_none)
        rate_tiles(ahead, cost, &plan);
    else if (kind == &code_replicate || split_products(split) == 1)
        rate_replicated(ahead, cost, &plan);
    else
        rate_coded(ahead, cost, &plan);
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
