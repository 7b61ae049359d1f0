#include "ensembles/trees/gradients.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <math.h>

enum { BLOCK_ROWS = 2048, LANES = 8, BLOCKS_WORTH_THREADS = 32 };

struct block_sizes {
    float gradient, hessian; /* sums of magnitudes */
};

typedef struct {
    const gradient_source *source;
    size_t output;
    gradients *updated;
} gradient_job;

gradients gradients_make(size_t rows, size_t outputs, arena *memory)
{
    gradients made = {
        .pairs = ARENA_ARRAY(memory, gradient_pair, rows),
        .last_units = ARENA_ARRAY(memory, pair_units, outputs),
        .block_sizes = ARENA_ARRAY(memory, struct block_sizes, divide_up(rows, BLOCK_ROWS)),
    };
    for (size_t output = 0; made.last_units && output < outputs; output++)
        made.last_units[output] = (pair_units){1, 1};
    return made;
}

VECTORISED static float sum_of_magnitudes(const float *values, size_t count)
{
    float lanes[LANES] = {0};
    size_t whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += fabsf(values[i + lane]);
    float sum = 0;
    for (size_t i = whole; i < count; i++)
        sum += fabsf(values[i]);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

VECTORISED static void differentiate(const gradient_source *source, size_t output, size_t first,
                                     size_t count, float *restrict gradient,
                                     float *restrict hessian)
{
    const objective goal = source->goal;
    const float *outputs = source->outputs + first * goal.width, *targets = source->targets + first;
    if (goal.width == 1) {
        goal.kind->differentiate(goal, outputs, targets, count, gradient, hessian);
    } else {
        float column[BLOCK_ROWS] = {0}, ideals[BLOCK_ROWS] = {0};
        for (size_t i = 0; i < count; i++) /* apart, so that the next loop is vectorised */
            column[i] = outputs[i * goal.width + output];
        for (size_t i = 0; i < count; i++)
            ideals[i] = objective_ideal(goal, targets[i], output);
        goal.kind->differentiate(goal, column, ideals, count, gradient, hessian);
    }
    const float *weights = source->weights + first;
    for (size_t i = 0; i < count; i++) {
        gradient[i] *= weights[i];
        hessian[i] *= weights[i];
    }
}

/* The limits bind only when the units are a wrong guess. */
VECTORISED static void quantise(const float *gradient, const float *hessian, size_t count,
                                pair_units units, gradient_pair *restrict pairs)
{
    const float limit = 0x1p30F;
    float gradient_scale = (float)(1 / units.gradient);
    float hessian_scale = (float)(1 / units.hessian);
    for (size_t i = 0; i < count; i++) {
        float magnitude = fabsf(gradient[i]) * gradient_scale + 0.5F;
        float curvature = hessian[i] * hessian_scale;
        pairs[i] = pair_of((int32_t)copysignf(magnitude < limit ? magnitude : limit, gradient[i]),
                           (int32_t)(curvature < limit ? curvature : limit) + 1);
    }
}

static void update_block(void *context, size_t block, size_t member)
{
    (void)member;
    const gradient_job *job = context;
    gradients *updated = job->updated;
    size_t first = block * BLOCK_ROWS;
    size_t count = size_min(BLOCK_ROWS, job->source->rows - first);
    float gradient[BLOCK_ROWS];
    float hessian[BLOCK_ROWS];
    differentiate(job->source, job->output, first, count, gradient, hessian);
    updated->block_sizes[block] =
        (struct block_sizes){sum_of_magnitudes(gradient, count), sum_of_magnitudes(hessian, count)};
    quantise(gradient, hessian, count, updated->units, updated->pairs + first);
}

/* The power of two that makes `total` just under 2^30 units. Rounding at most doubles a gradient,
 * so any sum fits 31 bits; and as the sum sets the unit, an outlier costs the others little. */
static double unit_for(double total)
{
    int exponent;
    (void)frexp(1.001 * total + 0x1p-60, &exponent);
    return ldexp(1, exponent - 30);
}

static pair_units units_for(const struct block_sizes *sizes, size_t blocks)
{
    double gradient_total = 0;
    double hessian_total = 0;
    for (size_t block = 0; block < blocks; block++) {
        gradient_total += sizes[block].gradient;
        hessian_total += sizes[block].hessian;
    }
    return (pair_units){unit_for(gradient_total), unit_for(hessian_total)};
}

/* The units depend on all rows, but seldom change between rounds. So one pass guesses them, and a
 * second follows only if the guess was wrong. */
void gradients_update(gradients *updated, const gradient_source *source, size_t output,
                      thread_pool *pool)
{
    gradient_job job = {source, output, updated};
    size_t blocks = divide_up(source->rows, BLOCK_ROWS);
    if (blocks < BLOCKS_WORTH_THREADS)
        pool = NULL;
    pair_units guess = updated->units = updated->last_units[output];
    thread_pool_run(pool, blocks, update_block, &job);
    updated->units = updated->last_units[output] = units_for(updated->block_sizes, blocks);
    if (updated->units.gradient != guess.gradient || updated->units.hessian != guess.hessian)
        thread_pool_run(pool, blocks, update_block, &job);
}
