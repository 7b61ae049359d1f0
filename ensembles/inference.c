#include "ensembles/inference.h"

#include "ensembles/calibration.h"
#include "src/base/blas_room.h"
#include "src/base/cpu.h"
#include "src/base/order.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Weights sum to 1 and outputs are clamped to `largest`, so no sum passes 2^62 by much. */
typedef struct {
    double unit, largest;
} fixed_point;

static fixed_point fixed_point_for(const covey_model *model)
{
    return model->target.class_count > 0 ? (fixed_point){0x1p62, 1} : (fixed_point){0x1p42, 0x1p20};
}

size_t inference_feature_count(const covey_model *model)
{
    return model->levels[0].features.count;
}

size_t inference_cell_count(const covey_model *model)
{
    return model->generated.columns.count;
}

size_t inference_width(const covey_model *model)
{
    return objective_prediction_width(model->levels[0].goal) + model->target.quantile_count;
}

size_t inference_sum_width(const covey_model *model)
{
    return model->levels[0].goal.width + model->target.quantile_count;
}

size_t inference_last_level(const covey_model *model)
{
    size_t level = 0;
    for (size_t i = 0; i < model->member_count; i++)
        level = model->members[i].weight > 0 ? model->members[i].level : level;
    return level;
}

bool inference_feeds_on(const covey_model *model, size_t member)
{
    return model->members[member].level < inference_last_level(model);
}

bool inference_needs(const covey_model *model, size_t member)
{
    return model->members[member].weight > 0 || inference_feeds_on(model, member);
}

size_t inference_fed_width(const covey_model *model, size_t level)
{
    return model->levels[level].features.count - inference_feature_count(model);
}

covey_status inference_frame(const covey_model *model, size_t level, const chunk *rows,
                             const double *fed, arena *memory, frame *seen, covey_error *error)
{
    const schema *features = &model->levels[level].features;
    if (level == 0) {
        TRY(frame_from_values(&model->generated.columns, rows->cells, rows->rows, rows->width,
                              memory, seen, error));
        seen->feature_count = features->count;
        return COVEY_OK;
    }
    size_t own = inference_feature_count(model), width = features->count;
    double *cells = ARENA_ARRAY(memory, double, size_product(rows->rows, width));
    if (!cells)
        return NO_MEMORY(error);
    for (size_t row = 0; row < rows->rows; row++) {
        memcpy(cells + row * width, rows->cells + row * rows->width, own * sizeof *cells);
        memcpy(cells + row * width + own, fed + row * (width - own), (width - own) * sizeof *cells);
    }
    return frame_from_values(features, cells, rows->rows, width, memory, seen, error);
}

static double fold_share(const model_member *member)
{
    return 1 / (double)member->fold_count;
}

void inference_add_fold(const covey_model *model, size_t member, const float *outputs, size_t rows,
                        int64_t *sums)
{
    const model_member *source = &model->members[member];
    fixed_point format = fixed_point_for(model);
    double scale = fold_share(source) * source->weight * format.unit;
    size_t count = rows * model->target.goal.width, step = 1 + model->target.quantile_count;
    for (size_t i = 0; i < count; i++) {
        double output = outputs[i] < format.largest ? outputs[i] : format.largest;
        output = output > -format.largest ? output : -format.largest;
        sums[i * step + source->output] += (int64_t)(output * scale);
    }
}

void inference_feed_fold(const covey_model *model, size_t member, const float *outputs, size_t rows,
                         double *fed)
{
    const model_member *source = &model->members[member];
    size_t width = inference_sum_width(model);
    size_t row_width = inference_fed_width(model, source->level + 1);
    for (size_t i = 0; i < member; i++)
        fed += model->members[i].level == source->level ? width : 0;
    double share = fold_share(source);
    for (size_t row = 0; row < rows; row++)
        for (size_t k = 0; k < width; k++)
            fed[row * row_width + k] += share * outputs[row * width + k];
}

/* A chunk on its way through the levels. */
typedef struct {
    const covey_model *model;
    const chunk *rows;
    task_control *control;
    arena *memory; /* work space; once it has failed, so does the pass */
    int64_t *sums;
    const frame *binned; /* what level 0 sees, if that is at hand; or NULL */
} inference_pass;

/* Adds a level's members to the sums, and to `feeding`, which is NULL on the last level. */
static covey_status run_level(const inference_pass *pass, size_t level, const double *fed,
                              double *feeding, covey_error *error)
{
    const covey_model *model = pass->model;
    size_t rows = pass->rows->rows;
    float *outputs =
        ARENA_ARRAY(pass->memory, float, size_product(rows, inference_sum_width(model)));
    if (pass->memory->failed)
        return NO_MEMORY(error);
    frame seen;
    if (level == 0 && pass->binned)
        seen = *pass->binned;
    else
        TRY(inference_frame(model, level, pass->rows, fed, pass->memory, &seen, error));
    seen.work = arena_within(pass->memory);
    for (size_t i = 0; i < model->member_count; i++) {
        const model_member *member = &model->members[i];
        if (member->level != level || (member->weight == 0 && !feeding))
            continue;
        for (size_t fold = 0; fold < member->fold_count; fold++) {
            TRY(control_step(pass->control, error));
            TRY(fold_predict(member->loaded[fold], &seen, outputs, error));
            if (member->weight > 0)
                inference_add_fold(model, i, outputs, rows, pass->sums);
            if (feeding)
                inference_feed_fold(model, i, outputs, rows, feeding);
        }
    }
    return COVEY_OK;
}

static covey_status run_levels(const inference_pass *pass, covey_error *error)
{
    const double *fed = NULL;
    size_t last = inference_last_level(pass->model);
    for (size_t level = 0; level < last; level++) {
        size_t cells = size_product(pass->rows->rows, inference_fed_width(pass->model, level + 1));
        double *feeding = ARENA_ARRAY(pass->memory, double, cells);
        TRY(run_level(pass, level, fed, feeding, error));
        fed = feeding;
    }
    return run_level(pass, last, fed, NULL, error);
}

/* Sorting quantiles that cross never makes them worse (Chernozhukov et al., 2010). */
static void finish_values(const covey_model *model, double *values)
{
    const target_encoding *target = &model->target;
    for (size_t k = 0; k <= target->quantile_count; k++) {
        values[k] =
            target->mean + (values[k] + (k > 0 ? model->offsets[k - 1] : 0)) * target->deviation;
        values[k] = target->is_never_negative && !(values[k] > 0) ? 0 : values[k];
    }
    if (target->quantile_count > 1)
        qsort(values + 1, target->quantile_count, sizeof *values, doubles_ascending);
}

/* Members have no say on a class that they lack. So such a class gets the mean of those that have
 * it, and the classes that all have share what is left. */
static void cover_classes(const covey_model *model, double *probabilities)
{
    double late = 0, early = 0;
    for (size_t k = 0; k < model->target.class_count; k++) {
        probabilities[k] /= model->coverage[k];
        *(model->coverage[k] == 1 ? &early : &late) += probabilities[k];
    }
    double scale = fmax(1 - late, 0) / fmax(early, SMALLEST_PROBABILITY);
    for (size_t k = 0; k < model->target.class_count; k++)
        probabilities[k] *= model->coverage[k] == 1 ? scale : 1;
}

void inference_finish_row(const covey_model *model, double *predicted)
{
    if (model->coverage)
        cover_classes(model, predicted);
    if (model->target.class_count == 0)
        finish_values(model, predicted);
    else
        calibration_finish(model->levels[0].goal, model->temperature, predicted);
}

void inference_finish(const covey_model *model, const int64_t *sums, size_t rows,
                      double *predictions)
{
    size_t width = inference_sum_width(model);
    double unit = fixed_point_for(model).unit;
    for (size_t row = 0; row < rows; row++) {
        double *predicted = predictions + row * inference_width(model);
        double *outputs = predicted + inference_width(model) - width;
        for (size_t k = 0; k < width; k++)
            outputs[k] = (double)sums[row * width + k] / unit;
        inference_finish_row(model, predicted);
    }
}

static covey_status predict(const covey_model *model, const chunk *rows, const frame *binned,
                            arena_reserve *reserve, task_control *control, double *predictions,
                            covey_error *error)
{
    TRY(blas_make_room(0, error));
    arena scratch = {.reserve = reserve};
    int64_t *sums =
        ARENA_ARRAY(&scratch, int64_t, size_product(rows->rows, inference_sum_width(model)));
    inference_pass pass = {model, rows, control, &scratch, sums, binned};
    blas_enter_serial();
    covey_status status = run_levels(&pass, error);
    blas_leave_serial();
    if (status == COVEY_OK)
        inference_finish(model, sums, rows->rows, predictions);
    arena_release(&scratch);
    return status;
}

covey_status inference_predict(const covey_model *model, const chunk *rows, task_control *control,
                               double *predictions, covey_error *error)
{
    return predict(model, rows, NULL, NULL, control, predictions, error);
}

covey_status inference_predict_within(const covey_model *model, const chunk *rows,
                                      arena_reserve *reserve, double *predictions,
                                      covey_error *error)
{
    return predict(model, rows, NULL, reserve, NULL, predictions, error);
}

covey_status inference_predict_binned(const covey_model *model, const frame *rows,
                                      task_control *control, double *predictions,
                                      covey_error *error)
{
    chunk cells = {.rows = rows->rows, .width = rows->width, .cells = rows->values};
    return predict(model, &cells, rows, NULL, control, predictions, error);
}

size_t inference_best_class(const covey_model *model, const double *predictions)
{
    return metrics_decide(predictions, model->factors, model->target.class_count);
}
