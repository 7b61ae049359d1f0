/* Gradient-boosted trees: the kind's settings, its costs, and its row in the table. */
#include "ensembles/onnx/trees.h"
#include "ensembles/trees/blocks/holder.h"
#include "ensembles/trees/blocks/leader.h"
#include "ensembles/trees/newton_tree.h"
#include "ensembles/trees/packed_sum.h"
#include "ensembles/trees/shard_boosting.h"
#include "ensembles/trees/tree_shapley.h"

/* From about here on, sums over all rows are wide. */
enum { WIDE_ROWS = 1 << 27 };

static covey_status fit_boosted(const fit_request *request, fit_result *result, covey_error *error)
{
    return (request->stream ? block_boosting_fit : shard_boosting_fit)(request, result, error);
}

/* A rank keeps the trees once for the blocks, and the leader twice more. */
static fit_cost on_blocks(fit_cost cost, const boosting_settings *settings, const fit_shape *shape,
                          size_t leaves)
{
    const problem *posed = shape->posed;
    block_layout layout = block_layout_for(posed, settings, shape->shard_rows, shape->streamed_rows,
                                           shape->chosen_rows);
    double width = (double)posed->goal.width;
    size_t steps = 0;
    for (size_t grown = 1; grown < size_min(leaves, layout.leaf_limit); steps++)
        grown += block_layout_batch(&layout, grown);
    double bins = (double)layout.feature_count * schema_mean_bins(&posed->features);

    /* Each leaf visits every block, and its bins are copied on their way to the search. */
    cost.round_seconds += 1e-9 * width * (double)leaves * (250 * (double)layout.block_count + bins);
    cost.fixed_seconds += 5e-9 * (double)layout.rows * (double)posed->features.count;
    cost.copy_bytes = 0;
    cost.spillable_bytes = holder_spillable_bytes(posed, &layout);
    cost.peak_bytes = holder_working_bytes(posed, &layout) + 4 * cost.fitted_bytes +
                      8 * width * (double)shape->held_out_rows;
    cost.sharing = (fit_sharing){.blocks = (double)layout.block_count,
                                 .round_exchanges = width * (double)steps,
                                 .round_bytes = width * (double)leaves * bins *
                                                (layout.rows > WIDE_ROWS ? 16 : 8)};
    return cost;
}

static fit_cost boosting_cost(const void *given, const fit_shape *shape)
{
    const boosting_settings *settings = given;
    const schema *features = &shape->posed->features;
    double width = (double)shape->posed->goal.width;
    double rows = settings->rows * (double)shape->chosen_rows;
    double scored_rows = (double)(shape->shard_rows + shape->held_out_rows);
    double leaves = fmax(2, fmin(settings->leaves, rows / settings->min_leaf));
    if (settings->depth > 0)
        leaves = fmin(leaves, exp2(settings->depth));
    double levels = 1.2 * log2(leaves);
    double active = fmax(settings->columns * (double)features->count, 1);
    double stride = (double)packed_stride(shape->chosen_rows, features->count);

    /* The constants are nanoseconds on one machine; the time model learns what they leave. */
    double missing_cache = (stride > 0 ? 0.016 : 0.04) * fit_shape_overflow(shape);
    double summing = rows * levels * (0.4 + active * (0.25 + missing_cache));
    double searching = 2.1 * leaves * active * schema_mean_bins(features);
    double linking = shape->posed->goal.kind->link ? 9 : 6;
    double scoring = scored_rows * (linking + 0.067 * fmin(leaves, SMALL_TREE_LEAVES));
    double nanoseconds = summing + searching + scoring;
    fit_cost cost = {
        .rounds = settings->trees,
        .may_stop_early = settings->patience > 0 && shape->held_out_rows > 0,
        .round_steps = 1,
        .round_seconds = 1e-9 * width * nanoseconds,
        .fixed_seconds = 1e-8 * width * scored_rows,
        .fitted_bytes = (sizeof(tree_split) + sizeof(float)) * leaves * width * settings->trees,
        .copy_bytes = stride * (double)shape->shard_rows,
        .peak_bytes = (double)newton_histogram_bytes(settings, features->count) +
                      (24 + 8 * width) * scored_rows + stride * (double)shape->shard_rows +
                      48 * leaves * width * settings->trees,
    };
    return shape->streamed_rows ? on_blocks(cost, settings, shape, (size_t)leaves) : cost;
}

/* The factor is from the shipped records, where the pilot's high rate made it stop sooner. */
static double likely_rounds(const void *given, double reach)
{
    const boosting_settings *settings = given;
    return 2 * reach / (settings->rate * sqrt(settings->leaves)) + settings->patience;
}

static member_cost prediction_cost(const void *given, const problem *posed, double fitted_bytes)
{
    const boosting_settings *settings = given;
    double leaf_bytes = sizeof(tree_split) + sizeof(float), leaves = settings->leaves;
    if (settings->depth > 0)
        leaves = fmin(leaves, exp2(settings->depth));
    double most_trees = (double)settings->trees * (double)posed->goal.width;
    return tree_model_cost(fmin(most_trees, fmax(fitted_bytes / (leaf_bytes * leaves), 1)),
                           leaf_bytes, fitted_bytes);
}

static void draw_boosted_tree(practice_draft *spec)
{
    practice_whole(spec, "leaves", 6, 200);
    practice_whole(spec, "min_leaf", 2, 40);
    practice_real(spec, "l2", 0.05, 15);
    if (!practice_one_in(spec, 4))
        practice_real(spec, "columns", 0.15, 1);
    if (practice_one_in(spec, 3))
        practice_real(spec, "rows", 0.6, 1);
    if (practice_one_in(spec, 3))
        practice_set(spec, "random", 1);
}

static void draw_fixed_booster(practice_draft *spec)
{
    practice_set(spec, "patience", 0);
    practice_whole(spec, "trees", 20, 1000);
    practice_real(spec, "rate", 0.02, 0.2);
    draw_boosted_tree(spec);
}

static void draw_patient_booster(practice_draft *spec)
{
    double rate = practice_real(spec, "rate", 0.025, 0.25);
    practice_whole(spec, "trees", 40 / rate, 120 / rate);
    practice_whole(spec, "patience", 1.5 / rate + 5, 3 / rate + 15);
    draw_boosted_tree(spec);
}

static const boosting_settings defaults = {
    .trees = 500,
    .leaves = 31,
    .rate = 0.05,
    .patience = 50,
    .min_leaf = 20,
    .l2 = 1,
    .rows = 1,
    .columns = 1,
    .min_level = 20,
    .max_levels = 12,
    .category_l2 = 10,
    .category_smoothing = 10,
};

static const setting setting_table[] = {
    {"trees", SETTING_WHOLE, offsetof(boosting_settings, trees), 1, 1e6, NULL},
    {"leaves", SETTING_WHOLE, offsetof(boosting_settings, leaves), 2, 1 << 16, NULL},
    {"rate", SETTING_REAL, offsetof(boosting_settings, rate), 1e-6, 1, NULL},
    {"patience", SETTING_WHOLE, offsetof(boosting_settings, patience), 0, 1e6, NULL},
    {"depth", SETTING_WHOLE, offsetof(boosting_settings, depth), 0, 1000, NULL},
    {"min_leaf", SETTING_WHOLE, offsetof(boosting_settings, min_leaf), 1, 1e9, NULL},
    {"l2", SETTING_REAL, offsetof(boosting_settings, l2), 0, 1e9, NULL},
    {"rows", SETTING_REAL, offsetof(boosting_settings, rows), 1e-6, 1, NULL},
    {"columns", SETTING_REAL, offsetof(boosting_settings, columns), 1e-6, 1, NULL},
    {"random", SETTING_WHOLE, offsetof(boosting_settings, random), 0, 1, NULL},
    {"min_level", SETTING_WHOLE, offsetof(boosting_settings, min_level), 1, 1e9, NULL},
    {"max_levels", SETTING_WHOLE, offsetof(boosting_settings, max_levels), 1, BIN_LIMIT, NULL},
    {"category_l2", SETTING_REAL, offsetof(boosting_settings, category_l2), 0, 1e9, NULL},
    {"category_smoothing", SETTING_REAL, offsetof(boosting_settings, category_smoothing), 0, 1e9,
     NULL},
};

static const char *distributed_method(const void *given)
{
    (void)given;
    return "blocks";
}

const learner_kind boosted_trees_kind = {
    .name = "gbt",
    .version = 3,
    .reads_bins = true,
    .settings = setting_table,
    .setting_count = COUNT_OF(setting_table),
    .defaults = &defaults,
    .settings_size = sizeof defaults,
    .fit = fit_boosted,
    .load = tree_model_load,
    .predict = tree_model_predict,
    .prepare_attribution = tree_model_prepare_attribution,
    .attribute = tree_model_attribute,
    .cost = boosting_cost,
    .prediction_cost = prediction_cost,
    .practice = {draw_fixed_booster, draw_patient_booster, draw_patient_booster},
    .onnx = onnx_trees,
    .keeps_directions = true,
    .rounds_setting = "trees",
    .likely_rounds = likely_rounds,
    .streams = true,
    .distributed_defaults = &defaults,
    .distributed_method = distributed_method,
    .distributes_stream = true,
};
