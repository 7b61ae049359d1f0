/* linear:span=all,solver=cholesky. The solve is collective, so it happens in the set-up, on the
 * ranks' main threads, and the root's reply holds the coefficients. */
#include "coding/scalapack/cholesky.h"
#include "ensembles/dense/linear.h"
#include "src/train/distributed/method.h"

#include <cblas.h>
#include <math.h>

typedef struct {
    design_layout layout;
    const labelled_frame *table;
    const uint32_t *own_rows;
} ridge_part;

static covey_status supply(void *user, size_t first, size_t count, double *design, double *targets,
                           covey_error *error)
{
    (void)error;
    const ridge_part *part = user;
    const uint32_t *rows = part->own_rows + first;
    size_t columns = part->layout.column_count;
    design_write_rows(&part->layout, &part->table->rows, rows, count, design);
    for (size_t r = 0; r < count; r++) {
        double scale = sqrt((double)part->table->weights[rows[r]]);
        cblas_dscal((int)columns, scale, design + r * columns, 1);
        targets[r] = scale * part->table->targets[rows[r]];
    }
    return COVEY_OK;
}

/* Each rank takes an equal run of the training rows. */
static covey_status pose(distributed_rank *self, double penalty, ridge_part *part,
                         ridge_problem *posed, covey_error *error)
{
    const whole_table *whole;
    TRY(training_data_borrow_whole(self->data, &whole, error));
    TRY(design_layout_create(&self->data->design.posed.features, &self->memory, &part->layout,
                             error));
    size_t columns = part->layout.column_count;
    double *penalties = ARENA_ARRAY(&self->memory, double, columns);
    if (!penalties)
        return NO_MEMORY(error);
    for (size_t c = 0; c + 1 < columns; c++) /* the intercept is free */
        penalties[c] = penalty;

    size_t rank = (size_t)self->context->rank, ranks = (size_t)self->context->size;
    size_t first = whole->training_count * rank / ranks;
    part->table = &whole->rows;
    part->own_rows = whole->training + first;
    *posed = (ridge_problem){.columns = columns,
                             .targets = 1,
                             .penalties = penalties,
                             .rows = whole->training_count * (rank + 1) / ranks - first,
                             .supply = supply,
                             .user = part};
    return COVEY_OK;
}

static covey_status join(void *state, cursor setup, buffer *reply, covey_error *error)
{
    distributed_rank *self = state;
    ridge_part part;
    ridge_problem posed;
    double *coefficients = NULL;
    covey_status status = pose(self, cursor_f64(&setup), &part, &posed, error);
    posed.threads = cursor_u64(&setup);
    if (status == COVEY_OK && self->context->rank == ROOT) {
        coefficients = buffer_extend(reply, posed.columns, sizeof *coefficients);
        status = buffer_status(reply, error);
    }
    return cholesky_solve_ridge(self->context, status == COVEY_OK ? &posed : NULL, coefficients,
                                error);
}

static covey_status solve(distributed_root *lead, double **coefficients, covey_error *error)
{
    coordinator *root = &lead->job->root;
    buffer setup = {0};
    buffer_put_f64(&setup, ((const linear_settings *)lead->spec->settings)->penalty);
    buffer_put_u64(&setup, root->threads_wanted);
    TRY(coordinator_set_up(root, &exact_ridge_method.stage, &setup, error));
    TRY(coordinator_await_ready(root, ROOT, error));
    *coefficients = BUFFER_ITEMS(&root->workers[ROOT].reply, double);
    return COVEY_OK;
}

/* The importances need them, and L-BFGS finds them on its way. */
static covey_status find_column_means(const fit_request *request, const design_layout *layout,
                                      arena *memory, double **means, covey_error *error)
{
    design_source source = linear_source(layout, request->posed->goal, &request->shard,
                                         request->chosen, request->chosen_count);
    *means = ARENA_ARRAY(memory, double, design_sum_count(layout, source.goal));
    design_matrix *design;
    TRY(design_create(source, 0, memory, &design, error));
    design_sum(design, NULL, *means);
    cblas_dscal((int)layout->column_count, 1 / (*means)[layout->column_count - 1], *means, 1);
    return COVEY_OK;
}

static covey_status fit(distributed_root *lead, const fit_request *request, fit_result *result,
                        covey_error *error)
{
    design_layout layout;
    lbfgs_solution solution = {.iterations = 1};
    TRY(design_layout_create(&request->posed->features, &lead->memory, &layout, error));
    TRY(solve(lead, &solution.coefficients, error));
    TRY(find_column_means(request, &layout, &lead->memory, &solution.column_means, error));
    return linear_store(request->posed->goal, &layout, &solution, result, error);
}

static covey_status check(const training_design *design, const member_spec *spec,
                          covey_error *error)
{
    if (!design->posed.goal.kind->is_least_squares)
        return BAD_INPUT(error,
                         "solver=cholesky is for regression, and \"%s\" holds classes. Drop the "
                         "solver, or pass --task regress if they are amounts.",
                         design->target.name);
    if (spec->span != SPAN_ALL)
        return BAD_INPUT(error, "solver=cholesky runs on all ranks together. Add span=all.");
    return COVEY_OK;
}

const distributed_method exact_ridge_method = {
    .stage = {"exact ridge", join, NULL, distributed_rank_release},
    .collective = true,
    .check = check,
    .fit = fit};
