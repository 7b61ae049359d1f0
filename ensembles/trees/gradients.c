#include "ensembles/trees/gradients.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <math.h>

enum { BLOCK_ROWS = 2048, LANES = 8, BLOCKS_WORTH_THREADS = 32 };

struct block_sizes {
    float gradient, hessian; /* sums of magnitudes */
};

typedef struct {
    float gradient[BLOCK_ROWS], hessian[BLOCK_ROWS];
} derivatives;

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

/* Returns the number of rows in the block. Computing a block twice is cheaper than keeping it. */
VECTORISED static size_t differentiate(const gradient_job *job, size_t block,
                                       derivatives *restrict found)
{
    const gradient_source *source = job->source;
    const objective goal = source->goal;
    size_t first = block * BLOCK_ROWS;
    size_t count = size_min(BLOCK_ROWS, source->rows - first);
    const float *outputs = source->outputs + first * goal.width + job->output;
    const float *targets = source->targets + first;
    const float *weights = source->weights + first;

    /* All classes step at once, though only their differences count: Friedman's correction. */
    float damping = goal.width > 1 ? (float)goal.width / (float)(goal.width - 1) : 1;
    for (size_t i = 0; i < count; i++) {
        float output = outputs[i * goal.width];
        float variance = output * (1 - output) + SMALLEST_PROBABILITY;
        found->gradient[i] = weights[i] * (output - objective_ideal(goal, targets[i], job->output));
        found->hessian[i] = weights[i] * (goal.task == TASK_REGRESSION ? 1 : damping * variance);
    }
    return count;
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

static void measure_block(void *context, size_t block, size_t member)
{
    (void)member;
    const gradient_job *job = context;
    derivatives found;
    size_t count = differentiate(job, block, &found);
    job->updated->block_sizes[block] = (struct block_sizes){
        sum_of_magnitudes(found.gradient, count), sum_of_magnitudes(found.hessian, count)};
}

VECTORISED static void quantise(const derivatives *found, size_t count, float gradient_scale,
                                float hessian_scale, gradient_pair *pairs)
{
    for (size_t i = 0; i < count; i++) {
        float gradient = found->gradient[i] * gradient_scale;
        pairs[i] = pair_of((int32_t)(gradient + copysignf(0.5F, gradient)),
                           (int32_t)(found->hessian[i] * hessian_scale) + 1);
    }
}

static void quantise_block(void *context, size_t block, size_t member)
{
    (void)member;
    const gradient_job *job = context;
    derivatives found;
    size_t count = differentiate(job, block, &found);
    quantise(&found, count, (float)(1 / job->updated->gradient_unit),
             (float)(1 / job->updated->hessian_unit), job->updated->pairs + block * BLOCK_ROWS);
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
    team_run(crew, blocks, measure_block, &job);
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
