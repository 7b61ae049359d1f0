/* mlp:span=all. The root draws the batches and keeps the optimiser, just as one rank would. */
#include "ensembles/dense/epochs.h"
#include "src/base/sizes.h"
#include "src/train/distributed/coded_gradient.h"
#include "src/train/distributed/method.h"

typedef struct {
    training_data *data;
    network_shape shape;
} mlp_part;

static covey_status sum_rows(void *user, const sum_piece *piece, void *gradient, covey_error *error)
{
    mlp_part *part = user;
    const whole_table *whole;
    TRY(training_data_borrow_whole(part->data, &whole, error));
    return gradient_sum_piece(&part->shape, &whole->rows, piece, gradient, error);
}

static covey_status join(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    distributed_rank *self = state;
    size_t tolerance = cursor_u64(&setup);
    mlp_settings settings;
    cursor_copy(&setup, &settings, sizeof settings);
    mlp_part *part = ARENA_ARRAY(&self->memory, mlp_part, 1);
    if (!part)
        return NO_MEMORY(error);
    TRY(network_shape_create(&self->data->design.posed, &settings.hidden, settings.embed,
                             &self->memory, &part->shape, error));
    part->data = self->data;
    return sum_share_create(self->context, gradient_shape(&part->shape, tolerance), sum_rows, part,
                            &self->sums, error);
}

typedef struct {
    distributed_root *lead;
    coded_sum sums;
    size_t steps_taken, step_count;
} mlp_steps;

static covey_status compute_on_all_ranks(void *context, const network *model,
                                         const network_batch *batch, float *gradient,
                                         covey_error *error)
{
    mlp_steps *steps = context;
    steps->lead->progress(steps->lead->user,
                          (double)steps->steps_taken++ / (double)steps->step_count);
    return coded_gradient_compute(&steps->sums, model, batch, gradient, error);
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
    buffer_put_u64(&setup, lead->tolerance);
    buffer_put(&setup, &settings, 1, sizeof settings);
    TRY(coordinator_set_up(&lead->job->root, &coded_mlp_method.stage, &setup, error));

    mlp_steps steps = {
        .lead = lead,
        .sums = {.series = lead->series, .shape = gradient_shape(&shape, lead->tolerance)},
        .step_count = settings.epochs * divide_up(request->chosen_count, settings.batch)};
    TRY(mlp_train(request, &settings, &shape, &(batch_source){compute_on_all_ranks, &steps},
                  &lead->memory, result, error));
    distributed_count_parts(lead, &steps.sums);
    return COVEY_OK;
}

const distributed_method coded_mlp_method = {
    .stage = {"coded gradients", join, distributed_rank_sum, distributed_rank_release}, .fit = fit};
