/* linear:span=all. The root runs L-BFGS on coded sums over the rows. */
#include "ensembles/dense/linear.h"
#include "src/train/distributed/method.h"

#include <math.h>

typedef struct {
    training_data *data;
    design_layout layout;
} linear_part;

/* The input is the coefficients, if there are any. */
static covey_status sum_rows(void *user, const sum_piece *piece, void *sums, covey_error *error)
{
    linear_part *part = user;
    if (!*piece->kept) {
        const whole_table *whole;
        design_matrix *design;
        TRY(training_data_borrow_whole(part->data, &whole, error));
        TRY(design_create(linear_source(&part->layout, part->data->design.posed.goal, &whole->rows,
                                        whole->training + piece->items.first, piece->items.count),
                          piece->is_own ? DESIGN_CACHE_BYTES / piece->siblings : 0, piece->memory,
                          &design, error));
        *piece->kept = design;
    }
    design_sum(*piece->kept, piece->input.left > 0 ? (const void *)piece->input.next : NULL, sums);
    return COVEY_OK;
}

static covey_status join(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    distributed_rank *self = state;
    linear_part *part = ARENA_ARRAY(&self->memory, linear_part, 1);
    if (!part)
        return NO_MEMORY(error);
    part->data = self->data;
    TRY(design_layout_create(&self->data->design.posed.features, &self->memory, &part->layout,
                             error));
    sum_shape shape;
    cursor_copy(&setup, &shape, sizeof shape);
    return sum_share_create(self->context, shape, sum_rows, part, &self->sums, error);
}

typedef struct {
    distributed_root *lead;
    coded_sum sums;
    size_t rows, passes, iteration_limit;
} linear_passes;

static covey_status sum_on_all_ranks(void *context, const double *coefficients, double *sums,
                                     covey_error *error)
{
    linear_passes *self = context;
    self->lead->progress(self->lead->user,
                         fmin((double)self->passes++ / (double)self->iteration_limit, 1));
    buffer input = {0};
    if (coefficients)
        buffer_put(&input, coefficients, self->sums.shape.length - 1, sizeof *coefficients);
    return coded_sum_compute(&self->sums, &input, self->rows, sums, error);
}

static covey_status fit(distributed_root *lead, const fit_request *request, fit_result *result,
                        covey_error *error)
{
    const linear_settings *settings = request->settings;
    design_layout layout;
    TRY(design_layout_create(&request->posed->features, &lead->memory, &layout, error));
    sum_shape shape = {lead->tolerance, design_sum_count(&layout, request->posed->goal),
                       COVEY_FLOAT64};
    buffer setup = {0};
    buffer_put(&setup, &shape, 1, sizeof shape);
    TRY(coordinator_set_up(&lead->job->root, &coded_linear_method.stage, &setup, error));

    linear_passes passes = {.lead = lead,
                            .sums = {.series = lead->series, .shape = shape},
                            .rows = request->chosen_count,
                            .iteration_limit = settings->iterations};
    TRY(linear_train(request, &layout, (row_summer){sum_on_all_ranks, &passes}, &lead->memory,
                     result, error));
    distributed_count_parts(lead, &passes.sums);
    return COVEY_OK;
}

const distributed_method coded_linear_method = {
    .stage = {"coded design", join, distributed_rank_sum, distributed_rank_release}, .fit = fit};
