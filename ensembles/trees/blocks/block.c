#include "ensembles/trees/blocks/block.h"

#include "ensembles/trees/packed_sum.h"
#include "ensembles/trees/route.h"
#include "src/table/binning.h"

/* Nanoseconds of a typical core, for a row or a cell. */
enum { LOADING_CELL = 3, SCORING_ROW = 4, LEAVES_PER_NANOSECOND = 16, STARTING_ROW = 6 };
enum { NANOSECONDS_PER_STEP = 1000000 };

/* The offsets of the parts of a block's copy. */
typedef struct {
    size_t records, columns, targets, weights, outputs, pairs, rows, leaves;
    size_t size;
} copy_plan;

static size_t place(copy_plan *plan, size_t count, size_t size)
{
    size_t offset = plan->size;
    plan->size += round_up(count * size + FRAME_PADDING, CACHE_LINE);
    return offset;
}

static copy_plan plan_copy(const problem *posed, const block_layout *layout, size_t rows)
{
    size_t features = posed->features.count;
    copy_plan plan = {0};
    plan.records = place(&plan, rows, layout->stride ? layout->stride : features);
    plan.columns = place(&plan, rows, features);
    plan.targets = place(&plan, rows, sizeof(float));
    plan.weights = place(&plan, rows, sizeof(float));
    plan.outputs = place(&plan, rows * posed->goal.width, sizeof(float));
    plan.pairs = place(&plan, rows, sizeof(gradient_pair));
    plan.rows = place(&plan, rows, sizeof(uint32_t));
    plan.leaves = place(&plan, layout->leaf_limit, sizeof(growing_leaf));
    return plan;
}

size_t block_bytes(const problem *posed, const block_layout *layout, size_t rows)
{
    return plan_copy(posed, layout, rows).size + rows * posed->goal.width * sizeof(float);
}

static row_range range_of(const row_block *block, const block_context *context)
{
    return block_layout_range(&context->layout, context->request->stream, block->number);
}

static size_t score_bytes(const row_block *block, const block_context *context)
{
    return range_of(block, context).count * context->request->posed->goal.width * sizeof(float);
}

static covey_status make_scores(row_block *block, const block_context *context, covey_error *error)
{
    if (block->scores.bytes)
        return COVEY_OK;
    return spill_arena_take(context->store, score_bytes(block, context), &block->scores, error);
}

static covey_status copy_rows(row_block *block, const block_context *context,
                              const chosen_rows *lent, covey_error *error)
{
    const problem *posed = context->request->posed;
    size_t rows = lent->all.rows.rows, features = posed->features.count;
    copy_plan plan = plan_copy(posed, &context->layout, rows);
    TRY(spill_arena_take(context->store, plan.size, &block->copy, error));
    uint8_t *start = block->copy.bytes, *columns = start + plan.columns;
    block->records = start + plan.records;
    block->targets = (void *)(start + plan.targets);
    block->weights = (void *)(start + plan.weights);
    block->outputs = (void *)(start + plan.outputs);
    block->pairs = (void *)(start + plan.pairs);
    block->rows = (void *)(start + plan.rows);
    block->leaves = (void *)(start + plan.leaves);
    block->bins = (frame){.rows = rows,
                          .width = features,
                          .feature_count = features,
                          .position = context->positions,
                          .values = start, /* never read, but slices of a frame point into them */
                          .row_bins = context->layout.stride ? NULL : block->records,
                          .column_bins = columns,
                          .column_stride = rows};
    for (size_t f = 0; f < features; f++)
        memcpy(columns + f * rows, frame_feature_bins(&lent->all.rows, f), rows);
    if (context->layout.stride)
        packed_copy(&block->bins, context->layout.stride, block->records, NULL);
    else
        bins_transpose(columns, rows, rows, features, block->records);
    memcpy(block->targets, lent->all.targets, rows * sizeof(float));
    for (size_t i = 0; i < lent->count; i++)
        block->weights[lent->chosen[i]] = lent->all.weights[lent->chosen[i]];
    block->chosen_count = lent->count;
    return COVEY_OK;
}

static covey_status load(row_block *block, const block_context *context, covey_error *error)
{
    const shard_stream *stream = context->request->stream;
    row_range range = range_of(block, context);
    TRY(make_scores(block, context, error));
    arena memory = {0};
    chosen_rows lent;
    covey_status status = stream->open(stream, range, &memory, &lent, error);
    if (status == COVEY_OK) {
        status = copy_rows(block, context, &lent, error);
        stream->close(stream, range);
    }
    arena_release(&memory);
    return status;
}

/* The trees of a round all learn from the outputs that it began with. */
static void link_if_round_begins(row_block *block, const block_context *context)
{
    objective goal = context->request->posed->goal;
    uint64_t trees = context->step->head.reached.trees;
    if (block->trees != trees - trees % goal.width || block->linked_at == block->trees)
        return;
    objective_link(goal, block->scores.bytes, block->bins.rows, block->outputs);
    block->linked_at = block->trees;
}

/* Whether the leaves hold every row, for the first tree that the scores lack. */
static bool can_score_by_leaves(const row_block *block, const block_context *context)
{
    const boosting_settings *settings = context->request->settings;
    return block->trees > 0 && block->grown.trees == block->trees && settings->rows >= 1;
}

bool block_is_behind(const row_block *block, const block_context *context)
{
    return !block->copy.bytes ||
           block->trees + can_score_by_leaves(block, context) < context->step->head.reached.trees;
}

static covey_status score_by_next_tree(row_block *block, const block_context *context,
                                       uint64_t *nanoseconds, covey_error *error)
{
    const problem *posed = context->request->posed;
    cursor bytes = step_tree(context->step, block->trees);
    arena links = {0};
    tree next;
    bool is_read = tree_read(&bytes, posed, &links, &next);
    if (is_read) {
        link_if_round_begins(block, context);
        trees_add(&next, 1, &block->bins, posed->goal.width, block->scores.bytes);
        block->trees++;
        size_t leaves = size_min(next.value_count, SMALL_TREE_LEAVES);
        *nanoseconds += block->bins.rows * (SCORING_ROW + leaves / LEAVES_PER_NANOSECOND);
    }
    bool lacked_memory = links.failed;
    arena_release(&links);
    if (lacked_memory)
        return NO_MEMORY(error);
    return is_read ? COVEY_OK : BAD_INPUT(error, "the trees' values overflowed. Lower the rate.");
}

covey_status block_catch_up(row_block *block, const block_context *context, task_control *control,
                            covey_error *error)
{
    uint64_t nanoseconds = 0;
    if (!block->copy.bytes) {
        TRY(load(block, context, error));
        nanoseconds = LOADING_CELL * block->bins.rows * block->bins.width;
    }
    while (block->trees < context->step->head.reached.trees) {
        TRY(score_by_next_tree(block, context, &nanoseconds, error));
        for (; nanoseconds >= NANOSECONDS_PER_STEP; nanoseconds -= NANOSECONDS_PER_STEP)
            TRY(control_step(control, error));
    }
    return COVEY_OK;
}

static uint64_t make_split(row_block *block, uint32_t leaf, const split_choice *choice,
                           uint32_t *spare)
{
    uint64_t rows = block->leaves[leaf].count;
    leaves_split(block->leaves, leaf, (uint32_t)++block->grown.splits, choice, &block->bins, spare,
                 NULL);
    return rows;
}

/* The tree has splits that no step surveyed. */
static uint64_t score_by_leaves(row_block *block, const block_context *context, uint32_t *spare)
{
    cursor bytes = step_tree(context->step, block->trees);
    tree last = tree_view(&bytes);
    uint64_t nanoseconds = 0;
    while (block->grown.splits < last.split_count) {
        tree_split split = last.splits[block->grown.splits];
        split_choice choice = {.feature = split.feature, .rule = split.rule};
        if (split.rule >= FIRST_SET_RULE) {
            choice.rule = FIRST_SET_RULE;
            choice.right_bins = last.sets[split.rule - FIRST_SET_RULE];
        }
        nanoseconds += make_split(block, split.leaf, &choice, spare);
    }
    leaves_add_values(block->leaves, last.values, last.value_count,
                      context->request->posed->goal.width,
                      (float *)block->scores.bytes + last.output);
    block->trees++;
    return nanoseconds;
}

static uint32_t sample_block(row_block *block, const block_context *context)
{
    const boosting_settings *settings = context->request->settings;
    const float *weights = block->weights;
    uint32_t *rows = block->rows, count = 0, total = (uint32_t)block->bins.rows;
    if (settings->rows >= 1) {
        for (uint32_t row = 0; row < total; row++) {
            rows[count] = row;
            count += weights[row] > 0;
        }
        return count;
    }
    uint64_t bound = (uint64_t)(settings->rows * 0x1p64);
    random_stream stream = {
        random_derive(~step_round_seed(context->step, context->request), block->number)};
    for (uint32_t row = 0; row < total; row++) {
        rows[count] = row;
        count += (weights[row] > 0) & (random_next(&stream) < bound);
    }
    return count;
}

static void begin_tree(row_block *block, const block_context *context)
{
    const step_head *head = &context->step->head;
    objective goal = context->request->posed->goal;
    link_if_round_begins(block, context);
    gradient_source source = {goal, block->bins.rows, block->outputs, block->targets,
                              block->weights};
    pair_rounding rounding = {
        head->scale.units, context->layout.is_coarse,
        random_derive(step_tree_seed(context->step, context->request), block->number)};
    gradient_sizes sizes =
        gradients_round(&source, head->reached.trees % goal.width, rounding, block->pairs);
    double rows = fmax((double)block->bins.rows, 1), chosen = fmax((double)block->chosen_count, 1);
    block->means = (gradient_sizes){sizes.gradient / rows, sizes.hessian / rows,
                                    sizes.gradient_roots / chosen, sizes.hessian_roots / chosen};
    block->leaves[0] = (growing_leaf){block->rows, sample_block(block, context), 0};
    block->grown = (growth_mark){head->reached.trees, 0};
    block->units = head->scale.units;
    block->records_have_pairs = false;
}

uint64_t block_advance(row_block *block, const block_context *context, uint32_t *spare)
{
    const growth_step *step = context->step;
    growth_mark reached = step->head.reached;
    uint64_t nanoseconds =
        block->trees < reached.trees ? score_by_leaves(block, context, spare) : 0;
    if (block->grown.trees != reached.trees ||
        !units_are_equal(block->units, step->head.scale.units)) {
        begin_tree(block, context);
        nanoseconds += STARTING_ROW * block->bins.rows;
    }
    if (context->layout.stride && reached.splits > 0 && !block->records_have_pairs) {
        packed_store_pairs(block->pairs, block->bins.rows, context->layout.stride, block->records);
        block->records_have_pairs = true;
    }
    while (block->grown.splits < reached.splits) {
        const made_split *split = &step->splits[block->grown.splits];
        nanoseconds += make_split(block, (uint32_t)split->leaf, &split->choice, spare);
    }
    return nanoseconds;
}

void block_write_scores(const row_block *block, const block_context *context, buffer *out)
{
    buffer_put_u64(out, block->trees);
    buffer_put(out, block->scores.bytes, score_bytes(block, context), 1);
    spillable_rest(block->scores);
}

/* Scores from beyond the start of this round would not give its outputs. */
covey_status block_read_scores(row_block *block, const block_context *context, cursor in,
                               covey_error *error)
{
    uint64_t trees = cursor_u64(&in), reached = context->step->head.reached.trees;
    if (trees <= block->trees || trees > reached - reached % context->request->posed->goal.width ||
        in.left != score_bytes(block, context))
        return COVEY_OK;
    TRY(make_scores(block, context, error));
    memcpy(block->scores.bytes, in.next, in.left);
    spillable_rest(block->scores);
    block->trees = trees;
    return COVEY_OK;
}
