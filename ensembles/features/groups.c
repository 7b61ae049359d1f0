/* Statistics of the rows that share their codes: how many they are, the mean of their targets, and
 * how far a number is from its mean among them. */
#include "ensembles/features/arithmetic.h"
#include "ensembles/features/lookup.h"

enum { MEAN_FEATURES = 8, RARE_WEIGHT = 2 };

/* A group's mean is shrunk as if it had from so few to so many more rows at the overall mean. */
static const double LEAST_SHRINKAGE = 1, MOST_SHRINKAGE = 50;

typedef struct {
    uint32_t *of_row;
    double *weights, *sums; /* of each group */
} grouping;

static covey_status group_by(feature_study *study, size_t sources, arena *memory,
                             covey_error *error)
{
    const feature_lesson *lesson = study->lesson;
    grouping *groups = study->own = ARENA_ARRAY(memory, grouping, 1);
    uint32_t *of_row = ARENA_ARRAY(memory, uint32_t, lesson->count);
    study->keys = key_index_make(lesson->count, memory);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t row = 0; row < lesson->count; row++)
        of_row[row] =
            key_index_add(&study->keys, lookup_key(study->recipe, sources, &lesson->rows[row]));
    *groups = (grouping){of_row, ARENA_ARRAY(memory, double, study->keys.count),
                         ARENA_ARRAY(memory, double, study->keys.count)};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status group_by_all(feature_study *study, arena *memory, covey_error *error)
{
    return group_by(study, study->recipe->source_count, memory, error);
}

static const grouping *emptied(const feature_study *study)
{
    const grouping *groups = study->own;
    memset(groups->weights, 0, study->keys.count * sizeof *groups->weights);
    memset(groups->sums, 0, study->keys.count * sizeof *groups->sums);
    return groups;
}

/* On a logarithmic scale, for networks. */
static void count_with(const feature_study *study, double added, float *values)
{
    const grouping *groups = emptied(study);
    for (size_t row = 0; row < study->lesson->count; row++)
        groups->weights[groups->of_row[row]]++;
    for (size_t group = 0; group < study->keys.count; group++)
        values[group] = (float)log(groups->weights[group] + added);
}

static void learn_counts(const feature_study *study, const float *weights, float *values)
{
    (void)weights;
    count_with(study, 1, values);
}

/* A new row is not among those counted, so a known one must not count itself either. */
static void learn_counts_of_others(const feature_study *study, const float *weights, float *values)
{
    (void)weights;
    count_with(study, 0, values);
}

const generator_kind count_generator = {
    .variants = (const char *const[]){"count", NULL},
    .fewest_sources = 1,
    .most_sources = SOURCE_LIMIT,
    .most_features = 1,
    .study = group_by_all,
    .learn = learn_counts,
    .learn_without_self = learn_counts_of_others,
    .apply = lookup_apply,
    .onnx = lookup_onnx,
};

/* The variance within groups over that between them, by the analysis of variance. The sums are of
 * targets less their mean. Large groups count as if they had the weight of a few rows, or else the
 * common levels would decide for the rare ones, to which alone it matters. */
static double shrinkage_for(const grouping *groups, size_t count, double variance)
{
    double excess = 0, total = 0;
    for (size_t group = 0; group < count; group++) {
        double weight = groups->weights[group];
        if (weight <= 1)
            continue;
        double products = groups->sums[group] * groups->sums[group] - weight * variance;
        double say = fmin(weight - 1, 10);
        excess += say * products / (weight * (weight - 1));
        total += say;
    }
    double between = excess > 0 ? excess / total : 0;
    return between * (MOST_SHRINKAGE + 1) <= variance
               ? MOST_SHRINKAGE
               : fmax((variance - between) / between, LEAST_SHRINKAGE);
}

/* Learners find out what 0 means from rare groups, which some parts have not seen. Without those it
 * may lie nearest to the blanks or to one common group, so a new group is taken for an average one.
 */
static float unseen_mean(const grouping *groups, size_t count, double shrinkage)
{
    double sum = 0, known = 0;
    for (size_t group = 0; group < count; group++) {
        double weight = groups->weights[group];
        if (weight > 0 && weight <= RARE_WEIGHT)
            return 0;
        sum += groups->sums[group] / (weight + shrinkage);
        known += weight > 0;
    }
    return (float)(sum / known);
}

static void learn_mean(const feature_study *study, const float *weights, size_t k, float *values)
{
    const feature_lesson *lesson = study->lesson;
    const grouping *groups = emptied(study);
    double total = 0, sum = 0, squares = 0;
    for (size_t row = 0; row < lesson->count; row++) {
        double ideal = lesson_ideal(lesson->goal, lesson->targets[row], study->width, k);
        groups->weights[groups->of_row[row]] += weights[row];
        groups->sums[groups->of_row[row]] += weights[row] * ideal;
        total += weights[row];
        sum += weights[row] * ideal;
        squares += weights[row] * ideal * ideal;
    }
    if (total == 0)
        return;
    double mean = sum / total;
    for (size_t group = 0; group < study->keys.count; group++)
        groups->sums[group] -= mean * groups->weights[group];
    double shrinkage = shrinkage_for(groups, study->keys.count, squares / total - mean * mean);
    for (size_t group = 0; group < study->keys.count; group++)
        values[group * study->width + k] =
            (float)(groups->sums[group] / (groups->weights[group] + shrinkage));
    values[study->keys.count * study->width + k] =
        unseen_mean(groups, study->keys.count, shrinkage);
}

/* Less the overall mean, so that a group without rows gets 0. */
static void learn_means(const feature_study *study, const float *weights, float *values)
{
    for (size_t k = 0; k < study->width; k++)
        learn_mean(study, weights, k, values);
}

const generator_kind target_mean_generator = {
    .variants = (const char *const[]){"target mean", NULL},
    .fewest_sources = 1,
    .most_sources = SOURCE_LIMIT,
    .parts = PART_LIMIT,
    .most_features = MEAN_FEATURES,
    .study = group_by_all,
    .learn = learn_means,
    .apply = lookup_apply,
    .onnx = lookup_onnx,
};

/* Its sources are the group and then the number. */
static covey_status group_by_first(feature_study *study, arena *memory, covey_error *error)
{
    return group_by(study, 1, memory, error);
}

static void learn_centres(const feature_study *study, const float *weights, float *values)
{
    (void)weights;
    const grouping *groups = emptied(study);
    for (size_t row = 0; row < study->lesson->count; row++) {
        float number = as_feature(study->lesson->rows[row].cells[1]);
        if (isnan(number))
            continue;
        groups->weights[groups->of_row[row]]++;
        groups->sums[groups->of_row[row]] += number;
    }
    for (size_t group = 0; group < study->keys.count; group++)
        values[group] = as_feature(groups->sums[group] / groups->weights[group]);
    values[study->keys.count] = NAN;
}

static bool apply_gap(const feature_recipe *recipe, const key_table *table, const source_row *row,
                      float *features)
{
    *features = as_feature(row->cells[1] - *key_table_row(table, lookup_key(recipe, 1, row)));
    return true;
}

static onnx_value onnx_gap(onnx_graph *graph, const feature_recipe *recipe, const key_table *table,
                           const onnx_value *cells)
{
    onnx_value centres = lookup_onnx_row(graph, recipe, 1, table, cells);
    centres = ONNX_APPLY(graph, "Squeeze", centres, onnx_column_axis(graph));
    return onnx_as_feature(
        graph, ONNX_APPLY(graph, "Sub", cells[1], onnx_cast(graph, centres, ONNX_DOUBLE)));
}

const generator_kind group_gap_generator = {
    .variants = (const char *const[]){"gap to group", NULL},
    .fewest_sources = 2,
    .most_sources = 2,
    .most_features = 1,
    .study = group_by_first,
    .learn = learn_centres,
    .apply = apply_gap,
    .onnx = onnx_gap,
};
