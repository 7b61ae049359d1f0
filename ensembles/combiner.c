#include "ensembles/combiner.h"

#include "ensembles/calibration.h"
#include "src/base/order.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <stdlib.h>

/* More rows than these would cost time and memory, and hardly change the result. */
enum { SELECTION_ROWS = 1 << 17, CALIBRATION_CELLS = 1 << 22, METRIC_CELLS = 1 << 15 };

/* A metric that counts rows is too noisy to choose members from nothing. So it starts from the
 * weights that the loss chose, and moves one of these shares to some member while that gains. */
static const double MOVED_SHARES[] = {0.15, 0.5, 1};
enum { MOVE_LIMIT = 12 };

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

/* Sets the loss in the metric, and the factors that give it. */
static covey_status judge(const held_out_predictions *held_out, row_sample sample, double *blend,
                          double *factors, combination *combined, covey_error *error)
{
    metric_tally tally = {.class_count = held_out->goal.classes};
    for (size_t i = 0; i < sample.count; i++) {
        size_t row = sample.rows[i];
        blend_row(held_out, combined, row, blend);
        metrics_add(&tally, held_out->targets[row], blend, held_out->weights[row]);
    }
    combined->factors = tally.class_count > 0 && held_out->metric->of_decisions ? factors : NULL;
    bool has_room = metric_loss(held_out->metric, &tally, factors, &combined->loss);
    metrics_release(&tally);
    return has_room ? COVEY_OK : NO_MEMORY(error);
}

typedef struct {
    const held_out_predictions *held_out;
    row_sample sample;
    double *blend, *factors, *moved;
} metric_climb;

static void move_weight(const double *weights, size_t count, size_t member, double share,
                        double *moved)
{
    for (size_t i = 0; i < count; i++)
        moved[i] = (1 - share) * weights[i] + (i == member ? share : 0);
}

static covey_status try_move(const metric_climb *climb, const double *weights, size_t member,
                             double share, double *loss, covey_error *error)
{
    move_weight(weights, climb->held_out->member_count, member, share, climb->moved);
    combination tried = {.weights = climb->moved, .temperature = 1};
    TRY(judge(climb->held_out, climb->sample, climb->blend, climb->factors, &tried, error));
    *loss = tried.loss;
    return COVEY_OK;
}

static covey_status climb_metric(const metric_climb *climb, double *weights, double *losses,
                                 covey_error *error)
{
    size_t count = climb->held_out->member_count;
    double best;
    for (size_t member = 0; member < count; member++)
        TRY(try_move(climb, weights, member, 1, &losses[member], error));
    TRY(try_move(climb, weights, 0, 0, &best, error));
    for (size_t move = 0; move < MOVE_LIMIT; move++) {
        size_t kept = 0, best_member = 0;
        double best_share = 0;
        for (size_t member = 0; member < count; member++)
            kept += weights[member] > 0;
        for (size_t i = 0; i < count * COUNT_OF(MOVED_SHARES); i++) {
            size_t member = i % count;
            double share = MOVED_SHARES[i / count], loss = losses[member];
            if (share < 1 && weights[member] == 0 && kept == KEPT_MEMBER_LIMIT)
                continue;
            if (share < 1)
                TRY(try_move(climb, weights, member, share, &loss, error));
            if (loss < best) {
                best = loss;
                best_member = member;
                best_share = share;
            }
        }
        if (best_share == 0)
            break;
        move_weight(weights, count, best_member, best_share, weights);
    }
    return COVEY_OK;
}

static covey_status weigh(const held_out_predictions *held_out, arena *scratch, double *weights,
                          double *losses, double *factors, combination *combined,
                          covey_error *error)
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
    size_t classes = held_out->goal.classes;
    if (held_out->metric) {
        metric_climb climb = {
            held_out,
            sample_rows(held_out, size_max(METRIC_CELLS / held_out->goal.width, 4096), scratch),
            blend, factors, ARENA_ARRAY(scratch, double, held_out->member_count)};
        TRY(scratch->failed ? NO_MEMORY(error) : climb_metric(&climb, weights, losses, error));
    }
    if (classes > 0)
        TRY(calibrate(held_out, blend, scratch, combined, error));
    if (held_out->metric) {
        sample = sample_rows(
            held_out, size_min(SELECTION_ROWS, CALIBRATION_CELLS / size_max(classes, 1)), scratch);
        return scratch->failed ? NO_MEMORY(error)
                               : judge(held_out, sample, blend, factors, combined, error);
    }
    combined->loss = ensemble_loss(held_out, combined, blend);
    return COVEY_OK;
}

covey_status combine_members(const held_out_predictions *held_out, arena *memory,
                             combination *combined, covey_error *error)
{
    double *weights = ARENA_ARRAY(memory, double, held_out->member_count);
    double *losses = ARENA_ARRAY(memory, double, held_out->member_count);
    double *factors = ARENA_ARRAY(memory, double, held_out->goal.classes);
    if (memory->failed)
        return NO_MEMORY(error);
    *combined = (combination){.weights = weights, .losses = losses, .temperature = 1, .loss = NAN};
    arena scratch = {0};
    covey_status status = weigh(held_out, &scratch, weights, losses, factors, combined, error);
    arena_release(&scratch);
    return status;
}

covey_status combination_offset(const held_out_predictions *held_out, const combination *combined,
                                double share, double *offset, covey_error *error)
{
    struct {
        double gap, weight; /* the first orders them */
    } *rows = calloc(held_out->rows + 1, sizeof *rows);
    if (!rows)
        return NO_MEMORY(error);
    size_t count = 0;
    double total = 0;
    for (size_t row = 0; row < held_out->rows; row++) {
        if (held_out->weights[row] == 0)
            continue;
        double blend = 0;
        blend_row(held_out, combined, row, &blend);
        rows[count].gap = held_out->targets[row] - blend;
        total += rows[count++].weight = held_out->weights[row];
    }
    qsort(rows, count, sizeof *rows, doubles_ascending);
    size_t place = 0;
    for (double left = share * total; place + 1 < count && left > rows[place].weight; place++)
        left -= rows[place].weight;
    *offset = rows[place].gap;
    free(rows);
    return COVEY_OK;
}
