#include "ensembles/inference.h"

#include "ensembles/calibration.h"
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

/* One call's way through the levels. */
typedef struct {
    const covey_model *model;
    const bool *chosen;
    task_control *control;
    arena memory;
    chunk inputs;   /* of the current level */
    float *outputs; /* of one fold of one member */
    int64_t *sums;
} inference_pass;

static bool is_wanted(const inference_pass *pass, size_t index)
{
    return pass->model->members[index].weight > 0 && (!pass->chosen || pass->chosen[index]);
}

static void add_outputs(inference_pass *pass, double share)
{
    fixed_point format = fixed_point_for(pass->model);
    double scale = share * format.unit;
    for (size_t i = 0; i < pass->inputs.rows * inference_sum_width(pass->model); i++) {
        double output = pass->outputs[i] < format.largest ? pass->outputs[i] : format.largest;
        output = output > -format.largest ? output : -format.largest;
        pass->sums[i] += (int64_t)(output * scale);
    }
}

/* Where a member's mean outputs go among the inputs of the next level. */
typedef struct {
    double *cells; /* NULL when no later level is run */
    size_t row_width;
} feed;

static void feed_outputs(const inference_pass *pass, feed next, double share)
{
    size_t width = inference_sum_width(pass->model);
    for (size_t row = 0; row < pass->inputs.rows; row++)
        for (size_t k = 0; k < width; k++)
            next.cells[row * next.row_width + k] += share * pass->outputs[row * width + k];
}

static covey_status run_member(inference_pass *pass, size_t index, const frame *rows, feed next,
                               covey_error *error)
{
    const model_member *member = &pass->model->members[index];
    double share = 1 / (double)member->fold_count;
    for (size_t fold = 0; fold < member->fold_count; fold++) {
        TRY(control_step(pass->control, error));
        TRY(member->kind->predict(member->loaded[fold], rows, pass->outputs, error));
        if (is_wanted(pass, index))
            add_outputs(pass, share * member->weight);
        if (next.cells)
            feed_outputs(pass, next, share);
    }
    return COVEY_OK;
}

/* The inputs of `level`, with the model's features filled in. */
static feed begin_feed(inference_pass *pass, size_t level)
{
    const chunk *inputs = &pass->inputs;
    size_t width = pass->model->levels[level].features.count;
    double *cells = ARENA_ARRAY(&pass->memory, double, size_product(inputs->rows, width));
    for (size_t row = 0; cells && row < inputs->rows; row++)
        memcpy(cells + row * width, inputs->cells + row * inputs->width,
               inference_feature_count(pass->model) * sizeof *cells);
    return (feed){cells, width};
}

static covey_status run_level(inference_pass *pass, size_t level, bool is_last, covey_error *error)
{
    const covey_model *model = pass->model;
    feed next = is_last ? (feed){0} : begin_feed(pass, level + 1);
    if (pass->memory.failed)
        return NO_MEMORY(error);
    frame rows;
    TRY(frame_from_values(&model->levels[level].features, pass->inputs.cells, pass->inputs.rows,
                          pass->inputs.width, &pass->memory, &rows, error));
    size_t position = inference_feature_count(model);
    for (size_t i = 0; i < model->member_count; i++) {
        if (model->members[i].level != level || (is_last && !is_wanted(pass, i)))
            continue;
        feed place = {is_last ? NULL : next.cells + position, next.row_width};
        TRY(run_member(pass, i, &rows, place, error));
        position += inference_sum_width(model);
    }
    pass->inputs.cells = next.cells;
    pass->inputs.width = next.row_width;
    return COVEY_OK;
}

static covey_status run_levels(inference_pass *pass, covey_error *error)
{
    size_t level_count = 0;
    for (size_t i = 0; i < pass->model->member_count; i++)
        if (is_wanted(pass, i))
            level_count = pass->model->members[i].level + 1;
    size_t output_count = size_product(pass->inputs.rows, inference_sum_width(pass->model));
    pass->outputs = ARENA_ARRAY(&pass->memory, float, output_count);
    for (size_t level = 0; level < level_count; level++)
        TRY(run_level(pass, level, level + 1 == level_count, error));
    return COVEY_OK;
}

covey_status inference_accumulate(const covey_model *model, const bool *chosen, const chunk *rows,
                                  task_control *control, int64_t *sums, covey_error *error)
{
    inference_pass pass = {
        .model = model, .chosen = chosen, .control = control, .inputs = *rows, .sums = sums};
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
