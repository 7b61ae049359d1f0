#include "ensembles/trees/newton_tree.h"

#include "ensembles/trees/monotone.h"
#include "ensembles/trees/packed_sum.h"
#include "src/base/sizes.h"

#include <string.h>

enum {
    HISTOGRAM_BUDGET = 256 << 20,  /* bytes; beyond it, leaves forget their histograms */
    CELLS_WORTH_THREADS = 1 << 17, /* less work is done before a thread wakes */
};

typedef struct {
    gradient_pair total;
    gain_split best;
    histogram *histograms; /* one for each active feature, or NULL if not kept */
} leaf_state;

struct newton_grower {
    const fit_request *request;
    const boosting_settings *settings;
    thread_pool *pool;
    grower shape;
    gradients slopes;
    uint64_t seed;

    active_feature *features;
    size_t feature_count;
    size_t leaf_limit;
    leaf_state *states;
    float *values;
    monotone_node *bounds;

    histogram **spare_histograms;
    size_t spare_count;
    gain_split *block_bests; /* two for each block of features */

    packed_summer *packed; /* NULL if leaves are summed from the shard */
};

/* The root, or two siblings with the smaller first, whose best splits are wanted. */
typedef struct {
    newton_grower *growing;
    size_t count;
    uint32_t leaves[2];
    bool subtracts; /* the second has its parent's histograms */
    bool searched[2];
    size_t block_size;
} survey;

static size_t histogram_set_count(const boosting_settings *settings, size_t active_count)
{
    size_t affordable = HISTOGRAM_BUDGET / (size_max(active_count, 1) * sizeof(histogram));
    return size_clamp(affordable, 2, (size_t)settings->leaves + 2);
}

size_t newton_histogram_bytes(const boosting_settings *settings, size_t feature_count)
{
    size_t active = newton_feature_count(settings, feature_count);
    return histogram_set_count(settings, active) * active * sizeof(histogram);
}

newton_grower *newton_grower_make(const fit_request *request, thread_pool *pool, bool may_pack,
                                  arena *memory)
{
    const boosting_settings *settings = request->settings;
    size_t active = newton_feature_count(settings, request->posed->features.count);
    size_t leaf_limit = size_min(settings->leaves, request->chosen_count);
    size_t set_count = size_min(histogram_set_count(settings, active), leaf_limit + 2);
    newton_grower made = {
        .request = request,
        .settings = settings,
        .pool = pool,
        .shape = grower_make(request, request->chosen_count, leaf_limit, memory),
        .slopes = gradients_make(request->shard.rows.rows, request->chosen_count,
                                 request->posed->goal.width, memory),
        .features = ARENA_ARRAY(memory, active_feature, active),
        .feature_count = active,
        .leaf_limit = leaf_limit,
        .states = ARENA_ARRAY(memory, leaf_state, leaf_limit),
        .values = ARENA_ARRAY(memory, float, leaf_limit),
        .bounds = monotone_nodes_make(&request->posed->features, leaf_limit, memory),
        .spare_histograms = ARENA_ARRAY(memory, histogram *, set_count),
        .block_bests = ARENA_ARRAY(memory, gain_split, 2 * active),
    };
    while (!memory->failed && made.spare_count < set_count)
        made.spare_histograms[made.spare_count++] = ARENA_ARRAY(memory, histogram, active);

    size_t stride = packed_stride(request->chosen_count, request->posed->features.count);
    if (may_pack && !request->shares_shard && stride > 0)
        made.packed = packed_summer_make(&request->shard.rows, stride, pool, memory);
    return arena_copy(memory, &made, 1, sizeof made);
}

static void drop_histograms(newton_grower *growing, leaf_state *state)
{
    if (state->histograms)
        growing->spare_histograms[growing->spare_count++] = state->histograms;
    state->histograms = NULL;
}

static bool may_split(const newton_grower *growing, uint32_t leaf)
{
    const boosting_settings *settings = growing->settings;
    growing_leaf rows = growing->shape.leaves[leaf];
    return growing->feature_count > 0 && growing->shape.leaf_count < growing->leaf_limit &&
           rows.count >= 2 * (size_t)settings->min_leaf &&
           (settings->depth == 0 || rows.depth < settings->depth);
}

static gain_terms terms_for(const newton_grower *growing, uint32_t leaf, gradient_pair total)
{
    return newton_terms(
        growing->settings, total, growing->shape.leaves[leaf].count, growing->slopes.units,
        random_derive(growing->seed, (uint64_t)growing->shape.leaf_count << 32 | leaf));
}

/* One block of features goes from rows to best splits while its histograms are in cache. */
static void survey_block(void *context, size_t block, size_t member)
{
    (void)member;
    const survey *job = context;
    const newton_grower *growing = job->growing;
    size_t first = block * job->block_size;
    size_t count = size_min(job->block_size, growing->feature_count - first);
    const active_feature *features = growing->features + first;
    for (size_t side = 0; side < job->count; side++) {
        histogram *sums = growing->states[job->leaves[side]].histograms + first;
        if (side == 1 && job->subtracts) {
            histograms_subtract(features, count, growing->states[job->leaves[0]].histograms + first,
                                sums);
        } else if (!growing->packed) {
            histograms_clear(features, count, sums);
            histograms_add(growing->shape.shard, growing->slopes.pairs,
                           &growing->shape.leaves[job->leaves[side]], features, count, sums);
        }
        gain_terms terms = terms_for(growing, job->leaves[side], histogram_total(features, sums));
        if (block == 0)
            growing->states[job->leaves[side]].total = terms.total; /* news only for the root */
        gain_split best = {0};
        for (size_t f = 0; job->searched[side] && f < count; f++)
            gain_search(&terms, &features[f], sums[f].bins, &best);
        growing->block_bests[2 * block + side] = best;
    }
}

/* Sums are exact and ties go to the first feature, so the blocks can suit the thread pool. */
static void run_survey(survey *job)
{
    newton_grower *growing = job->growing;
    size_t cells =
        growing->feature_count * (growing->shape.leaves[job->leaves[0]].count + BIN_LIMIT);
    thread_pool *pool = cells >= CELLS_WORTH_THREADS ? growing->pool : NULL;
    if (growing->packed) {
        for (size_t side = 0; side < job->count - job->subtracts; side++)
            packed_sum(growing->packed, growing->slopes.pairs,
                       &growing->shape.leaves[job->leaves[side]], growing->features,
                       growing->feature_count, growing->states[job->leaves[side]].histograms);
        pool = NULL; /* a search of so few features is not worth a thread */
    }
    size_t blocks =
        round_up(divide_up(growing->feature_count, HISTOGRAM_BLOCK), thread_pool_size(pool));
    job->block_size = round_up(divide_up(growing->feature_count, blocks), HISTOGRAM_GROUP);
    blocks = divide_up(growing->feature_count, job->block_size);
    thread_pool_run(pool, blocks, survey_block, job);
    for (size_t side = 0; side < job->count; side++) {
        gain_split *best = &growing->states[job->leaves[side]].best;
        for (size_t block = 0; block < blocks; block++)
            if (growing->block_bests[2 * block + side].choice.gain > best->choice.gain)
                *best = growing->block_bests[2 * block + side];
    }
}

static void find_best_splits(survey *job)
{
    newton_grower *growing = job->growing;
    if (may_split(growing, job->leaves[job->count - 1])) {
        for (size_t side = 0; side < job->count; side++) {
            leaf_state *state = &growing->states[job->leaves[side]];
            if (!state->histograms)
                state->histograms = growing->spare_histograms[--growing->spare_count];
            job->searched[side] = may_split(growing, job->leaves[side]);
        }
        run_survey(job);
    }
    for (size_t side = 0; side < job->count; side++) {
        leaf_state *state = &growing->states[job->leaves[side]];
        if (state->best.choice.gain == 0 || growing->spare_count < 2)
            drop_histograms(growing, state);
    }
}

/* A root that is surveyed gets its total from a histogram, which saves a pass over the rows. */
static void plant_root(newton_grower *growing, const newton_task *task)
{
    memcpy(growing->shape.rows, task->rows, task->row_count * sizeof *task->rows);
    grower_begin(&growing->shape, task->row_count);
    growing->states[0] = (leaf_state){0};
    if (may_split(growing, 0))
        find_best_splits(&(survey){.growing = growing, .count = 1});
    else
        for (size_t i = 0; i < task->row_count; i++)
            growing->states[0].total += growing->slopes.pairs[task->rows[i]];
}

static void split_leaf(newton_grower *growing, uint32_t left)
{
    leaf_state parent = growing->states[left];
    parent.best.choice.gain *= newton_gain_unit(growing->slopes.units);
    uint32_t right = grower_split(&growing->shape, left, &parent.best.choice, growing->pool);
    growing->states[left] = (leaf_state){.total = parent.best.left};
    growing->states[right] = (leaf_state){.total = parent.total - parent.best.left};

    bool left_is_smaller = growing->shape.leaves[left].count < growing->shape.leaves[right].count;
    survey children = {
        .growing = growing,
        .count = 2,
        .leaves = {left_is_smaller ? left : right, left_is_smaller ? right : left},
        .subtracts = parent.histograms != NULL,
    };
    growing->states[children.leaves[1]].histograms = parent.histograms;
    find_best_splits(&children);
}

static uint32_t most_promising_leaf(const newton_grower *growing)
{
    uint32_t best = 0;
    for (uint32_t leaf = 1; leaf < growing->shape.leaf_count; leaf++)
        if (growing->states[leaf].best.choice.gain > growing->states[best].best.choice.gain)
            best = leaf;
    return best;
}

void newton_grow(newton_grower *growing, const newton_task *task, grown_tree *grown)
{
    growing->seed = task->seed;
    gradients_update(&growing->slopes, task->source, task->output, task->seed, growing->pool);
    newton_draw_features(&growing->request->posed->features, growing->shape.shard->position,
                         task->seed, growing->feature_count, growing->features);
    plant_root(growing, task);
    while (growing->shape.leaf_count < growing->leaf_limit) {
        uint32_t leaf = most_promising_leaf(growing);
        if (growing->states[leaf].best.choice.gain == 0)
            break;
        split_leaf(growing, leaf);
    }

    uint32_t leaf_count = growing->shape.leaf_count;
    for (size_t leaf = 0; leaf < leaf_count; leaf++) {
        gradient_pair total = growing->states[leaf].total;
        growing->values[leaf] = newton_leaf_value(growing->request, pair_gradient(total),
                                                  pair_hessian(total), growing->slopes.units);
        drop_histograms(growing, &growing->states[leaf]);
        if (growing->bounds)
            growing->bounds[leaf].weight = pair_hessian(total);
    }
    monotone_enforce(&growing->request->posed->features, &growing->shape, growing->bounds,
                     growing->values);
    if (task->scores)
        leaves_add_values(growing->shape.leaves, growing->values, leaf_count,
                          task->source->goal.width, task->scores + task->output);
    tree valued = {
        .output = (uint32_t)task->output, .values = growing->values, .value_count = leaf_count};
    grower_finish(&growing->shape, valued, grown);
}
