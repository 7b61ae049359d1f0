#include "predictor/model/practice_table.h"

#include "ensembles/practice.h"
#include "src/base/sizes.h"

enum { FACTOR_LIMIT = 6, LEVEL_LIMIT = 400, TERM_LIMIT = 48, FEWEST_ROWS = 300 };

/* Each feature is a view of a normal signal, which it shares in part with others. */
typedef struct {
    random_stream random;
    arena *memory;
    size_t rows, features, classes;
    double category_share, coarse_share, missing_share, likeness, noise;
    bool bytes_only; /* as in images */

    size_t factor_count;
    float *factors;      /* factor after factor */
    float *signals;      /* feature after feature, as far as the feature shows them */
    const char **levels; /* of categories and of classes */
} recipe;

static bool happens(recipe *plan, double chance)
{
    return random_uniform(&plan->random) < chance;
}

/* Nearly normal, from the sum of four 16-bit draws: several times faster than the real thing. */
static double bell(recipe *plan)
{
    uint64_t bits = random_next(&plan->random);
    uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((double)sum / 0x10000 - 2) * sqrt(3);
}

static recipe draw_recipe(uint64_t seed, double cell_limit, arena *memory)
{
    recipe plan = {.random = {seed}, .memory = memory};
    random_stream *random = &plan.random;
    bool wide = happens(&plan, 0.2);
    double features = wide ? random_between(random, 60, 900) : random_between(random, 5, 60);
    double rows = fmin(random_between(random, 3000, 500000), cell_limit / features);
    plan.features = (size_t)features;
    plan.rows = size_max((size_t)rows, FEWEST_ROWS);
    if (happens(&plan, 0.65))
        plan.classes = happens(&plan, 0.5) ? 2 : (size_t)random_between(random, 3, 30);
    plan.category_share = wide || happens(&plan, 0.4) ? 0 : 0.75 * random_uniform(random);
    plan.bytes_only = plan.category_share == 0 && happens(&plan, 0.35);
    plan.coarse_share = random_uniform(random);
    plan.missing_share = !plan.bytes_only && happens(&plan, 0.3) ? 0.2 * random_uniform(random) : 0;
    plan.likeness = random_between(random, 0.3, 1.3);
    plan.noise = random_between(random, 0.04, 1.5);
    plan.factor_count = 1 + random_below(random, FACTOR_LIMIT);
    return plan;
}

static float *draw_signal(recipe *plan, size_t feature)
{
    const float *factor =
        plan->factors + plan->rows * random_below(&plan->random, plan->factor_count);
    double shared = fmin(plan->likeness * sqrt(random_uniform(&plan->random)), 0.98);
    double own = sqrt(1 - shared * shared);
    float *signal = plan->signals + feature * plan->rows;
    for (size_t r = 0; r < plan->rows; r++)
        signal[r] = (float)(shared * factor[r] + own * bell(plan));
    return signal;
}

/* Levels are uneven in size, and their effects have no order. */
static covey_status add_category(recipe *plan, const char *name, float *signal, covey_table *table,
                                 covey_error *error)
{
    const char **cells = ARENA_ARRAY(plan->memory, const char *, plan->rows);
    if (!cells)
        return NO_MEMORY(error);
    double most = happens(plan, 0.1) ? fmin(LEVEL_LIMIT, (double)plan->rows / 10) : 20;
    double count = floor(random_between(&plan->random, 2, most));
    float effects[LEVEL_LIMIT];
    for (size_t i = 0; i < LEVEL_LIMIT; i++)
        effects[i] = (float)bell(plan);
    for (size_t r = 0; r < plan->rows; r++) {
        double rank = 1 / (1 + expf(-1.7F * signal[r]));
        size_t level = (size_t)(count * rank * rank);
        cells[r] = happens(plan, plan->missing_share) ? NULL : plan->levels[level];
        signal[r] = effects[level];
    }
    return covey_table_add_strings(table, name, cells, error);
}

/* Fine or coarse, and at times mostly zero or skewed. */
static covey_status add_number(recipe *plan, const char *name, float *signal, covey_table *table,
                               covey_error *error)
{
    double *cells = ARENA_ARRAY(plan->memory, double, plan->rows);
    if (!cells)
        return NO_MEMORY(error);
    bool coarse = happens(plan, plan->coarse_share), skewed = !coarse && happens(plan, 0.3);
    double steps = coarse ? random_between(&plan->random, 1, 12) : plan->bytes_only ? 36 : 4096;
    double lowest = happens(plan, 0.2) ? 1.5 * random_uniform(&plan->random) : -3.5;
    for (size_t r = 0; r < plan->rows; r++) {
        double step = floor(steps * (fmax(signal[r], lowest) - lowest));
        signal[r] = (float)(lowest + step / steps);
        cells[r] = skewed && !plan->bytes_only ? expf(signal[r]) : step;
        if (happens(plan, plan->missing_share))
            cells[r] = NAN;
    }
    return covey_table_add_numbers(table, name, cells, 1, error);
}

/* A slope, a step, a wave or a product of two features. */
static void draw_term(recipe *plan, double roughness, float *term)
{
    const float *x = plan->signals + plan->rows * random_below(&plan->random, plan->features);
    const float *y = plan->signals + plan->rows * random_below(&plan->random, plan->features);
    size_t form = happens(plan, roughness) ? 1 + random_below(&plan->random, 3) : 0;
    float knot = (float)bell(plan), pitch = (float)random_between(&plan->random, 0.7, 4);
    for (size_t r = 0; r < plan->rows; r++) {
        if (form == 0)
            term[r] = x[r];
        else if (form == 1)
            term[r] = x[r] > knot ? 1 : -1;
        else
            term[r] = form == 2 ? sinf(pitch * x[r] + knot * y[r]) : x[r] * y[r];
    }
}

/* Sums terms of falling weight into `width` scores for each row, of variance about 1, plus noise.
 */
static const float *draw_scores(recipe *plan, size_t width)
{
    float *scores = ARENA_ARRAY(plan->memory, float, plan->rows *width);
    float *term = ARENA_ARRAY(plan->memory, float, plan->rows);
    if (plan->memory->failed)
        return NULL;
    size_t terms = (size_t)random_between(&plan->random, 4, TERM_LIMIT);
    double fall = 0.2 + random_uniform(&plan->random), roughness = random_uniform(&plan->random);
    double variance = 0;
    for (size_t t = 0; t < terms; t++) {
        draw_term(plan, roughness, term);
        for (size_t k = 0; k < width; k++) {
            float weight = (float)(bell(plan) * pow((double)t + 1, -fall));
            variance += (double)weight * weight / (double)width;
            for (size_t r = 0; r < plan->rows; r++)
                scores[k * plan->rows + r] += weight * term[r];
        }
    }
    for (size_t i = 0; i < plan->rows * width; i++)
        scores[i] = (float)(scores[i] / sqrt(variance) + plan->noise * bell(plan));
    return scores;
}

static covey_status add_target(recipe *plan, covey_table *table, covey_error *error)
{
    size_t rows = plan->rows, width = size_max(plan->classes, 1);
    const float *scores = draw_scores(plan, width);
    double *values = ARENA_ARRAY(plan->memory, double, rows);
    const char **labels = ARENA_ARRAY(plan->memory, const char *, rows);
    if (plan->memory->failed)
        return NO_MEMORY(error);
    double head_start = 1.5 * random_uniform(&plan->random); /* of the first class */
    for (size_t r = 0; r < rows; r++) {
        size_t best = 0;
        for (size_t k = 1; k < width; k++)
            if (scores[k * rows + r] > scores[best * rows + r] + (best == 0 ? head_start : 0))
                best = k;
        labels[r] = plan->levels[best];
        values[r] = scores[r];
    }
    return plan->classes ? covey_table_add_strings(table, PRACTICE_TARGET, labels, error)
                         : covey_table_add_numbers(table, PRACTICE_TARGET, values, 1, error);
}

covey_status practice_table_make(uint64_t seed, double cell_limit, arena *memory,
                                 covey_table **table, covey_error *error)
{
    recipe plan = draw_recipe(seed, cell_limit, memory);
    plan.factors = ARENA_ARRAY(memory, float, plan.factor_count *plan.rows);
    plan.signals = ARENA_ARRAY(memory, float, plan.features *plan.rows);
    plan.levels = ARENA_ARRAY(memory, const char *, LEVEL_LIMIT + 1);
    for (size_t i = 0; !memory->failed && i <= LEVEL_LIMIT; i++)
        plan.levels[i] = arena_printf(memory, "level%zu", i);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < plan.factor_count * plan.rows; i++)
        plan.factors[i] = (float)bell(&plan);

    TRY(covey_table_create(plan.rows, table, error));
    for (size_t f = 0; f < plan.features; f++) {
        const char *name = arena_printf(memory, "x%zu", f);
        if (!name)
            return NO_MEMORY(error);
        float *signal = draw_signal(&plan, f);
        TRY(happens(&plan, plan.category_share) ? add_category(&plan, name, signal, *table, error)
                                                : add_number(&plan, name, signal, *table, error));
    }
    return add_target(&plan, *table, error);
}
