/* Boosting on blocks: against sums written here, and against itself with the work dealt anyhow. */
#include "ensembles/spec.h"
#include "ensembles/trees/blocks/holder.h"
#include "ensembles/trees/blocks/leader.h"
#include "ensembles/trees/route.h"
#include "tests/support/tree_trial.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { HOLDERS = 3, MOST_BLOCKS = 128 };

/* The trial's rows cut into shards, or all of them in every shard. */
typedef struct {
    shard_stream stream;
    const tree_trial *trial;
    bool repeats;
    size_t spacing; /* of the chosen rows */
} trial_stream;

static size_t rows_of_shard(const shard_stream *stream, size_t shard)
{
    (void)shard;
    return stream->rows / stream->shard_count;
}

static covey_status open_range(const shard_stream *stream, row_range range, arena *memory,
                               chosen_rows *lent, covey_error *error)
{
    (void)error;
    const trial_stream *self = (const trial_stream *)stream;
    const labelled_frame *all = &self->trial->request.shard;
    size_t first = range.first + (self->repeats ? 0 : range.shard * rows_of_shard(stream, 0));
    uint32_t *chosen = ARENA_ARRAY(memory, uint32_t, range.count);
    *lent = (chosen_rows){
        {frame_slice(&all->rows, first, range.count), all->targets + first, all->weights + first},
        chosen,
        0};
    for (uint32_t row = 0; row < range.count; row++)
        if ((first + row) % self->spacing == 0)
            chosen[lent->count++] = row;
    return COVEY_OK;
}

static void close_range(const shard_stream *stream, row_range range)
{
    (void)stream;
    (void)range;
}

static void stream_trial(tree_trial *trial, trial_stream *rows, size_t shards, bool repeats,
                         size_t spacing)
{
    size_t total = trial->request.shard.rows.rows * (repeats ? shards : 1);
    *rows = (trial_stream){
        {total, shards, rows_of_shard, open_range, close_range}, trial, repeats, spacing};
    trial->request.stream = &rows->stream;
    trial->request.chosen_count = total / spacing;
    trial->request.spare_bytes = SIZE_MAX;
    trial->request.scratch = ".";
}

static void assert_same_bytes(cursor a, cursor b)
{
    assert_int_equal(a.left, b.left);
    assert_memory_equal(a.next, b.next, a.left);
}

/* Holders that now and then trade blocks, slices and scores. The last one keeps nothing in memory.
 */
typedef struct {
    fit_request requests[HOLDERS];
    block_holder *holders[HOLDERS];
    growth_mark known[HOLDERS];
    block_layout layout;
    random_stream random;
    size_t holder_of[MOST_BLOCKS], slice_count, first_searcher;
    size_t steps, stop_after;
    bool was_wide;
} dealer;

static void deal(dealer *self, growth_step *step)
{
    for (size_t block = 0; block < self->layout.block_count; block++)
        self->holder_of[block] = random_below(&self->random, HOLDERS);
    self->slice_count =
        1 + random_below(&self->random, size_min(HOLDERS, self->layout.feature_count));
    self->first_searcher = random_below(&self->random, HOLDERS);
    step->head.kept_since = step->head.number;
}

static void sum_on(dealer *self, size_t index, const growth_step *step, buffer *totals,
                   step_outcome *outcome)
{
    uint32_t blocks[MOST_BLOCKS];
    holder_duty duty = {blocks, 0, self->slice_count, NULL};
    for (uint32_t block = 0; block < self->layout.block_count; block++)
        if (self->holder_of[block] == index)
            blocks[duty.block_count++] = block;
    buffer order = {0}, sums[HOLDERS] = {0};
    holder_report report;
    step_write(step, self->known[index], &order);
    assert_int_equal(holder_read_step(self->holders[index], cursor_over(&order), NULL), COVEY_OK);
    assert_int_equal(holder_sum(self->holders[index], &duty, sums, &report, NULL), COVEY_OK);
    if (random_below(&self->random, 4) > 0) /* or else the answer was lost */
        self->known[index] = report.reached;
    outcome_add_means(&outcome->means, report.means);
    for (size_t s = 0; s < self->slice_count; s++) {
        if (index == 0)
            totals[s] = buffer_take(&sums[s]);
        for (size_t i = 0; i < BUFFER_COUNT(&sums[s], uint64_t); i++)
            BUFFER_ITEMS(&totals[s], uint64_t)[i] += BUFFER_ITEMS(&sums[s], uint64_t)[i];
        buffer_release(&sums[s]);
    }
    buffer_release(&order);
}

static void pass_on_scores(dealer *self)
{
    size_t block = random_below(&self->random, self->layout.block_count);
    size_t from = self->holder_of[block];
    buffer scores = {0};
    holder_write_scores(self->holders[from], block, &scores);
    assert_int_equal(
        holder_read_scores(self->holders[(from + 1) % HOLDERS], block, cursor_over(&scores), NULL),
        COVEY_OK);
    buffer_release(&scores);
}

static covey_status take_dealt(void *user, growth_step *step, step_outcome *outcome,
                               covey_error *error)
{
    dealer *self = user;
    if (++self->steps == self->stop_after)
        return FAIL(error, COVEY_STOPPED, "stopped");
    if (self->steps == 1 || random_below(&self->random, 7) == 0)
        deal(self, step);
    self->was_wide |= step->head.scale.is_wide;
    buffer totals[HOLDERS] = {0};
    outcome_clear(outcome, step);
    for (size_t index = 0; index < HOLDERS; index++)
        sum_on(self, index, step, totals, outcome);
    for (size_t s = self->slice_count; s-- > 0;) {
        buffer verdicts = {0};
        assert_int_equal(holder_search(self->holders[(self->first_searcher + s) % HOLDERS], s,
                                       cursor_over(&totals[s]), &verdicts, NULL),
                         COVEY_OK);
        outcome_add_verdicts(outcome, step, cursor_over(&verdicts));
        buffer_release(&verdicts);
        buffer_release(&totals[s]);
    }
    if (holder_round_begun(self->holders[0]) > 0)
        pass_on_scores(self);
    return COVEY_OK;
}

/* The bytes live in the trial's memory, and are empty if the dealer stops. */
static cursor fit_dealt(tree_trial *trial, const char *member, dealer *self)
{
    member_spec spec;
    assert_int_equal(spec_parse(member, &spec, NULL), COVEY_OK);
    for (size_t i = 0; i < HOLDERS; i++) {
        self->requests[i] = trial->request;
        self->requests[i].settings = spec.settings;
        self->requests[i].threads = 1 + i;
        self->requests[i].spare_bytes = i + 1 < HOLDERS ? SIZE_MAX : 0;
        self->holders[i] = holder_create(&self->requests[i]);
    }
    self->layout = block_layout_of(self->requests);
    assert_in_range(self->layout.block_count, 1, MOST_BLOCKS);
    buffer fitted = {0};
    fit_result result = {&fitted, ARENA_ARRAY(&trial->memory, double, trial->posed.features.count),
                         0};
    assert_int_equal(
        block_boosting_lead(self->requests, &(step_taker){take_dealt, self}, &result, NULL),
        self->stop_after ? COVEY_STOPPED : COVEY_OK);
    cursor bytes = {.next = arena_copy(&trial->memory, fitted.data, fitted.size, 1),
                    .left = fitted.size};
    buffer_release(&fitted);
    for (size_t i = 0; i < HOLDERS; i++)
        holder_free(self->holders[i]);
    return bytes;
}

static void who_does_what_changes_nothing(void **state)
{
    (void)state;
    const char *members[] = {"gbt:trees=12,leaves=40,min_leaf=3",
                             "gbt:trees=12,rows=0.7,columns=0.5", "gbt:trees=12,depth=3,random=1",
                             "gbt:trees=3,leaves=300,min_leaf=1"};
    const size_t class_counts[] = {0, 2, 3};
    for (size_t seed = 0; seed < COUNT_OF(members) * COUNT_OF(class_counts); seed++) {
        tree_trial trial;
        trial_stream rows;
        tree_trial_make(&trial, 1400, seed == 1 ? 70 : 6,
                        class_counts[seed % COUNT_OF(class_counts)], seed);
        stream_trial(&trial, &rows, 7, false, 1 + seed % 2);
        const char *member = members[seed % COUNT_OF(members)];
        assert_same_bytes(tree_trial_fit(&trial, member).bytes,
                          fit_dealt(&trial, member, &(dealer){.random = {seed}}));
        arena_release(&trial.memory);
    }
}

/* For regression at a rate of 1 without l2, that is the mean of what the earlier trees leave. */
static void assert_newton_steps(tree_trial *trial, const tree_model *model, size_t spacing,
                                double tolerance)
{
    const frame *rows = &trial->request.shard.rows;
    float *scores = ARENA_ARRAY(&trial->memory, float, rows->rows);
    for (const tree *each = model->trees; each < model->trees + model->tree_count; each++) {
        double sums[SMALL_TREE_LEAVES] = {0}, weights[SMALL_TREE_LEAVES] = {0};
        for (size_t row = 0; row < rows->rows; row += spacing) {
            size_t leaf = leaf_of_row(each, rows, row);
            sums[leaf] += (double)trial->weights[row] * (trial->targets[row] - scores[row]);
            weights[leaf] += trial->weights[row];
        }
        for (size_t leaf = 0; leaf < each->value_count; leaf++)
            assert_float_equal(each->values[leaf], sums[leaf] / weights[leaf], tolerance);
        trees_add(each, 1, rows, 1, scores);
    }
}

static void leaves_take_newton_steps_on_all_rows(void **state)
{
    (void)state;
    tree_trial trial;
    trial_stream rows;
    tree_trial_make(&trial, 3000, 5, 0, 1);
    stream_trial(&trial, &rows, 5, false, 3);
    trial_fit fit = tree_trial_fit(&trial, "gbt:trees=4,leaves=20,rate=1,l2=0,min_leaf=5");
    assert_int_equal(fit.model->trees[1].value_count, 20);
    assert_newton_steps(&trial, fit.model, 3, 1e-4);
    arena_release(&trial.memory);
}

/* Up to three leaves, a batch is the one best leaf. */
static void small_trees_are_those_of_one_shard(void **state)
{
    (void)state;
    for (size_t classes = 0; classes <= 4; classes += 2) {
        tree_trial trial;
        trial_stream rows;
        const char *member = "gbt:trees=5,leaves=3,rate=0.5";
        tree_trial_make(&trial, 2000, 5, classes, classes);
        trial_fit whole = tree_trial_fit(&trial, member);
        stream_trial(&trial, &rows, 4, false, 1);
        trial_fit streamed = tree_trial_fit(&trial, member);
        for (size_t i = 0; i < 2000 * trial.posed.goal.width; i++)
            assert_float_equal(streamed.outputs[i], whole.outputs[i], 1e-4);
        arena_release(&trial.memory);
    }
}

static void coarse_pairs_give_the_same_steps_on_average(void **state)
{
    (void)state;
    tree_trial trial;
    trial_stream rows;
    const char *member = "gbt:trees=3,leaves=6,rate=1,l2=0,min_leaf=5000";
    tree_trial_make(&trial, LEAST_COARSE_ROWS / 8, 5, 0, 2);
    stream_trial(&trial, &rows, 8, true, 1);
    trial_fit fit = tree_trial_fit(&trial, member);
    assert_newton_steps(&trial, fit.model, 1, 5e-3);
    assert_same_bytes(fit.bytes, fit_dealt(&trial, member, &(dealer){.random = {2}}));
    arena_release(&trial.memory);
}

/* Few rows are chosen, so the pairs are fine, and their sums outgrow a word on a small table. */
static void sums_beyond_a_word_are_right(void **state)
{
    (void)state;
    enum { COPIES = 68, SPACING = 32 };
    tree_trial trial;
    trial_stream rows;
    const char *member = "gbt:trees=2,leaves=5,rate=1,l2=0,category_l2=0,category_smoothing=0";
    tree_trial_make(&trial, MOST_BLOCK_ROWS, 3, 0, 3);
    stream_trial(&trial, &rows, 1, true, SPACING);
    trial_fit once = tree_trial_fit(&trial, member);
    stream_trial(&trial, &rows, COPIES, true, SPACING);
    dealer dealt = {.random = {3}};
    const void *model;
    assert_int_equal(
        tree_model_load(&trial.posed, fit_dealt(&trial, member, &dealt), &trial.memory, &model),
        COVEY_OK);
    assert_true(dealt.was_wide);
    const tree_model *wide = model;
    assert_newton_steps(&trial, wide, SPACING, 1e-3);
    assert_memory_equal(wide->trees[1].splits, once.model->trees[1].splits, 4 * sizeof(tree_split));
    arena_release(&trial.memory);
}

static void append_progress(void *saved, cursor progress)
{
    buffer_put(saved, progress.next, progress.left, 1);
}

static void a_stopped_fit_goes_on_from_its_checkpoint(void **state)
{
    (void)state;
    tree_trial trial;
    trial_stream rows;
    const char *member = "gbt:trees=8,leaves=6,rows=0.8";
    tree_trial_make(&trial, 1200, 4, 3, 4);
    stream_trial(&trial, &rows, 4, false, 1);
    dealer unbroken = {0}, last = {0};
    cursor expected = fit_dealt(&trial, member, &unbroken);

    buffer saved = {0};
    fit_checkpoints checkpoints = {.save = append_progress, .user = &saved};
    trial.request.checkpoints = &checkpoints;
    for (size_t stop = 1; stop <= 2; stop++) {
        fit_dealt(&trial, member, &(dealer){.stop_after = unbroken.steps / 3 + stop});
        checkpoints.earlier =
            (cursor){arena_copy(&trial.memory, saved.data, saved.size, 1), saved.size, false};
    }
    assert_same_bytes(fit_dealt(&trial, member, &last), expected);
    assert_in_range(last.steps, 1, unbroken.steps / 2);
    buffer_release(&saved);
    arena_release(&trial.memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(who_does_what_changes_nothing),
        cmocka_unit_test(leaves_take_newton_steps_on_all_rows),
        cmocka_unit_test(small_trees_are_those_of_one_shard),
        cmocka_unit_test(coarse_pairs_give_the_same_steps_on_average),
        cmocka_unit_test(sums_beyond_a_word_are_right),
        cmocka_unit_test(a_stopped_fit_goes_on_from_its_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
