#include "ensembles/trees/gradients.h"

#include "src/base/cpu.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <math.h>

enum { TILE_ROWS = 2048, LANES = 8, TILES_WORTH_THREADS = 32 };

/* A typical coarse gradient has from half this many units to this many, and a hessian twice. */
enum { COARSE_UNITS = 8 };

/* It binds only when the units are a wrong guess. */
static const float LARGEST_AMOUNT = 0x1p30F;

static inline float sum_over(const float *values, size_t count, bool of_roots)
{
    float lanes[LANES] = {0};
    size_t whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += of_roots ? sqrtf(fabsf(values[i + lane])) : fabsf(values[i + lane]);
    float sum = 0;
    for (size_t i = whole; i < count; i++)
        sum += of_roots ? sqrtf(fabsf(values[i])) : fabsf(values[i]);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

VECTORISED static float sum_of_magnitudes(const float *values, size_t count)
{
    return sum_over(values, count, false);
}

VECTORISED static float sum_of_roots(const float *values, size_t count)
{
    return sum_over(values, count, true);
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
        float column[TILE_ROWS] = {0}, ideals[TILE_ROWS] = {0};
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

static inline int32_t whole_part(float magnitude, float sign)
{
    return (int32_t)copysignf(magnitude < LARGEST_AMOUNT ? magnitude : LARGEST_AMOUNT, sign);
}

/* Hessians are rounded up, so that every row shows in its bins. */
VECTORISED static void round_finely(const float *gradient, const float *hessian, size_t count,
                                    pair_units units, gradient_pair *restrict pairs)
{
    float gradient_scale = (float)(1 / units.gradient), hessian_scale = (float)(1 / units.hessian);
    for (size_t i = 0; i < count; i++)
        pairs[i] = pair_of(whole_part(fabsf(gradient[i]) * gradient_scale + 0.5F, gradient[i]),
                           whole_part(hessian[i] * hessian_scale, 1) + 1);
}

/* Up with the probability of the fraction, so that sums have no bias. */
VECTORISED static void round_at_random(const float *gradient, const float *hessian, size_t count,
                                       pair_units units, uint32_t seed,
                                       gradient_pair *restrict pairs)
{
    float gradient_scale = (float)(1 / units.gradient), hessian_scale = (float)(1 / units.hessian);
    for (size_t i = 0; i < count; i++) {
        uint32_t noise = (seed + (uint32_t)i) * 0x9E3779B1U;
        noise = (noise ^ noise >> 15) * 0x85EBCA6BU;
        noise ^= noise >> 16;
        float first = (float)(int32_t)(noise >> 16) * 0x1p-16F;
        float second = (float)(int32_t)(noise & UINT16_MAX) * 0x1p-16F;
        pairs[i] = pair_of(whole_part(fabsf(gradient[i]) * gradient_scale + first, gradient[i]),
                           whole_part(hessian[i] * hessian_scale + second, 1));
    }
}

static gradient_sizes round_tile(const gradient_source *source, size_t output,
                                 pair_rounding rounding, size_t tile, gradient_pair *pairs)
{
    size_t first = tile * TILE_ROWS, count = size_min(TILE_ROWS, source->rows - first);
    float gradient[TILE_ROWS], hessian[TILE_ROWS];
    differentiate(source, output, first, count, gradient, hessian);
    gradient_sizes sizes = {.gradient = sum_of_magnitudes(gradient, count),
                            .hessian = sum_of_magnitudes(hessian, count)};
    if (!rounding.is_coarse) {
        round_finely(gradient, hessian, count, rounding.units, pairs + first);
        return sizes;
    }
    round_at_random(gradient, hessian, count, rounding.units,
                    (uint32_t)random_derive(rounding.seed, tile), pairs + first);
    sizes.gradient_roots = sum_of_roots(gradient, count);
    sizes.hessian_roots = sum_of_roots(hessian, count);
    return sizes;
}

static void add_sizes(gradient_sizes *total, gradient_sizes part)
{
    total->gradient += part.gradient;
    total->hessian += part.hessian;
    total->gradient_roots += part.gradient_roots;
    total->hessian_roots += part.hessian_roots;
}

gradient_sizes gradients_round(const gradient_source *source, size_t output, pair_rounding rounding,
                               gradient_pair *pairs)
{
    gradient_sizes total = {0};
    for (size_t tile = 0; tile < divide_up(source->rows, TILE_ROWS); tile++)
        add_sizes(&total, round_tile(source, output, rounding, tile, pairs));
    return total;
}

/* The power of two that makes `amount` just under 1. */
static double power_above(double amount)
{
    int exponent;
    (void)frexp(1.001 * amount + 0x1p-60, &exponent);
    return ldexp(1, exponent);
}

/* The finest unit makes `total` just under 2^30, so that with rounding any sum fits 31 bits. A
 * coarse one goes by the mean of the roots, which a few huge outliers hardly move. */
static double unit_for(double total, double mean_root, double typical_units)
{
    return fmax(power_above(total) * 0x1p-30,
                mean_root > 0 ? power_above(mean_root * mean_root) / typical_units : 0);
}

pair_units gradients_units(gradient_sizes sizes, size_t rows)
{
    double share = 1 / (double)rows;
    return (pair_units){unit_for(sizes.gradient, share * sizes.gradient_roots, COARSE_UNITS),
                        unit_for(sizes.hessian, share * sizes.hessian_roots, 2 * COARSE_UNITS)};
}

gradients gradients_make(size_t rows, size_t chosen_rows, size_t outputs, arena *memory)
{
    gradients made = {
        .pairs = ARENA_ARRAY(memory, gradient_pair, rows),
        .last_units = ARENA_ARRAY(memory, pair_units, outputs),
        .chosen_rows = chosen_rows,
        .tile_sizes = ARENA_ARRAY(memory, gradient_sizes, divide_up(rows, TILE_ROWS)),
    };
    for (size_t output = 0; made.last_units && output < outputs; output++)
        made.last_units[output] = (pair_units){1, 1};
    return made;
}

typedef struct {
    const gradient_source *source;
    size_t output;
    pair_rounding rounding;
    gradients *updated;
} gradient_job;

static void update_tile(void *context, size_t tile, size_t member)
{
    (void)member;
    const gradient_job *job = context;
    job->updated->tile_sizes[tile] =
        round_tile(job->source, job->output, job->rounding, tile, job->updated->pairs);
}

/* The units depend on all rows, but seldom change between rounds. So one pass guesses them, and a
 * second follows only if the guess was wrong. */
void gradients_update(gradients *updated, const gradient_source *source, size_t output,
                      uint64_t seed, thread_pool *pool)
{
    bool is_coarse = updated->chosen_rows >= LEAST_COARSE_ROWS;
    gradient_job job = {source, output, {updated->last_units[output], is_coarse, seed}, updated};
    size_t tiles = divide_up(source->rows, TILE_ROWS);
    if (tiles < TILES_WORTH_THREADS)
        pool = NULL;
    thread_pool_run(pool, tiles, update_tile, &job);
    gradient_sizes total = {0};
    for (size_t tile = 0; tile < tiles; tile++)
        add_sizes(&total, updated->tile_sizes[tile]);
    updated->units = gradients_units(total, updated->chosen_rows);
    updated->last_units[output] = updated->units;
    if (units_are_equal(updated->units, job.rounding.units))
        return;
    job.rounding.units = updated->units;
    thread_pool_run(pool, tiles, update_tile, &job);
}
