#include "ensembles/combiner.h"

#include "ensembles/calibration.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

/* More rows than these would cost time and memory, and hardly change the result. */
enum { SELECTION_ROWS = 1 << 17, CALIBRATION_CELLS = 1 << 22 };

typedef struct {
    uint32_t *rows;
    size_t count;
} row_sample;

/* About `wanted` of the usable rows, by hash so that no period in the data can bias them. */
static row_sample sample_rows(const held_out_predictions *held_out, size_t wanted, arena *memory)
{
    row_sample sample = {ARENA_ARRAY(memory, uint32_t, held_out->rows), 0};
    size_t usable = 0;
    for (size_t row = 0; row < held_out->rows; row++)
        usable += held_out->weights[row] > 0;
    for (uint32_t row = 0; sample.rows && row < held_out->rows; row++)
        if (held_out->weights[row] > 0 &&
            random_fraction(random_derive(0, row)) * (double)usable < (double)wanted)
            sample.rows[sample.count++] = row;
    return sample;
}

/* The ensemble's value of a row, or its probability of every class. */
static void blend_row(const held_out_predictions *held_out, const combination *combined, size_t row,
                      double *blend)
{
    objective goal = held_out->goal;
    double *sums = blend + objective_prediction_width(goal) - goal.width;
    for (size_t k = 0; k < goal.width; k++)
        sums[k] = 0;
    for (size_t member = 0; member < held_out->member_count; member++)
        for (size_t k = 0; combined->weights[member] > 0 && k < goal.width; k++)
            sums[k] += combined->weights[member] * held_out->outputs[member][row * goal.width + k];
    if (goal.classes > 0)
        calibration_finish(goal, combined->temperature, blend);
}

static covey_status calibrate(const held_out_predictions *held_out, double *blend, arena *scratch,
                              combination *combined, covey_error *error)
{
    size_t classes = held_out->goal.classes;
    row_sample sample =
        sample_rows(held_out, size_min(SELECTION_ROWS, CALIBRATION_CELLS / classes), scratch);
    float *logs = ARENA_ARRAY(scratch, float, size_product(sample.count, classes));
    float *targets = ARENA_ARRAY(scratch, float, sample.count);
    float *weights = ARENA_ARRAY(scratch, float, sample.count);
    if (scratch->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < sample.count; i++) {
        blend_row(held_out, combined, sample.rows[i], blend);
        for (size_t k = 0; k < classes; k++)
            logs[i * classes + k] = logf((float)blend[k]);
        targets[i] = held_out->targets[sample.rows[i]];
        weights[i] = held_out->weights[sample.rows[i]];
    }
    combined->temperature =
        calibration_fit(&(calibration_sample){sample.count, classes, logs, targets, weights});
    return COVEY_OK;
}

static double ensemble_loss(const held_out_predictions *held_out, const combination *combined,
                            double *blend)
{
    double total = 0, total_weight = 0;
    for (size_t row = 0; row < held_out->rows; row++) {
        double weight = held_out->weights[row], target = held_out->targets[row];
        if (weight == 0)
            continue;
        blend_row(held_out, combined, row, blend);
        total += held_out->goal.kind->blend_loss(held_out->goal, blend, target, weight);
        total_weight += weight;
    }
    return total / total_weight;
}

static covey_status weigh(const held_out_predictions *held_out, arena *scratch, double *weights,
                          double *losses, combination *combined, covey_error *error)
{
    row_sample sample = sample_rows(held_out, SELECTION_ROWS, scratch);
    double *blend = ARENA_ARRAY(scratch, double, objective_prediction_width(held_out->goal));
    if (scratch->failed)
        return NO_MEMORY(error);
    for (size_t member = 0; member < held_out->member_count; member++) {
        weights[member] = 1 / (double)held_out->member_count;
        losses[member] = sample.count == 0
                             ? NAN
                             : objective_loss(held_out->goal, held_out->outputs[member],
                                              held_out->targets, held_out->weights, held_out->rows);
    }
    if (sample.count == 0)
        return COVEY_OK;
    TRY(select_members(held_out, sample.rows, sample.count, weights, error));
    if (held_out->goal.classes > 0)
        TRY(calibrate(held_out, blend, scratch, combined, error));
    combined->loss = ensemble_loss(held_out, combined, blend);
    return COVEY_OK;
}

covey_status combine_members(const held_out_predictions *held_out, arena *memory,
                             combination *combined, covey_error *error)
{
    double *weights = ARENA_ARRAY(memory, double, held_out->member_count);
    double *losses = ARENA_ARRAY(memory, double, held_out->member_count);
    if (memory->failed)
        return NO_MEMORY(error);
    *combined = (combination){.weights = weights, .losses = losses, .temperature = 1, .loss = NAN};
    arena scratch = {0};
    covey_status status = weigh(held_out, &scratch, weights, losses, combined, error);
    arena_release(&scratch);
    return status;
}
