#include "ensembles/trees/blocks/step.h"

growth_step step_make(const block_layout *layout, arena *memory)
{
    return (growth_step){.splits = ARENA_ARRAY(memory, made_split, layout->leaf_limit),
                         .surveys = ARENA_ARRAY(memory, leaf_survey, layout->batch_limit)};
}

void step_add_tree(growth_step *step, cursor bytes)
{
    buffer_put(&step->trees, bytes.next, bytes.left, 1);
    buffer_put_u64(&step->tree_ends, step->trees.size);
    step->trees.failed |= step->tree_ends.failed;
    step->head.reached = (growth_mark){BUFFER_COUNT(&step->tree_ends, uint64_t), 0};
}

cursor step_tree(const growth_step *step, size_t index)
{
    const uint64_t *ends = BUFFER_ITEMS(&step->tree_ends, uint64_t);
    size_t start = index > 0 ? ends[index - 1] : 0;
    return (cursor){.next = step->trees.data + start, .left = ends[index] - start};
}

void step_write(const growth_step *step, growth_mark known, buffer *order)
{
    growth_mark reached = step->head.reached;
    if (known.trees < reached.trees)
        known.splits = 0;
    buffer_put(order, &known, 1, sizeof known);
    buffer_put(order, &step->head, 1, sizeof step->head);
    for (size_t index = known.trees; index < reached.trees; index++) {
        cursor bytes = step_tree(step, index);
        buffer_put_sized(order, bytes.next, bytes.left);
    }
    buffer_put(order, step->splits + known.splits, reached.splits - known.splits,
               sizeof *step->splits);
    buffer_put(order, step->surveys, step->head.survey_count, sizeof *step->surveys);
}

/* The reader may be further than the writer knew, if an order was cancelled after it was read. */
covey_status step_read(growth_step *step, cursor order, covey_error *error)
{
    growth_mark known;
    step_head head;
    cursor_copy(&order, &known, sizeof known);
    cursor_copy(&order, &head, sizeof head);
    for (size_t index = known.trees; index < head.reached.trees; index++) {
        cursor bytes = cursor_sized(&order);
        if (index == step->head.reached.trees)
            step_add_tree(step, bytes);
    }
    TRY(buffer_status(&step->trees, error));
    cursor_copy(&order, step->splits + known.splits,
                (head.reached.splits - known.splits) * sizeof *step->splits);
    cursor_copy(&order, step->surveys, head.survey_count * sizeof *step->surveys);
    if (!cursor_finished(&order) || step->head.reached.trees != head.reached.trees)
        return FAIL(error, COVEY_FAILED, "a step of boosting does not follow the last");
    step->head = head;
    return COVEY_OK;
}

void step_release(growth_step *step)
{
    buffer_release(&step->trees);
    buffer_release(&step->tree_ends);
}

/* The parent had the lower number. */
bool step_subtracts(const growth_step *step, const block_layout *layout, const leaf_survey *survey)
{
    return step_sides(step) == 2 && survey->parent_step >= step->head.kept_since &&
           size_min(survey->leaves[0], survey->leaves[1]) < layout->kept_leaves;
}

uint64_t step_round_seed(const growth_step *step, const fit_request *request)
{
    return random_derive(request->seed, step->head.reached.trees / request->posed->goal.width);
}

uint64_t step_tree_seed(const growth_step *step, const fit_request *request)
{
    return random_derive(step_round_seed(step, request),
                         step->head.reached.trees % request->posed->goal.width);
}

void step_slice(const growth_step *step, const active_feature *features, size_t feature_count,
                size_t count, feature_slice *slices)
{
    size_t bins_left = 0, next = 0;
    for (size_t f = 0; f < feature_count; f++)
        bins_left += features[f].bin_count;
    for (size_t s = 0; s < count; s++) {
        size_t first = next, bins = 0, slices_left = count - s;
        do
            bins += features[next++].bin_count;
        while (feature_count - next >= slices_left &&
               (bins + features[next].bin_count / 2) * slices_left <= bins_left);
        bins_left -= bins;
        slices[s] =
            (feature_slice){first, next - first, bins, step->head.scale.is_wide ? 2 * bins : bins};
    }
}

void outcome_clear(step_outcome *outcome, const growth_step *step)
{
    outcome->means = (gradient_sizes){0};
    memset(outcome->verdicts, 0, 2 * step->head.survey_count * sizeof *outcome->verdicts);
}

void outcome_add_means(gradient_sizes *largest, gradient_sizes means)
{
    *largest = (gradient_sizes){fmax(largest->gradient, means.gradient),
                                fmax(largest->hessian, means.hessian),
                                fmax(largest->gradient_roots, means.gradient_roots),
                                fmax(largest->hessian_roots, means.hessian_roots)};
}

void outcome_add_verdicts(step_outcome *outcome, const growth_step *step, cursor verdicts)
{
    for (size_t i = 0; i < 2 * step->head.survey_count; i++) {
        leaf_verdict found, *best = &outcome->verdicts[i];
        cursor_copy(&verdicts, &found, sizeof found);
        if (found.choice.gain > best->choice.gain || (found.choice.gain == best->choice.gain &&
                                                      found.choice.feature <= best->choice.feature))
            *best = found;
    }
}
