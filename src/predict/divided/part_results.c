#include "src/predict/divided/part_results.h"

#include "src/predict/divided/part_policy.h"
#include "src/runtime/depot.h"

/* For a holder that has frozen since the order was made. */
static const double PATIENCE_SECONDS = 1.5;

typedef struct {
    part_runner *runner;
    const task_call *call;
    const model_division *division;
    size_t block_number;
    block_chunks block;
    size_t sum_count;

    arena memory;
    depot_fetch *results; /* of the parts that the step waits for */
    size_t result_count;
} step;

static covey_status fetch_results(step *self, const int *holders, covey_error *error)
{
    for (size_t part = 0; part < self->result_count; part++) {
        self->results[part] =
            (depot_fetch){.rank = holders[part], .key = {self->block_number, part}};
        if (holders[part] != NO_HOLDER)
            TRY(depot_ask(self->call->depot, &self->results[part], error));
    }
    control_set_aside(self->call->control);
    while (depot_await(self->call->depot, self->results, self->result_count, PATIENCE_SECONDS,
                       self->call->control))
        continue;
    control_resume(self->call->control);
    return control_check(self->call->control, error);
}

/* In the order of the folds, as on one rank. `*fed` stays NULL for the first level. */
static covey_status feed_level(step *self, buffer *const *results, size_t level, double **fed,
                               covey_error *error)
{
    const covey_model *model = self->runner->job->model;
    if (level == 0)
        return COVEY_OK;
    size_t *taken = ARENA_ARRAY(&self->memory, size_t, self->division->part_count);
    *fed = ARENA_ARRAY(&self->memory, double, self->block.rows *inference_fed_width(model, level));
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < self->division->piece_count; i++) {
        const model_piece *piece = &self->division->pieces[i];
        if (self->division->parts[piece->part].level + 1 != level)
            continue;
        const float *outputs =
            (void *)(BUFFER_ITEMS(results[piece->part], int64_t) + self->sum_count);
        inference_feed_fold(model, piece->member, outputs + self->sum_count * taken[piece->part]++,
                            self->block.rows, *fed);
    }
    return COVEY_OK;
}

static covey_status run_part(step *self, buffer *const *results, size_t part, buffer *result,
                             covey_error *error)
{
    double *fed = NULL;
    TRY(feed_level(self, results, self->division->parts[part].level, &fed, error));
    return part_runner_run(self->runner, part, self->block, fed, self->call->control, result,
                           error);
}

/* Sums of integers are exact in any order. */
static covey_status finish_block(step *self, buffer *const *results, covey_error *error)
{
    const prediction *job = self->runner->job;
    int64_t *sums = ARENA_ARRAY(&self->memory, int64_t, self->sum_count);
    double *predictions =
        ARENA_ARRAY(&self->memory, double, self->block.rows *inference_width(job->model));
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t part = 0; part < self->result_count; part++)
        for (size_t i = 0; i < self->sum_count; i++)
            sums[i] += BUFFER_ITEMS(results[part], int64_t)[i];
    inference_finish(job->model, sums, self->block.rows, predictions);
    return prediction_hand_over(job, self->block, predictions, self->call->result, error);
}

/* `made` has a buffer for each result that may have to be made again, and one for the step's own.
 */
static covey_status run_step(step *self, size_t part, const int *holders, buffer *made,
                             covey_error *error)
{
    buffer **results = ARENA_ARRAY(&self->memory, buffer *, self->result_count);
    if (!results)
        return NO_MEMORY(error);
    TRY(fetch_results(self, holders, error));
    for (size_t i = 0; i < self->result_count; i++) {
        bool has_arrived = self->results[i].state == FETCH_ARRIVED;
        results[i] = has_arrived ? &self->results[i].item : &made[i];
        if (!has_arrived)
            TRY(run_part(self, results, i, &made[i], error));
    }
    if (part == self->division->part_count)
        return finish_block(self, results, error);
    TRY(run_part(self, results, part, &made[self->result_count], error));
    return depot_put(self->call->depot, (depot_key){self->block_number, part},
                     &made[self->result_count], error);
}

covey_status part_step_run(part_runner *runner, const task_call *call, covey_error *error)
{
    cursor order = call->order;
    part_task task = part_task_of(&runner->division, call->task);
    step self = {runner, call, &runner->division, task.block,
                 .block = prediction_ordered_block(&order)};
    depot_discard(call->depot, 0, cursor_u64(&order));
    self.sum_count = self.block.rows * inference_sum_width(runner->job->model);
    self.result_count = order.left / sizeof(int);
    self.results = ARENA_ARRAY(&self.memory, depot_fetch, self.result_count);
    buffer *made = ARENA_ARRAY(&self.memory, buffer, self.result_count + 1);
    covey_status status = self.memory.failed ? NO_MEMORY(error) : COVEY_OK;
    if (status == COVEY_OK) {
        status = run_step(&self, task.part, (const void *)order.next, made, error);
        depot_withdraw(call->depot, self.results, self.result_count);
        for (size_t i = 0; i <= self.result_count; i++)
            buffer_release(&made[i]);
    }
    arena_release(&self.memory);
    return status;
}
