/* Backfitting of an elastic net: each factor in turn takes what the others leave unexplained. */
#include "predictor/schedule/effects.h"

#include "src/base/sizes.h"

#include <math.h>

/* Few observations confound the factors and need many sweeps, which they also make cheap. */
enum { FEWEST_SWEEPS = 2, MOST_SWEEPS = 16, VISITS_PER_FIT = 2048 };

effects effects_create(const effect_prior priors[FACTOR_COUNT], arena *memory)
{
    effects model;
    for (size_t factor = 0; factor < FACTOR_COUNT; factor++) {
        model.priors[factor] = priors[factor];
        model.levels[factor] = ARENA_ARRAY(memory, effect_level, priors[factor].levels);
    }
    return model;
}

static void add_to_excesses(const effects *model, size_t factor, double sign, observation *seen,
                            size_t count)
{
    if (model->priors[factor].levels == 0)
        return;
    for (size_t i = 0; i < count; i++)
        seen[i].excess += sign * model->levels[factor][seen[i].level[factor]].effect;
}

static void refit_factor(effects *model, size_t factor, observation *seen, size_t count)
{
    const effect_prior *prior = &model->priors[factor];
    effect_level *levels = model->levels[factor];
    if (prior->levels == 0)
        return;
    add_to_excesses(model, factor, 1, seen, count);
    for (size_t i = 0; i < prior->levels; i++)
        levels[i] = (effect_level){0};
    for (size_t i = 0; i < count; i++) {
        levels[seen[i].level[factor]].total += seen[i].excess;
        levels[seen[i].level[factor]].count++;
    }
    for (size_t i = 0; i < prior->levels; i++) {
        double beyond_chance = fabs(levels[i].total) - prior->deadband;
        if (beyond_chance > 0)
            levels[i].effect =
                copysign(beyond_chance, levels[i].total) / (levels[i].count + prior->inertia);
    }
    add_to_excesses(model, factor, -1, seen, count);
}

void effects_fit(effects *model, observation *seen, size_t count)
{
    if (count == 0)
        return;
    for (size_t factor = 0; factor < FACTOR_COUNT; factor++)
        add_to_excesses(model, factor, -1, seen, count);
    size_t sweeps = size_clamp(VISITS_PER_FIT / count, FEWEST_SWEEPS, MOST_SWEEPS);
    for (size_t sweep = 0; sweep < sweeps; sweep++)
        for (size_t factor = 0; factor < FACTOR_COUNT; factor++)
            refit_factor(model, factor, seen, count);
}

double effects_of_task(const effects *model, size_t kind, size_t family)
{
    return model->levels[OF_ALL][0].effect + model->levels[OF_KIND][kind].effect +
           model->levels[OF_FAMILY][family].effect;
}
