#include "ensembles/dense/linear.h"

#include "ensembles/onnx/dense.h"
#include "src/base/sizes.h"
#include "src/table/chunk.h"

#include <math.h>

enum { LINEAR_FORMAT = 1, PREDICTED_ROWS = 4096 };

/* With bounded inputs, this keeps every score within the range of a float. */
static const double COEFFICIENT_LIMIT = 1e20;

static const linear_settings defaults = {.penalty = 1, .tolerance = 1e-5, .iterations = 200};

/* Rounding changes the path of L-BFGS, so runs on different ranks agree only near the optimum. */
static const linear_settings distributed_defaults = {
    .penalty = 1, .tolerance = 1e-8, .iterations = 2000};

static const setting settings[] = {
    {"penalty", SETTING_REAL, offsetof(linear_settings, penalty), 1e-9, 1e9, NULL},
    {"tolerance", SETTING_REAL, offsetof(linear_settings, tolerance), 0, 1, NULL},
    {"iterations", SETTING_WHOLE, offsetof(linear_settings, iterations), 1, 100000, NULL},
    {"solver", SETTING_WORD, offsetof(linear_settings, solver),
     .words = (const char *const[]){"lbfgs", "cholesky", NULL}},
};

/* About the variance that one column gives the scores, summed over the outputs. */
static double score_variance(objective goal, const design_layout *layout,
                             const lbfgs_solution *solution, size_t index)
{
    double mean = solution->column_means[index], squares = 0;
    for (size_t i = index * goal.width; i < (index + 1) * goal.width; i++)
        squares += solution->coefficients[i] * solution->coefficients[i];
    return squares * (index < layout->encoder.number_count ? 1 : fmax(mean * (1 - mean), 0));
}

static void find_importance(objective goal, const design_layout *layout,
                            const lbfgs_solution *solution, double *importance)
{
    const row_encoder *encoder = &layout->encoder;
    for (size_t i = 0; i < encoder->value_count; i++)
        importance[encoder->value_features[i]] += score_variance(goal, layout, solution, i);
    for (size_t c = 0; c < encoder->category_count; c++)
        for (size_t slot = 0; slot < encoder->categories[c].slot_count; slot++)
            importance[encoder->categories[c].feature] +=
                score_variance(goal, layout, solution, layout->first_columns[c] + slot);
    for (size_t f = 0; f < encoder->feature_count; f++)
        importance[f] = sqrt(importance[f]);
}

covey_status linear_store(objective goal, const design_layout *layout,
                          const lbfgs_solution *solution, fit_result *result, covey_error *error)
{
    result->rounds = solution->iterations;
    find_importance(goal, layout, solution, result->importance);
    buffer_put_u32(result->fitted, LINEAR_FORMAT);
    buffer_put_u32(result->fitted, (uint32_t)layout->column_count);
    buffer_put(result->fitted, solution->coefficients, layout->column_count * goal.width,
               sizeof(double));
    return buffer_status(result->fitted, error);
}

covey_status linear_train(const fit_request *request, const design_layout *layout, row_summer rows,
                          arena *memory, fit_result *result, covey_error *error)
{
    lbfgs_problem posed = {request->posed->goal, layout, rows, request->settings, request->control};
    lbfgs_solution solution;
    TRY(lbfgs_solve(&posed, memory, &solution, error));
    return linear_store(posed.goal, layout, &solution, result, error);
}

static covey_status sum_here(void *design, const double *coefficients, double *sums,
                             covey_error *error)
{
    (void)error;
    design_sum(design, coefficients, sums);
    return COVEY_OK;
}

static covey_status fit_within(const fit_request *request, arena *memory, fit_result *result,
                               covey_error *error)
{
    design_layout layout;
    design_matrix *design;
    TRY(design_layout_create(&request->posed->features, memory, &layout, error));
    TRY(design_create(linear_source(&layout, request->posed->goal, &request->shard, request->chosen,
                                    request->chosen_count),
                      DESIGN_CACHE_BYTES, memory, &design, error));
    return linear_train(request, &layout, (row_summer){sum_here, design}, memory, result, error);
}

static covey_status fit(const fit_request *request, fit_result *result, covey_error *error)
{
    arena memory = {0};
    covey_status status = fit_within(request, &memory, result, error);
    arena_release(&memory);
    return status;
}

static covey_status load(const problem *posed, cursor fitted, arena *memory, const void **model)
{
    linear_model *loaded = ARENA_ARRAY(memory, linear_model, 1);
    if (!loaded)
        return COVEY_NO_MEMORY;
    loaded->goal = posed->goal;
    TRY(design_layout_create(&posed->features, memory, &loaded->layout, NULL));
    if (cursor_u32(&fitted) != LINEAR_FORMAT || cursor_u32(&fitted) != loaded->layout.column_count)
        return COVEY_BAD_INPUT;
    size_t count = loaded->layout.column_count * posed->goal.width;
    loaded->coefficients = cursor_take(&fitted, count, sizeof(double));
    if (!cursor_finished(&fitted))
        return COVEY_BAD_INPUT;
    for (size_t i = 0; i < count; i++)
        if (!(fabs(loaded->coefficients[i]) <= COEFFICIENT_LIMIT))
            return COVEY_BAD_INPUT;
    *model = loaded;
    return COVEY_OK;
}

static covey_status predict_slice(const linear_model *model, const frame *rows, arena *memory,
                                  float *outputs, covey_error *error)
{
    size_t count = rows->rows * model->goal.width;
    double *scores = ARENA_ARRAY(memory, double, count);
    if (!scores)
        return NO_MEMORY(error);
    design_matrix *design;
    design_source source = {&model->layout, model->goal, rows, .count = rows->rows};
    TRY(design_create(source, 0, memory, &design, error));
    design_score(design, model->coefficients, scores);
    for (size_t i = 0; i < count; i++)
        outputs[i] = (float)scores[i];
    objective_link(model->goal, outputs, rows->rows, outputs);
    return COVEY_OK;
}

static covey_status predict(const void *loaded, const frame *rows, float *outputs,
                            covey_error *error)
{
    const linear_model *model = loaded;
    covey_status status = COVEY_OK;
    for (size_t first = 0; first < rows->rows && status == COVEY_OK; first += PREDICTED_ROWS) {
        arena memory = rows->work;
        frame slice = frame_slice(rows, first, size_min(rows->rows - first, PREDICTED_ROWS));
        status = predict_slice(model, &slice, &memory, outputs + first * model->goal.width, error);
        arena_release(&memory);
    }
    return status;
}

/* Seconds in one iteration for a row's cell if it is cached, the same if it is not, that cell's
 * product with one output, one output's loss, and one coefficient. */
static const double CACHED_SECONDS = 2e-9, ENCODED_SECONDS = 4e-9, PRODUCT_SECONDS = 1.5e-10,
                    LOSS_SECONDS = 2e-8, COEFFICIENT_SECONDS = 4e-8;

static fit_cost cost(const void *given, const fit_shape *sizes)
{
    const linear_settings *chosen = given;
    const schema *features = &sizes->posed->features;
    row_encoder encoder = encoder_sizes(features);
    double columns = (double)encoder.value_count + 1;
    for (size_t f = 0; f < features->count; f++)
        if (features->columns[f].kind == COLUMN_CATEGORY)
            columns += (double)encoder_slot_count(&features->columns[f]);

    double rows = (double)sizes->chosen_rows, width = (double)sizes->posed->goal.width;
    double cells = rows * (double)(encoder.value_count + encoder.category_count);
    double cached = fmin(cells, (double)DESIGN_CACHE_BYTES / sizeof(double));
    double round =
        cached * CACHED_SECONDS + (cells - cached) * ENCODED_SECONDS +
        width * (cells * PRODUCT_SECONDS + rows * LOSS_SECONDS + columns * COEFFICIENT_SECONDS);
    return (fit_cost){
        .rounds = chosen->iterations,
        .may_stop_early = true,
        .round_steps = 1,
        .round_seconds = round,
        .fixed_seconds = round + cached * ENCODED_SECONDS,
        .fitted_bytes = sizeof(double) * columns * width,
        .has_fixed_size = true,
        .peak_bytes = sizeof(double) *
                      (cached + (CHUNK_ROW_MULTIPLE + columns * (2 * LBFGS_HISTORY + 7)) * width),
    };
}

/* The constants are seconds: for a row, a cell, and a cell's product with one output. */
static member_cost prediction_cost(const void *given, const problem *posed, double fitted_bytes)
{
    (void)given, (void)fitted_bytes;
    double cells = (double)posed->features.count, outputs = (double)posed->goal.width;
    return (member_cost){.rest = 2e-8 + cells * (3e-9 + outputs * 5e-10)};
}

static void draw_linear(practice_draft *spec)
{
    if (practice_one_in(spec, 2))
        practice_real(spec, "penalty", 0.01, 100);
    if (practice_one_in(spec, 3))
        practice_whole(spec, "iterations", 20, 500);
}

static const char *distributed_method(const void *given)
{
    const linear_settings *chosen = given;
    return chosen->solver == SOLVER_CHOLESKY ? "exact ridge" : "coded design";
}

const learner_kind linear_kind = {
    .name = "linear",
    .version = 3,
    .settings = settings,
    .setting_count = COUNT_OF(settings),
    .defaults = &defaults,
    .settings_size = sizeof defaults,
    .fit = fit,
    .load = load,
    .predict = predict,
    .cost = cost,
    .prediction_cost = prediction_cost,
    .product_share = 0.3,
    .practice = {draw_linear},
    .onnx = onnx_linear,
    .distributed_defaults = &distributed_defaults,
    .distributed_method = distributed_method,
};
