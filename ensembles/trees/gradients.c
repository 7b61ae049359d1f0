#include "ensembles/trees/gradients.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 2048, LANES = 8, BLOCKS_WORTH_THREADS = 32 };

struct block_sizes {
    float gradient, hessian; /* sums of magnitudes */
};

typedef struct {
    const gradient_source *source;
    size_t output;
    gradients *updated;
} gradient_job;

gradients gradients_make(size_t rows, arena *memory)
{
    return (gradients){
        .pairs = ARENA_ARRAY(memory, gradient_pair, rows),
        .block_sizes = ARENA_ARRAY(memory, struct block_sizes, divide_up(rows, BLOCK_ROWS)),
    };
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

static size_t block_rows(const gradient_job *job, size_t block)
{
    return size_min(BLOCK_ROWS, job->source->rows - block * BLOCK_ROWS);
}

VECTORISED static void differentiate(const gradient_source *source, size_t output, size_t first,
                                     size_t count, float *restrict gradient,
                                     float *restrict hessian)
{
    const objective goal = source->goal;
    const float *outputs = source->outputs + first * goal.width + output;
    const float *targets = source->targets + first;
    const float *weights = source->weights + first;
    if (goal.width > 1) {
        for (size_t i = 0; i < count; i++)
            gradient[i] = outputs[i * goal.width];
    } else {
        memcpy(gradient, outputs, count * sizeof *gradient);
    }

    /* All classes step at once, though only their differences count: Friedman's correction. */
    float damping = goal.width > 1 ? (float)goal.width / (float)(goal.width - 1) : 1;
    for (size_t i = 0; i < count; i++) {
        float variance = gradient[i] * (1 - gradient[i]) + SMALLEST_PROBABILITY;
        gradient[i] = weights[i] * (gradient[i] - objective_ideal(goal, targets[i], output));
        hessian[i] = weights[i] * (goal.task == TASK_REGRESSION ? 1 : damping * variance);
    }
}

/* Until the units are known, the block's pairs hold its floats: gradients, then hessians. */
static void differentiate_block(void *context, size_t block, size_t member)
{
    (void)member;
    const gradient_job *job = context;
    size_t first = block * BLOCK_ROWS;
    size_t count = block_rows(job, block);
    float found[2 * BLOCK_ROWS];
    differentiate(job->source, job->output, first, count, found, found + count);
    job->updated->block_sizes[block] = (struct block_sizes){
        sum_of_magnitudes(found, count), sum_of_magnitudes(found + count, count)};
    memcpy(job->updated->pairs + first, found, count * sizeof(gradient_pair));
}

VECTORISED static void quantise(float gradient_scale, float hessian_scale, size_t count,
                                gradient_pair *pairs)
{
    float found[2 * BLOCK_ROWS];
    memcpy(found, pairs, count * sizeof *pairs);
    for (size_t i = 0; i < count; i++) {
        float gradient = found[i] * gradient_scale;
        pairs[i] = pair_of((int32_t)(gradient + copysignf(0.5F, gradient)),
                           (int32_t)(found[count + i] * hessian_scale) + 1);
    }
}

static void quantise_block(void *context, size_t block, size_t member)
{
    (void)member;
    const gradient_job *job = context;
    const gradients *updated = job->updated;
    quantise((float)(1 / updated->gradient_unit), (float)(1 / updated->hessian_unit),
             block_rows(job, block), updated->pairs + block * BLOCK_ROWS);
}

/* The power of two that makes `total` just under 2^30 units. Rounding at most doubles a gradient,
 * so any sum fits 31 bits; and as the sum sets the unit, an outlier costs the others little. */
static double unit_for(double total)
{
    int exponent;
    (void)frexp(1.001 * total + 0x1p-60, &exponent);
    return ldexp(1, exponent - 30);
}

void gradients_update(gradients *updated, const gradient_source *source, size_t output, team *crew)
{
    gradient_job job = {source, output, updated};
    size_t blocks = divide_up(source->rows, BLOCK_ROWS);
    if (blocks < BLOCKS_WORTH_THREADS)
        crew = NULL;
    team_run(crew, blocks, differentiate_block, &job);
    double gradient_total = 0;
    double hessian_total = 0;
    for (size_t block = 0; block < blocks; block++) {
        gradient_total += updated->block_sizes[block].gradient;
        hessian_total += updated->block_sizes[block].hessian;
    }
    updated->gradient_unit = unit_for(gradient_total);
    updated->hessian_unit = unit_for(hessian_total);
    team_run(crew, blocks, quantise_block, &job);
}
