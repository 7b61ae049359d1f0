#include "ensembles/selection.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

enum { STEP_LIMIT = 100, PATIENCE = 25, BLOCK = 256, LANES = 8 };

/* Smaller gains are rounding, and would only bring in members that cost time at prediction. */
#define LEAST_RELATIVE_GAIN 1e-5

/* The loss of an average depends on one number for each member and row, its objective_verdict(). So
 * a step costs the same for any number of classes. Rows of weight 0 pad the last block. */
typedef struct {
    objective goal;
    size_t rows, member_count;
    float *verdicts; /* member after member */
    float *targets, *weights;
    float *sums; /* of the verdicts of the members picked so far */
} verdict_table;

/* To within 2e-7, without branches or the C library, so that loops vectorise. */
static inline float fast_log(float x)
{
    const uint32_t root_of_half = 0x3f3504f3, fraction_mask = 0x7fffff, bias = 127;
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits += (bias << 23) - root_of_half;
    float exponent = (float)((int32_t)(bits >> 23) - (int32_t)bias);
    bits = (bits & fraction_mask) + root_of_half;
    memcpy(&x, &bits, sizeof x);
    float s = (x - 1) / (x + 1), s2 = s * s;
    return exponent * 0.693147181F + 2 * s * (1 + s2 * (1.0F / 3 + s2 * (0.2F + s2 * (1.0F / 7))));
}

/* Of the rows from `first` on, if the member with these verdicts were picked too. Classes are
 * weighed by their log-loss, as they are calibrated, and logf() would be too slow for that. */
VECTORISED static double block_loss(const verdict_table *table, const float *verdicts, size_t first,
                                    float share)
{
    const float *sums = table->sums + first, *weights = table->weights + first;
    float losses[BLOCK], lanes[LANES] = {0};
    for (size_t i = 0; i < BLOCK; i++)
        losses[i] = (sums[i] + verdicts[first + i]) * share;
    if (table->goal.classes > 0)
        for (size_t i = 0; i < BLOCK; i++)
            losses[i] = -fast_log(losses[i]);
    else
        table->goal.kind->losses(table->goal, table->targets + first, BLOCK, losses);
    for (size_t start = 0; start < BLOCK; start += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += weights[start + lane] * losses[start + lane];
    double total = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total;
}

static double loss_with(const verdict_table *table, size_t member, size_t picks)
{
    const float *verdicts = table->verdicts + member * table->rows;
    double loss = 0;
    for (size_t start = 0; start < table->rows; start += BLOCK)
        loss += block_loss(table, verdicts, start, 1 / (float)picks);
    return loss;
}

static void fill_verdicts(const held_out_predictions *held_out, const uint32_t *sample,
                          size_t sample_count, verdict_table *table)
{
    objective goal = held_out->goal;
    for (size_t i = 0; i < sample_count; i++) {
        table->targets[i] = held_out->targets[sample[i]];
        table->weights[i] = held_out->weights[sample[i]];
    }
    for (size_t member = 0; member < table->member_count; member++)
        for (size_t i = 0; i < sample_count; i++)
            table->verdicts[member * table->rows + i] = objective_verdict(
                goal, held_out->outputs[member] + sample[i] * goal.width, table->targets[i]);
}

typedef struct {
    size_t member;
    double loss;
} pick;

static bool was_picked(const pick *picks, size_t count, size_t member)
{
    for (size_t i = 0; i < count; i++)
        if (picks[i].member == member)
            return true;
    return false;
}

static pick best_next(const verdict_table *table, const pick *picks, size_t count, bool is_full)
{
    pick best = {count > 0 ? picks[0].member : 0, INFINITY};
    for (size_t member = 0; member < table->member_count; member++) {
        if (is_full && !was_picked(picks, count, member))
            continue;
        double loss = loss_with(table, member, count + 1);
        if (loss < best.loss)
            best = (pick){member, loss};
    }
    return best;
}

/* Returns how many of the picks make the best ensemble. */
static size_t pick_greedily(verdict_table *table, pick *picks)
{
    size_t best_count = 1, distinct = 0;
    for (size_t count = 0; count < size_min(STEP_LIMIT, best_count + PATIENCE); count++) {
        pick next = best_next(table, picks, count, distinct == KEPT_MEMBER_LIMIT);
        distinct += !was_picked(picks, count, next.member);
        picks[count] = next;
        for (size_t row = 0; row < table->rows; row++)
            table->sums[row] += table->verdicts[next.member * table->rows + row];
        if (next.loss < picks[best_count - 1].loss * (1 - LEAST_RELATIVE_GAIN))
            best_count = count + 1;
    }
    return best_count;
}

covey_status select_members(const held_out_predictions *held_out, const uint32_t *sample,
                            size_t sample_count, double *weights, covey_error *error)
{
    arena scratch = {0};
    size_t rows = round_up(sample_count, BLOCK), members = held_out->member_count;
    verdict_table table = {.goal = held_out->goal,
                           .rows = rows,
                           .member_count = members,
                           .verdicts = ARENA_ARRAY(&scratch, float, size_product(rows, members)),
                           .targets = ARENA_ARRAY(&scratch, float, rows),
                           .weights = ARENA_ARRAY(&scratch, float, rows),
                           .sums = ARENA_ARRAY(&scratch, float, rows)};
    bool has_room = !scratch.failed;
    if (has_room) {
        pick picks[STEP_LIMIT];
        fill_verdicts(held_out, sample, sample_count, &table);
        size_t count = pick_greedily(&table, picks);
        memset(weights, 0, members * sizeof *weights);
        for (size_t i = 0; i < count; i++)
            weights[picks[i].member]++;
        for (size_t member = 0; member < members; member++)
            weights[member] /= (double)count;
    }
    arena_release(&scratch);
    return has_room ? COVEY_OK : NO_MEMORY(error);
}
