#include "ensembles/trees/blocks/leader.h"

#include "ensembles/trees/blocks/holder.h"
#include "ensembles/trees/boosting_rounds.h"
#include "ensembles/trees/monotone.h"
#include "src/base/order.h"

#include <stdlib.h>

static const double CHECKPOINT_SECONDS = 1;

typedef struct {
    leaf_verdict verdict;
    uint64_t surveyed_in;
    uint32_t depth;
} leaf_state;

typedef struct {
    double gain;
    uint32_t leaf;
} candidate;

typedef struct {
    const fit_request *request;
    const step_taker *taker;
    block_layout layout;
    arena memory;

    growth_step step;
    step_outcome outcome;
    sum_scale *last_scales; /* of each output */
    grower shape;
    leaf_state *leaves;
    candidate *candidates;
    float *values;
    monotone_node *bounds;

    cursor recalled; /* of each tree of an earlier run, its bytes and its gains */
    buffer unsaved;  /* likewise */
    double last_saved;
} leader;

static covey_status take_step(leader *self, covey_error *error)
{
    growth_step *step = &self->step;
    step->head.number++;
    TRY(buffer_status(&step->trees, error));
    TRY(self->taker->take(self->taker->user, step, &self->outcome, error));
    for (size_t i = 0; i < step->head.survey_count; i++) {
        for (size_t side = 0; side < step_sides(step); side++) {
            leaf_state *state = &self->leaves[step->surveys[i].leaves[side]];
            state->verdict = self->outcome.verdicts[2 * i + side];
            state->surveyed_in = step->head.number;
        }
    }
    return COVEY_OK;
}

/* The scale depends on all rows, but seldom changes between rounds. So the first step guesses it,
 * and is taken again if the guess was wrong. */
static covey_status survey_root(leader *self, size_t output, covey_error *error)
{
    step_head *head = &self->step.head;
    grower_begin(&self->shape, 0);
    self->leaves[0] = (leaf_state){0};
    self->step.surveys[0] = (leaf_survey){0};
    head->survey_count = 1;
    sum_scale guess = head->scale = self->last_scales[output];
    TRY(take_step(self, error));
    head->scale = block_layout_scale(&self->layout, self->outcome.means);
    self->last_scales[output] = head->scale;
    if (units_are_equal(guess.units, head->scale.units) && guess.is_wide == head->scale.is_wide)
        return COVEY_OK;
    return take_step(self, error);
}

static int by_gain(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->gain != b->gain)
        return a->gain > b->gain ? -1 : 1;
    return ORDER(a->leaf, b->leaf);
}

static void split_leaf(leader *self, uint32_t left)
{
    const boosting_settings *settings = self->request->settings;
    growth_step *step = &self->step;
    leaf_state parent = self->leaves[left];
    wide_pair total = parent.verdict.total, in_left = parent.verdict.left;
    wide_pair in_right = {total.gradient - in_left.gradient, total.hessian - in_left.hessian};
    uint32_t right = grower_note_split(&self->shape, left, &parent.verdict.choice);
    step->splits[step->head.reached.splits++] = (made_split){left, parent.verdict.choice};
    self->leaves[left] = (leaf_state){.verdict.total = in_left, .depth = parent.depth + 1};
    self->leaves[right] = (leaf_state){.verdict.total = in_right, .depth = parent.depth + 1};
    bool left_is_lighter = in_left.hessian < in_right.hessian;
    if (parent.depth + 1 != settings->depth)
        step->surveys[step->head.survey_count++] = (leaf_survey){
            {left_is_lighter ? left : right, left_is_lighter ? right : left}, parent.surveyed_in};
}

/* False once the tree is finished. */
static bool split_batch(leader *self)
{
    size_t count = 0;
    for (uint32_t leaf = 0; leaf < self->shape.leaf_count; leaf++)
        if (self->leaves[leaf].verdict.choice.gain > 0)
            self->candidates[count++] = (candidate){self->leaves[leaf].verdict.choice.gain, leaf};
    qsort(self->candidates, count, sizeof *self->candidates, by_gain);
    count = size_min(count, block_layout_batch(&self->layout, self->shape.leaf_count));
    self->step.head.survey_count = 0;
    for (size_t i = 0; i < count; i++)
        split_leaf(self, self->candidates[i].leaf);
    return count > 0 && self->shape.leaf_count < self->layout.leaf_limit;
}

static covey_status grow_tree(leader *self, uint32_t output, grown_tree *grown, covey_error *error)
{
    TRY(survey_root(self, output, error));
    while (split_batch(self))
        if (self->step.head.survey_count > 0)
            TRY(take_step(self, error));

    for (size_t leaf = 0; leaf < self->shape.leaf_count; leaf++) {
        wide_pair total = self->leaves[leaf].verdict.total;
        self->values[leaf] = newton_leaf_value(self->request, total.gradient, total.hessian,
                                               self->step.head.scale.units);
        if (self->bounds)
            self->bounds[leaf].weight = (double)total.hessian;
    }
    monotone_enforce(&self->request->posed->features, &self->shape, self->bounds, self->values);
    tree valued = {.output = output, .values = self->values, .value_count = self->shape.leaf_count};
    grower_finish(&self->shape, valued, grown);
    return COVEY_OK;
}

static void save_checkpoint(leader *self)
{
    const fit_checkpoints *checkpoints = self->request->checkpoints;
    if (self->unsaved.size > 0 && !self->unsaved.failed)
        checkpoints->save(checkpoints->user, cursor_over(&self->unsaved));
    self->unsaved.size = 0;
    self->last_saved = clock_now();
}

static void note_for_checkpoint(leader *self, const grown_tree *grown)
{
    buffer_put_sized(&self->unsaved, grown->bytes.data, grown->bytes.size);
    buffer_put_sized(&self->unsaved, grown->gains.data, grown->gains.size);
    if (clock_now() - self->last_saved >= CHECKPOINT_SECONDS)
        save_checkpoint(self);
}

static covey_status recall_tree(leader *self, grown_tree *grown, covey_error *error)
{
    cursor bytes = cursor_sized(&self->recalled), gains = cursor_sized(&self->recalled);
    cursor counts = bytes;
    if (self->recalled.failed || gains.left != cursor_u32(&counts) * sizeof(float))
        return BAD_INPUT(error, "the journal's checkpoint is damaged. Delete the journal.");
    grown->bytes.size = grown->gains.size = 0;
    buffer_put(&grown->bytes, bytes.next, bytes.left, 1);
    buffer_put(&grown->gains, gains.next, gains.left, 1);
    return COVEY_OK;
}

static covey_status grow_round(void *user, uint32_t round, grown_tree *grown, covey_error *error)
{
    (void)round;
    leader *self = user;
    for (uint32_t output = 0; output < self->request->posed->goal.width; output++) {
        bool is_new = self->recalled.left == 0;
        TRY(is_new ? grow_tree(self, output, &grown[output], error)
                   : recall_tree(self, &grown[output], error));
        TRY(buffer_status(&grown[output].bytes, error));
        TRY(buffer_status(&grown[output].gains, error));
        step_add_tree(&self->step, cursor_over(&grown[output].bytes));
        if (is_new && self->request->checkpoints)
            note_for_checkpoint(self, &grown[output]);
    }
    return COVEY_OK;
}

static void adopt_priors(void *user, uint32_t round, const grown_tree *grown, const tree *trees)
{
    (void)trees;
    leader *self = user;
    for (size_t output = 0; round == 0 && output < self->request->posed->goal.width; output++)
        step_add_tree(&self->step, cursor_over(&grown[output].bytes));
}

static covey_status prepare(leader *self, covey_error *error)
{
    const problem *posed = self->request->posed;
    arena *memory = &self->memory;
    size_t leaves = self->layout.leaf_limit;
    self->step = step_make(&self->layout, memory);
    self->outcome.verdicts = ARENA_ARRAY(memory, leaf_verdict, 2 * self->layout.batch_limit);
    self->last_scales = ARENA_ARRAY(memory, sum_scale, posed->goal.width);
    self->shape = grower_make(self->request, 0, leaves, memory);
    self->leaves = ARENA_ARRAY(memory, leaf_state, leaves);
    self->candidates = ARENA_ARRAY(memory, candidate, leaves);
    self->values = ARENA_ARRAY(memory, float, leaves);
    self->bounds = monotone_nodes_make(&posed->features, leaves, memory);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t output = 0; output < posed->goal.width; output++)
        self->last_scales[output] = (sum_scale){{1, 1}, false};
    return COVEY_OK;
}

covey_status block_boosting_lead(const fit_request *request, const step_taker *taker,
                                 fit_result *result, covey_error *error)
{
    leader self = {request, taker, block_layout_of(request), .last_saved = clock_now()};
    if (request->checkpoints)
        self.recalled = request->checkpoints->earlier;
    covey_status status = prepare(&self, error);
    if (status == COVEY_OK)
        status = boosting_run(request, &(tree_source){grow_round, adopt_priors, &self}, NULL,
                              result, error);
    if (status == COVEY_STOPPED)
        save_checkpoint(&self);
    buffer_release(&self.unsaved);
    step_release(&self.step);
    arena_release(&self.memory);
    return status;
}

typedef struct {
    const task_control *control;
    block_holder *holder;
    holder_duty duty;
    growth_mark known;
    buffer order, sums, verdicts;
} lone_holder;

static covey_status take_alone(void *user, growth_step *step, step_outcome *outcome,
                               covey_error *error)
{
    lone_holder *self = user;
    holder_report report;
    TRY(control_check(self->control, error));
    self->order.size = self->verdicts.size = 0;
    step_write(step, self->known, &self->order);
    TRY(buffer_status(&self->order, error));
    TRY(holder_read_step(self->holder, cursor_over(&self->order), error));
    TRY(holder_sum(self->holder, &self->duty, &self->sums, &report, error));
    TRY(holder_search(self->holder, 0, cursor_over(&self->sums), &self->verdicts, error));
    self->known = report.reached;
    outcome_clear(outcome, step);
    outcome_add_means(&outcome->means, report.means);
    outcome_add_verdicts(outcome, step, cursor_over(&self->verdicts));
    return COVEY_OK;
}

covey_status block_boosting_fit(const fit_request *request, fit_result *result, covey_error *error)
{
    size_t count = block_layout_of(request).block_count;
    uint32_t *blocks = calloc(count, sizeof *blocks);
    for (uint32_t block = 0; blocks && block < count; block++)
        blocks[block] = block;

    /* The fit's steps are its rounds, so the holder's own go uncounted. */
    lone_holder alone = {.control = request->control,
                         .holder = holder_create(request),
                         .duty = {blocks, count, .slice_count = 1}};
    covey_status status =
        blocks && alone.holder
            ? block_boosting_lead(request, &(step_taker){take_alone, &alone}, result, error)
            : NO_MEMORY(error);
    buffer_release(&alone.order);
    buffer_release(&alone.sums);
    buffer_release(&alone.verdicts);
    holder_free(alone.holder);
    free(blocks);
    return status;
}
