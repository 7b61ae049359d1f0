#include "ensembles/trees/newton_step.h"

/* By selection sampling. */
void newton_draw_features(const schema *all, const uint32_t *position, uint64_t seed, size_t count,
                          active_feature *drawn)
{
    random_stream stream = {seed};
    for (size_t f = 0, found = 0; found < count; f++)
        if (random_below(&stream, all->count - f) < count - found)
            drawn[found++] = (active_feature){
                .feature = (uint32_t)f,
                .position = position[f],
                .bin_count = (uint32_t)column_bin_count(&all->columns[f]),
                .is_category = all->columns[f].kind == COLUMN_CATEGORY,
                .direction = all->columns[f].direction,
            };
}

static int32_t whole_hessian(double amount)
{
    return (int32_t)fmin(fmax(amount, 1), INT32_MAX);
}

/* Histograms hold no counts, so numbers of rows become hessians at the leaf's mean rate. */
gain_terms newton_terms(const boosting_settings *settings, gradient_pair total, uint64_t rows,
                        pair_units units, uint64_t seed)
{
    const double overwhelming = 0x1p44; /* yet the products of the search stay finite */
    double per_row = (double)pair_hessian(total) / (double)rows;
    return (gain_terms){
        .total = total,
        .least_hessian = whole_hessian((settings->min_leaf - 0.5) * per_row),
        .l2 = (float)fmin(settings->l2 / units.hessian, overwhelming),
        .category_l2 = (float)fmin(settings->category_l2 / units.hessian, overwhelming),
        .category_smoothing = (float)(settings->category_smoothing * per_row),
        .least_level_hessian = whole_hessian((settings->min_level - 0.5) * per_row),
        .most_levels = settings->max_levels,
        .random = settings->random,
        .seed = seed,
    };
}

float newton_leaf_value(const fit_request *request, int64_t gradient, int64_t hessian,
                        pair_units units)
{
    const boosting_settings *settings = request->settings;
    double step = (double)-gradient * units.gradient /
                  (fmax((double)hessian, 1) * units.hessian + settings->l2);
    double largest = request->posed->goal.kind->largest_step;
    return (float)(settings->rate * fmin(fmax(step, -largest), largest));
}
