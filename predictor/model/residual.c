#include "predictor/model/residual.h"

#include "src/base/sizes.h"
#include "src/table/binning.h"

/* Few bins make the trees quick to fit, and so few rows would not bear more. */
enum { BINNING_ROWS = RESIDUAL_FEWEST_ROWS };

static const char BOOSTER[] = "gbt:trees=50,rate=0.08,leaves=6,min_leaf=5,l2=5,columns=0.5";

static covey_status describe_inputs(const regression_rows *rows, arena *memory, problem *posed,
                                    covey_error *error)
{
    column *columns = ARENA_ARRAY(memory, column, rows->width);
    if (!columns)
        return NO_MEMORY(error);
    size_t step = rows->count / BINNING_ROWS;
    for (size_t i = 0; i < rows->width; i++) {
        column_sample sample = {rows->inputs + i, divide_up(rows->count, step), step * rows->width,
                                NAN, NAN};
        TRY(column_fit_bins(&columns[i], &sample, memory, error));
    }
    *posed = (problem){{columns, rows->width}, objective_for(0)};
    return COVEY_OK;
}

covey_status residual_frame(const regression_rows *rows, const ridge *trend, float *left,
                            arena *memory, problem *posed, labelled_frame *binned,
                            covey_error *error)
{
    for (size_t r = 0; r < rows->count; r++)
        left[r] = (float)(rows->targets[r] - ridge_predict(trend, rows->inputs + r * rows->width));
    TRY(describe_inputs(rows, memory, posed, error));
    return small_frame(&posed->features, rows->inputs, left, rows->count, memory, binned, error);
}

covey_status residual_fit(const regression_rows *rows, arena *memory, residual *fitted,
                          double *misses, covey_error *error)
{
    TRY(ridge_fit(rows, &fitted->trend, misses, error));
    if (rows->count < RESIDUAL_FEWEST_ROWS)
        return COVEY_OK;
    float *left = ARENA_ARRAY(memory, float, rows->count);
    if (!left)
        return NO_MEMORY(error);
    labelled_frame binned;
    TRY(residual_frame(rows, &fitted->trend, left, memory, &fitted->posed, &binned, error));
    return small_fit(BOOSTER, &fitted->posed, &binned, rows->count, memory, &fitted->trees, error);
}

/* Without memory, the trend has to do. */
double residual_predict(const residual *fitted, const double *inputs)
{
    const schema *columns = &fitted->posed.features;
    arena memory = {0};
    frame row;
    float correction;
    if (!fitted->trees ||
        frame_from_values(columns, inputs, 1, columns->count, &memory, &row, NULL) != COVEY_OK ||
        tree_model_predict(fitted->trees, &row, &correction, NULL) != COVEY_OK)
        correction = 0;
    arena_release(&memory);
    return ridge_predict(&fitted->trend, inputs) + correction;
}
