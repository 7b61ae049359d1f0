#include "predictor/inference/cautious.h"

/* Timed runs are noisy, and larger trees or steps do worse on jobs that were left out. */
static const char ROUND[] = "gbt:trees=1,rate=0.08,leaves=3,min_leaf=15,l2=10";

/* The fit so far, for each row. */
typedef struct {
    labelled_frame rows;
    float *left, *weights, *steps;
} boosting;

/* With these weights as hessians, a least-squares tree on what is left is a Newton step. */
static void weigh_by_side(boosting *fit, double shortfall_weight)
{
    double mean = (1 + shortfall_weight) / 2;
    for (size_t r = 0; r < fit->rows.rows.rows; r++)
        fit->weights[r] = (float)((fit->left[r] > 0 ? shortfall_weight : 1) / mean);
}

static covey_status add_round(boosting *fit, arena *memory, cautious_model *fitted,
                              covey_error *error)
{
    size_t count = fit->rows.rows.rows;
    const tree_model **added = &fitted->rounds[fitted->round_count];
    TRY(small_fit(ROUND, &fitted->posed, &fit->rows, count, memory, added, error));
    TRY(tree_model_predict(*added, &fit->rows.rows, fit->steps, error));
    for (size_t r = 0; r < count; r++)
        fit->left[r] -= fit->steps[r];
    fitted->round_count++;
    return COVEY_OK;
}

covey_status cautious_fit(const regression_rows *rows, double shortfall_weight, arena *memory,
                          cautious_model *fitted, covey_error *error)
{
    *fitted = (cautious_model){0};
    if (rows->count < RESIDUAL_FEWEST_ROWS)
        return COVEY_OK;
    double *misses = ARENA_ARRAY(memory, double, rows->count);
    boosting fit = {.weights = ARENA_ARRAY(memory, float, rows->count),
                    .left = ARENA_ARRAY(memory, float, rows->count),
                    .steps = ARENA_ARRAY(memory, float, rows->count)};
    if (memory->failed)
        return NO_MEMORY(error);
    TRY(ridge_fit(rows, &fitted->trend, misses, error));
    TRY(residual_frame(rows, &fitted->trend, fit.left, memory, &fitted->posed, &fit.rows, error));
    fit.rows.weights = fit.weights;
    while (fitted->round_count < CAUTIOUS_ROUNDS) {
        weigh_by_side(&fit, shortfall_weight);
        TRY(add_round(&fit, memory, fitted, error));
    }
    return COVEY_OK;
}

covey_status cautious_predict(const cautious_model *fitted, const double *inputs, double *predicted,
                              covey_error *error)
{
    *predicted = ridge_predict(&fitted->trend, inputs);
    if (fitted->round_count == 0)
        return COVEY_OK;
    const schema *columns = &fitted->posed.features;
    arena memory = {0};
    frame row;
    covey_status status =
        frame_from_values(columns, inputs, 1, columns->count, &memory, &row, error);
    for (size_t i = 0; status == COVEY_OK && i < fitted->round_count; i++) {
        float step = 0;
        status = tree_model_predict(fitted->rounds[i], &row, &step, error);
        *predicted += step;
    }
    arena_release(&memory);
    return status;
}
