/* linear:span=all. The ranks keep the design matrix and its transpose as coded operators, and the
 * root runs L-BFGS on their products. */
#include "coding/operator/operator.h"
#include "ensembles/dense/linear.h"
#include "src/train/distributed/method.h"

/* These number the operators' tasks too. */
enum { FORWARD, TRANSPOSED, OPERATOR_COUNT };

typedef struct {
    training_data *data;
    design_layout layout;
    operator_share *shares[OPERATOR_COUNT];
} linear_part;

static covey_status read_design(void *user, size_t row, size_t column, matrix to,
                                covey_error *error)
{
    linear_part *part = user;
    const whole_table *whole;
    TRY(training_data_borrow_whole(part->data, &whole, error));
    design_columns wanted = {.first = column,
                             .count = to.columns,
                             .row_step = to.transposed ? 1 : to.stride,
                             .column_step = to.transposed ? to.stride : 1};
    design_write_columns(&part->layout, &whole->rows.rows, whole->training + row, to.rows, wanted,
                         to.data);
    return COVEY_OK;
}

static covey_status join(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    distributed_rank *self = state;
    linear_part *part = self->state = ARENA_ARRAY(&self->memory, linear_part, 1);
    if (!part)
        return NO_MEMORY(error);
    part->data = self->data;
    TRY(design_layout_create(&self->data->design.posed.features, &self->memory, &part->layout,
                             error));
    operator_shape shapes[OPERATOR_COUNT];
    cursor_copy(&setup, shapes, sizeof shapes);
    operator_source source = {read_design, part, self->data->source};
    for (size_t i = 0; i < OPERATOR_COUNT; i++)
        TRY(operator_share_of(self->context, &shapes[i], source, &part->shares[i], error));
    return COVEY_OK;
}

static covey_status run(void *state, const task_call *call, covey_error *error)
{
    const linear_part *part = ((distributed_rank *)state)->state;
    return operator_share_run(part->shares[call->task], call, error);
}

static void release(void *state)
{
    const linear_part *part = ((distributed_rank *)state)->state;
    for (size_t i = 0; part && i < OPERATOR_COUNT; i++)
        operator_share_free(part->shares[i]);
    distributed_rank_release(state);
}

typedef struct {
    distributed_root *lead;
    size_t rows, columns;
    resident_operator *operators[OPERATOR_COUNT];
    size_t iterations_done, iteration_limit;
} coded_design;

static matrix dense(const double *values, size_t rows, size_t width)
{
    return matrix_packed((double *)values, rows, width, COVEY_FLOAT64);
}

static covey_status apply(void *context, const double *coefficients, size_t width, double *scores,
                          covey_error *error)
{
    coded_design *design = context;
    design->lead->progress(design->lead->user,
                           (double)design->iterations_done++ / (double)design->iteration_limit);
    return operator_apply(design->operators[FORWARD], dense(coefficients, design->columns, width),
                          dense(scores, design->rows, width), error);
}

static covey_status apply_transposed(void *context, const double *residuals, size_t width,
                                     double *sums, covey_error *error)
{
    coded_design *design = context;
    return operator_apply(design->operators[TRANSPOSED], dense(residuals, design->rows, width),
                          dense(sums, design->columns, width), error);
}

static covey_status encode_design(coded_design *design, covey_error *error)
{
    distributed_root *lead = design->lead;
    operator_shape shapes[OPERATOR_COUNT];
    buffer setup = {0};
    for (size_t i = 0; i < OPERATOR_COUNT; i++)
        shapes[i] = (operator_shape){.rows = design->rows,
                                     .columns = design->columns,
                                     .precision = COVEY_FLOAT64,
                                     .transposed = i == TRANSPOSED,
                                     .tolerance = lead->tolerance};
    buffer_put(&setup, shapes, 1, sizeof shapes);
    TRY(coordinator_set_up(&lead->job->root, &coded_linear_method.stage, &setup, error));
    for (size_t i = 0; i < OPERATOR_COUNT; i++)
        TRY(operator_create(lead->series, &shapes[i], i, &design->operators[i], error));
    return COVEY_OK;
}

static void retire(resident_operator *used, job_lead *job)
{
    if (!used)
        return;
    operator_tally tally = operator_count(used);
    job->decoded_blocks += tally.decoded_blocks;
    job->recomputed_blocks += tally.recomputed_blocks;
    operator_free(used);
}

static covey_status fit(distributed_root *lead, const fit_request *request, fit_result *result,
                        covey_error *error)
{
    const linear_settings *settings = request->settings;
    design_layout layout;
    TRY(design_layout_create(&request->posed->features, &lead->memory, &layout, error));
    coded_design design = {.lead = lead,
                           .rows = request->chosen_count,
                           .columns = layout.column_count,
                           .iteration_limit = settings->iterations};
    linear_operator products = {design.rows, design.columns, apply, apply_transposed, &design};

    covey_status status = encode_design(&design, error);
    if (status == COVEY_OK)
        status = linear_train(request, &layout, products, &lead->memory, result, error);
    for (size_t i = 0; i < OPERATOR_COUNT; i++)
        retire(design.operators[i], lead->job);
    return status;
}

const distributed_method coded_linear_method = {.stage = {"coded design", join, run, release},
                                                .fit = fit};
