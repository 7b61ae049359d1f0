#include "ensembles/inference.h"

#include "ensembles/calibration.h"
#include "src/base/blas_room.h"
#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <math.h>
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

const column **inference_columns(const covey_model *model, size_t extra, arena *memory)
{
    size_t count = inference_feature_count(model);
    const column **wanted = ARENA_ARRAY(memory, const column *, count + extra);
    for (size_t i = 0; wanted && i < count; i++)
        wanted[i] = &model->levels[0].features.columns[i];
    return wanted;
}

size_t inference_width(const covey_model *model)
{
    return objective_prediction_width(model->levels[0].goal);
}

size_t inference_sum_width(const covey_model *model)
{
    return model->levels[0].goal.width;
}

/* The levels up to the last that has a chosen member with weight. */
static size_t levels_to_run(const covey_model *model, const bool *chosen)
{
    size_t count = 0;
    for (size_t i = 0; i < model->member_count; i++)
        if (model->members[i].weight > 0 && (!chosen || chosen[i]))
            count = model->members[i].level + 1;
    return count;
}

bool inference_feeds_on(const covey_model *model, size_t member)
{
    return model->members[member].level + 1 < levels_to_run(model, NULL);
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
    if (level == 0)
        return frame_from_values(features, rows->cells, rows->rows, rows->width, memory, seen,
                                 error);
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
    size_t count = rows * inference_sum_width(model);
    for (size_t i = 0; i < count; i++) {
        double output = outputs[i] < format.largest ? outputs[i] : format.largest;
        output = output > -format.largest ? output : -format.largest;
        sums[i] += (int64_t)(output * scale);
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

/* One call's way through the levels. */
typedef struct {
    const covey_model *model;
    const bool *chosen;
    task_control *control;
    arena memory;
    const chunk *rows;
    const double *fed; /* to the current level */
    double *feeding;   /* for the next; NULL when none is run */
    float *outputs;    /* of one fold of one member */
    int64_t *sums;
} inference_pass;

static covey_status run_member(inference_pass *pass, size_t index, const frame *seen,
                               covey_error *error)
{
    const model_member *member = &pass->model->members[index];
    bool is_summed = member->weight > 0 && (!pass->chosen || pass->chosen[index]);
    for (size_t fold = 0; (is_summed || pass->feeding) && fold < member->fold_count; fold++) {
        TRY(control_step(pass->control, error));
        TRY(member->kind->predict(member->loaded[fold], seen, pass->outputs, error));
        if (is_summed)
            inference_add_fold(pass->model, index, pass->outputs, pass->rows->rows, pass->sums);
        if (pass->feeding)
            inference_feed_fold(pass->model, index, pass->outputs, pass->rows->rows, pass->feeding);
    }
    return COVEY_OK;
}

static covey_status run_level(inference_pass *pass, size_t level, bool is_last, covey_error *error)
{
    const covey_model *model = pass->model;
    pass->fed = pass->feeding;
    pass->feeding =
        is_last
            ? NULL
            : ARENA_ARRAY(&pass->memory, double,
                          size_product(pass->rows->rows, inference_fed_width(model, level + 1)));
    if (pass->memory.failed)
        return NO_MEMORY(error);
    frame seen;
    TRY(inference_frame(model, level, pass->rows, pass->fed, &pass->memory, &seen, error));
    for (size_t i = 0; i < model->member_count; i++)
        if (model->members[i].level == level)
            TRY(run_member(pass, i, &seen, error));
    return COVEY_OK;
}

static covey_status run_levels(inference_pass *pass, covey_error *error)
{
    size_t level_count = levels_to_run(pass->model, pass->chosen);
    size_t output_count = size_product(pass->rows->rows, inference_sum_width(pass->model));
    pass->outputs = ARENA_ARRAY(&pass->memory, float, output_count);
    for (size_t level = 0; level < level_count; level++)
        TRY(run_level(pass, level, level + 1 == level_count, error));
    return COVEY_OK;
}

covey_status inference_accumulate(const covey_model *model, const bool *chosen, const chunk *rows,
                                  task_control *control, int64_t *sums, covey_error *error)
{
    inference_pass pass = {
        .model = model, .chosen = chosen, .control = control, .rows = rows, .sums = sums};
    TRY(blas_make_room(0, error));
    blas_enter_serial();
    covey_status status = run_levels(&pass, error);
    blas_leave_serial();
    arena_release(&pass.memory);
    return status;
}

void inference_finish(const covey_model *model, const int64_t *sums, size_t rows,
                      double *predictions)
{
    const target_encoding *target = &model->target;
    objective goal = model->levels[0].goal;
    double unit = fixed_point_for(model).unit;
    for (size_t row = 0; row < rows; row++) {
        double *predicted = predictions + row * inference_width(model);
        double *outputs = goal.task == TASK_BINARY ? predicted + 1 : predicted;
        for (size_t k = 0; k < goal.width; k++)
            outputs[k] = (double)sums[row * goal.width + k] / unit;
        if (goal.task == TASK_REGRESSION)
            predicted[0] = target->mean + predicted[0] * target->deviation;
        else
            calibration_finish(goal, model->temperature, predicted);
    }
}

covey_status inference_predict(const covey_model *model, const chunk *rows, task_control *control,
                               double *predictions, covey_error *error)
{
    arena scratch = {0};
    int64_t *sums =
        ARENA_ARRAY(&scratch, int64_t, size_product(rows->rows, inference_sum_width(model)));
    covey_status status =
        sums ? inference_accumulate(model, NULL, rows, control, sums, error) : NO_MEMORY(error);
    if (status == COVEY_OK)
        inference_finish(model, sums, rows->rows, predictions);
    arena_release(&scratch);
    return status;
}

size_t inference_best_class(const covey_model *model, const double *predictions)
{
    size_t best = 0;
    for (size_t k = 1; k < model->target.class_count; k++)
        best = predictions[k] > predictions[best] ? k : best;
    return best;
}
