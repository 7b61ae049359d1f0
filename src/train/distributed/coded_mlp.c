/* mlp:span=all. The root draws the batches and keeps the optimiser, just as one rank would. */
#include "ensembles/dense/epochs.h"
#include "src/base/sizes.h"
#include "src/train/distributed/coded_gradient.h"
#include "src/train/distributed/method.h"

typedef struct {
    network_shape shape;
    gradient_share share;
} mlp_part;

static covey_status join(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    distributed_rank *self = state;
    mlp_settings settings;
    cursor_copy(&setup, &settings, sizeof settings);
    mlp_part *part = self->state = ARENA_ARRAY(&self->memory, mlp_part, 1);
    if (!part)
        return NO_MEMORY(error);
    TRY(network_shape_create(&self->data->design.posed, &settings.hidden, settings.embed,
                             &self->memory, &part->shape, error));
    return gradient_share_create(&part->shape, settings.batch, &self->memory, &part->share, error);
}

static covey_status run(void *state, const task_call *call, covey_error *error)
{
    const distributed_rank *self = state;
    mlp_part *part = self->state;
    const whole_table *whole;
    TRY(training_data_borrow_whole(self->data, &whole, error));
    return gradient_share_run(&part->share, &whole->rows, call, error);
}

typedef struct {
    distributed_root *lead;
    coded_gradient *gradients;
    size_t steps_taken, step_count;
} mlp_steps;

static covey_status compute_on_all_ranks(void *context, const network *model,
                                         const network_batch *batch, float *gradient,
                                         covey_error *error)
{
    mlp_steps *steps = context;
    steps->lead->progress(steps->lead->user,
                          (double)steps->steps_taken++ / (double)steps->step_count);
    return coded_gradient_compute(steps->gradients, model, batch, gradient, error);
}

static covey_status fit(distributed_root *lead, const fit_request *request, fit_result *result,
                        covey_error *error)
{
    mlp_settings settings =
        mlp_settings_for(request->settings, request->posed, request->chosen_count);
    network_shape shape;
    TRY(network_shape_create(request->posed, &settings.hidden, settings.embed, &lead->memory,
                             &shape, error));
    buffer setup = {0};
    buffer_put(&setup, &settings, 1, sizeof settings);
    TRY(coordinator_set_up(&lead->job->root, &coded_mlp_method.stage, &setup, error));

    mlp_steps steps = {.lead = lead,
                       .step_count =
                           settings.epochs * divide_up(request->chosen_count, settings.batch)};
    TRY(coded_gradient_create(lead->series, lead->tolerance, &lead->memory, &steps.gradients,
                              error));
    TRY(mlp_train(request, &settings, &shape, &(batch_source){compute_on_all_ranks, &steps},
                  &lead->memory, result, error));
    gradient_tally tally = coded_gradient_count(steps.gradients);
    lead->job->decoded_blocks += tally.decoded_parts;
    lead->job->recomputed_blocks += tally.recomputed_parts;
    return COVEY_OK;
}

const distributed_method coded_mlp_method = {
    .stage = {"coded gradients", join, run, distributed_rank_release}, .fit = fit};
