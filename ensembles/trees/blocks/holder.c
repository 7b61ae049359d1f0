#include "ensembles/trees/blocks/holder.h"

#include "ensembles/trees/blocks/searcher.h"
#include "ensembles/trees/blocks/summer.h"

#include <stdlib.h>

/* Slabs and huge pages add up to this to a block. */
enum { SPILL_ROUNDING = 4 << 20 };

struct block_holder {
    block_context context;
    arena memory;
    growth_step step;
    row_block *blocks;
    active_feature *features; /* of the tree in hand */
    feature_slice slices[SLICE_LIMIT];
    slice_searcher searcher;
    thread_pool *pool;
    block_summer *summer;
};

/* Each thread may have a streamed block in memory, and the first one's is in the working bytes. */
static size_t afford_threads(const fit_request *request, const block_layout *layout, size_t *spare)
{
    *spare = request->spare_bytes;
    if ((double)*spare >= holder_spillable_bytes(request->posed, layout))
        return request->threads;
    size_t each = block_bytes(request->posed, layout, layout->block_rows) + SPILL_ROUNDING;
    size_t helpers = size_min(request->threads - 1, *spare / each);
    *spare -= helpers * each;
    return 1 + helpers;
}

block_holder *holder_create(const fit_request *request)
{
    block_holder *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    block_layout layout = block_layout_of(request);
    size_t feature_count = request->posed->features.count;
    uint32_t *positions = ARENA_ARRAY(&self->memory, uint32_t, feature_count);
    self->step = step_make(&layout, &self->memory);
    self->blocks = ARENA_ARRAY(&self->memory, row_block, layout.block_count);
    self->features = ARENA_ARRAY(&self->memory, active_feature, layout.feature_count);
    self->searcher = searcher_make(&layout, &self->memory);
    size_t spare;
    self->pool = thread_pool_start(afford_threads(request, &layout, &spare));
    self->context = (block_context){request, layout, &self->step, positions,
                                    spill_arena_create(spare, request->scratch)};
    self->summer = summer_make(&self->context, self->pool, &self->memory);
    if (self->memory.failed || !self->context.store) {
        holder_free(self);
        return NULL;
    }
    for (uint32_t f = 0; f < feature_count; f++)
        positions[f] = f;
    for (size_t block = 0; block < layout.block_count; block++)
        self->blocks[block].number = block;
    return self;
}

covey_status holder_read_step(block_holder *self, cursor order, covey_error *error)
{
    const fit_request *request = self->context.request;
    TRY(step_read(&self->step, order, error));
    newton_draw_features(&request->posed->features, self->context.positions,
                         step_tree_seed(&self->step, request), self->context.layout.feature_count,
                         self->features);
    return COVEY_OK;
}

typedef struct {
    block_holder *holder;
    const holder_duty *duty;
    atomic_bool has_failed;
    covey_error failure; /* the first */
} catching_up;

static void catch_up_block(void *context, size_t index, size_t member)
{
    (void)member;
    catching_up *job = context;
    row_block *block = &job->holder->blocks[job->duty->blocks[index]];
    if (atomic_load(&job->has_failed) || !block_is_behind(block, &job->holder->context))
        return;
    covey_error error = {0};
    error.status = block_catch_up(block, &job->holder->context, job->duty->control, &error);
    block_rest(block);
    if (error.status != COVEY_OK && !atomic_exchange(&job->has_failed, true))
        job->failure = error;
}

static covey_status catch_up(block_holder *self, const holder_duty *duty, double *seconds,
                             covey_error *error)
{
    bool is_behind = false;
    for (size_t i = 0; i < duty->block_count; i++)
        is_behind |= block_is_behind(&self->blocks[duty->blocks[i]], &self->context);
    if (!is_behind)
        return COVEY_OK;
    double start = clock_now();
    catching_up job = {.holder = self, .duty = duty};
    control_set_aside(duty->control);
    thread_pool_run(self->pool, duty->block_count, catch_up_block, &job);
    control_resume(duty->control);
    *seconds = clock_now() - start;
    return job.has_failed ? FAIL(error, job.failure.status, "%s", job.failure.message) : COVEY_OK;
}

covey_status holder_sum(block_holder *self, const holder_duty *duty, buffer *sums,
                        holder_report *report, covey_error *error)
{
    *report = (holder_report){.reached = self->step.head.reached};
    TRY(catch_up(self, duty, &report->catching_up_seconds, error));
    step_slice(&self->step, self->features, self->context.layout.feature_count, duty->slice_count,
               self->slices);
    summing asked = {self->blocks, duty->blocks,      duty->block_count, self->features,
                     self->slices, duty->slice_count, duty->control};
    uint64_t nanoseconds;
    TRY(summer_run(self->summer, &asked, sums, &nanoseconds, error));
    control_count_work(duty->control, nanoseconds);
    report->work = 1e-9 * (double)nanoseconds;
    for (size_t i = 0; i < duty->block_count; i++)
        outcome_add_means(&report->means, self->blocks[duty->blocks[i]].means);
    return COVEY_OK;
}

covey_status holder_search(block_holder *self, size_t slice, cursor sums, buffer *verdicts,
                           covey_error *error)
{
    slice_search asked = {&self->context, self->features + self->slices[slice].first,
                          self->slices[slice], self->pool};
    return searcher_run(&self->searcher, &asked, sums, verdicts, error);
}

uint64_t holder_round_begun(const block_holder *self)
{
    growth_mark reached = self->step.head.reached;
    size_t width = self->context.request->posed->goal.width;
    return reached.splits == 0 && reached.trees % width == 0 ? reached.trees / width : 0;
}

void holder_write_scores(const block_holder *self, size_t block, buffer *out)
{
    block_write_scores(&self->blocks[block], &self->context, out);
}

covey_status holder_read_scores(block_holder *self, size_t block, cursor in, covey_error *error)
{
    return block_read_scores(&self->blocks[block], &self->context, in, error);
}

void holder_free(block_holder *self)
{
    if (!self)
        return;
    thread_pool_stop(self->pool);
    searcher_release(&self->searcher);
    spill_arena_free(self->context.store);
    step_release(&self->step);
    arena_release(&self->memory);
    free(self);
}

/* A step's sums are there twice, as its own and as those that come in, and now and then they are
 * of both leaves. A block's scores may likewise be on their way. */
double holder_working_bytes(const problem *posed, const block_layout *layout)
{
    size_t leaves = layout->kept_leaves + 4 * layout->batch_limit;
    size_t scores = layout->block_rows * posed->goal.width * sizeof(float);
    return 3 * (double)scores + (double)leaves * (double)layout->leaf_bytes + SPILL_ROUNDING +
           (double)block_bytes(posed, layout, layout->block_rows) +
           (double)layout->block_count * (double)sizeof(row_block);
}

double holder_spillable_bytes(const problem *posed, const block_layout *layout)
{
    return (double)layout->block_count * (double)block_bytes(posed, layout, layout->block_rows);
}
