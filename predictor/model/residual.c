#include "predictor/model/residual.h"

#include "src/base/sizes.h"
#include "src/table/bin_fit.h"

/* Trees need this many rows. Bins are cut from about as many: few bins make the trees quick to fit,
 * and so few rows would not bear more. */
enum { FEWEST_ROWS = 24 };

covey_status residual_fit(const regression_rows *rows, const char *booster, objective goal,
                          arena *memory, residual *fitted, double *misses, covey_error *error)
{
    TRY(ridge_fit(rows, &fitted->trend, misses, error));
    if (rows->count < FEWEST_ROWS)
        return COVEY_OK;
    float *left = ARENA_ARRAY(memory, float, rows->count);
    column *columns = ARENA_ARRAY(memory, column, rows->width);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t r = 0; r < rows->count; r++)
        left[r] = (float)(rows->targets[r] -
                          ridge_predict(&fitted->trend, rows->inputs + r * rows->width));
    size_t step = rows->count / FEWEST_ROWS;
    for (size_t i = 0; i < rows->width; i++) {
        column_sample sample = {rows->inputs + i, divide_up(rows->count, step), step * rows->width,
                                NAN, NAN};
        TRY(column_fit_bins(&columns[i], &sample, memory, error));
    }
    fitted->posed = (problem){{columns, rows->width}, goal};
    labelled_frame binned;
    TRY(small_frame(&fitted->posed.features, rows->inputs, left, rows->count, memory, &binned,
                    error));
    return small_fit(booster, &fitted->posed, &binned, rows->count, memory, &fitted->trees, error);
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
