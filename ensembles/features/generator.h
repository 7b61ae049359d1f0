/* Ways to make new features out of a table's own. A new way is a file in this folder that defines
 * one generator_kind, and a row in generator.c. */
#ifndef COVEY_ENSEMBLES_FEATURES_GENERATOR_H
#define COVEY_ENSEMBLES_FEATURES_GENERATOR_H

#include "ensembles/features/key_table.h"
#include "ensembles/learner.h"

enum { GENERATED_WIDTH_LIMIT = 32, PART_LIMIT = 8 };

/* How a cell becomes a code: as it is, or as a part of a date. Models store these numbers. */
typedef enum {
    CODE_WHOLE,
    CODE_DAY,
    CODE_HOUR,
    CODE_WEEKDAY,
    CODE_MINUTE,
    CODE_LEAP_DAY, /* in the cycle of four years, which holds from 1901 to 2099 */
    CODING_COUNT
} cell_coding;

typedef struct {
    uint32_t feature, coding;
} feature_source;

typedef struct generator_kind generator_kind;

/* What to generate, and from what. Unused sources are zero. */
typedef struct {
    const generator_kind *kind;
    uint32_t variant, source_count;
    feature_source sources[SOURCE_LIMIT];
} feature_recipe;

/* One row's cells of those sources. */
typedef struct {
    double cells[SOURCE_LIMIT];
    const char *text; /* of the first, for a kind that reads text; NULL where it is missing */
} source_row;

typedef struct {
    objective goal;
    size_t count;
    const source_row *rows;
    const float *targets; /* classes, or values that are standardised and have no far outliers */
} feature_lesson;

/* What a kind has worked out of a lesson, whatever the targets. */
typedef struct {
    const feature_recipe *recipe;
    const feature_lesson *lesson;
    size_t width;
    key_index keys; /* of the table that it will learn */
    void *own;
} feature_study;

struct generator_kind {
    const char *const *variants; /* their names, which models store, and then NULL */
    uint32_t fewest_sources, most_sources;
    bool reads_text;

    /* A kind that learns from targets deals the rows into this many parts, and a row's features
     * come from the other parts alone. It has a feature for each class, up to `most_features`, and
     * beyond that classes share them in turn. Other kinds have no parts, and just that many. */
    uint32_t parts, most_features;
    uint32_t spare_values; /* in a row of its table, beyond one for each feature */

    /* Sets `keys` and `own`, in `memory`. Both operations are NULL if there is nothing to learn. */
    covey_status (*study)(feature_study *study, arena *memory, covey_error *error);

    /* Fills the zeroed values of the table, from the rows whose weight is above zero. */
    void (*learn)(const feature_study *study, const float *weights, float *values);

    /* May be NULL. The same for the lesson's own rows, of a kind that has no parts. */
    void (*learn_without_self)(const feature_study *study, const float *weights, float *values);

    /* Writes a row's features: finite, or NaN. False without memory. Safe from several threads. */
    bool (*apply)(const feature_recipe *recipe, const key_table *table, const source_row *row,
                  float *features);

    /* May be NULL. From double [rows] for each source, gives the same as float [rows, width]. */
    onnx_value (*onnx)(onnx_graph *graph, const feature_recipe *recipe, const key_table *table,
                       const onnx_value *cells);
};

extern const generator_kind calendar_generator, count_generator, target_mean_generator,
    group_gap_generator, arithmetic_generator, text_generator;

/* Sets the kind and the variant, and zeroes the rest. False if there is none of that name. */
bool recipe_named(const char *name, feature_recipe *recipe);

static inline const char *recipe_name(const feature_recipe *recipe)
{
    return recipe->kind->variants[recipe->variant];
}

/* The number of features that it makes. */
size_t recipe_width(const feature_recipe *recipe, objective goal);

bool recipes_are_equal(const feature_recipe *one, const feature_recipe *other);

/* What feature `k` of `width` would ideally be for this target. */
static inline float lesson_ideal(objective goal, float target, size_t width, size_t k)
{
    return goal.width > 1 ? (float)((size_t)target % width == k) : target;
}

/* `stored` has the frame's features as its table describes them, with the text of every level. */
source_row source_row_of(const feature_recipe *recipe, const schema *stored, const frame *rows,
                         size_t row);

#endif
