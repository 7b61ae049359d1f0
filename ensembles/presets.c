#include "ensembles/presets.h"

#include "ensembles/dense/epochs.h"
#include "ensembles/features/screening.h"
#include "ensembles/spec_space.h"
#include "src/base/buffer.h"
#include "src/base/sizes.h"
#include "src/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    SMALL_ROWS = 5000,
    FOREST_ROWS = 20000, /* beyond this, forests make large models and seldom earn a weight */
    LARGE_ROWS = 200000,
    LEAF_SCALE_ROWS = 1 << 20,
    NETWORK_VISITS = 24000000, /* of rows in all epochs, for a table that has millions */
    FEW_FEATURES = 16,
    WIDE_FEATURES = 200,
    MANY_OUTPUTS = 5,
    LINEAR_CELLS = 1 << 23, /* beyond this, a linear model encodes its rows again on every pass */
    LIGHT_LOAD =
        50000, /* rows of a narrow table with one output, on which boosting takes seconds */
};

/* What presets know of a table. */
typedef struct {
    double rows, cells;
    bool is_sharded, is_small, has_few_features, is_wide, is_narrowed, has_many_outputs;
    bool is_short;       /* for its width, so that most of its columns can only mislead */
    double pace;         /* from 1 to 4: how much faster boosting must learn to stay affordable */
    double column_scale; /* at most 1: shrinks the share of the features that a tree sees */
    double leaf_scale;   /* from 1 to 4: millions of rows bear larger trees */
} table_profile;

/* Remembers a failure, like a buffer. It passes over members that would see only some rows, or
 * that can't follow a column's direction. */
typedef struct {
    buffer specs;  /* of member_spec */
    buffer spaces; /* of const char *, which live in `memory` */
    arena *memory;
    bool is_sharded, has_directions;
    covey_status status;
    covey_error *error;
} spec_list;

PRINTF_LIKE(2) static void add(spec_list *list, const char *format, ...)
{
    char text[SPEC_TEXT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    member_spec spec;
    if (list->status == COVEY_OK)
        list->status = spec_space_draw(text, NULL, &(random_stream){0}, &spec, list->error);
    if (list->status != COVEY_OK || (list->is_sharded && spec.span == SPAN_SHARD) ||
        (list->has_directions && !spec.kind->keeps_directions))
        return;
    const char *space = spec_is_space(text) ? arena_printf(list->memory, "%s", text) : NULL;
    if (space)
        buffer_put(&list->spaces, (const void *)&space, 1, sizeof space);
    else
        buffer_put(&list->specs, &spec, 1, sizeof spec);
    if (list->specs.failed || list->spaces.failed || list->memory->failed)
        list->status = NO_MEMORY(list->error);
}

/* Two significant digits, whatever the locale. */
static number_text rounded(double value)
{
    double scale = 1;
    while (value > 0 && value * scale < 10)
        scale *= 10;
    return text_from_number(round(value * scale) / scale);
}

static table_profile profile_of(const preset_shape *shape)
{
    double rows = (double)shape->rows;
    double features = (double)shape->posed->features.count;
    double outputs = (double)shape->posed->goal.width;
    double load = rows * outputs * (features + 30) / 50; /* a row costs 30 features' worth anyway */
    return (table_profile){.rows = rows,
                           .cells = rows * features,
                           .is_sharded = shape->shard_count > 1,
                           .is_small = (rows < SMALL_ROWS),
                           .has_few_features = (features <= FEW_FEATURES),
                           .is_wide = (features > WIDE_FEATURES),
                           .is_narrowed = (features > WIDE_TABLE),
                           .is_short = (rows < 10 * features),
                           .has_many_outputs = outputs >= MANY_OUTPUTS,
                           .pace = fmin(fmax(sqrt(load / LIGHT_LOAD), 1), 4),
                           .column_scale = fmin(100 / features, 1),
                           .leaf_scale = fmin(fmax(sqrt(rows / LEAF_SCALE_ROWS), 1), 4)};
}

/* Boosting as it would be on a small table. Runs get shorter as their rate rises. */
typedef struct {
    double rate, columns;
    unsigned leaves, min_leaf;
    double l2, rows;
    bool random;
} booster;

static const char *features_setting(feature_level level)
{
    return level == FEATURES_ALL ? ",features=all" : "";
}

/* Of a wide table, a member sees either the columns that screening chose, or a few at a time. */
static void add_booster(spec_list *list, const table_profile *table, feature_level level,
                        booster plan)
{
    level = table->is_narrowed && table->is_short ? FEATURES_ALL : level;
    double column_scale = table->is_narrowed && level == FEATURES_ALL ? 1 : table->column_scale;
    double rate = fmin(plan.rate * table->pace, 0.25);
    double length = table->has_many_outputs && table->pace > 2 ? 40 : 90;
    add(list,
        "gbt:%strees=%.0f,rate=%s,patience=%.0f,leaves=%u,min_leaf=%u,l2=%s,columns=%s%s%s%s%s",
        table->is_sharded ? "span=all," : "", round(length / rate / 50) * 50, rounded(rate).text,
        fmax(round(2 / rate), 15), (unsigned)(plan.leaves * table->leaf_scale), plan.min_leaf,
        rounded(plan.l2).text, rounded(plan.columns * column_scale).text,
        plan.rows < 1 ? ",rows=" : "", plan.rows < 1 ? rounded(plan.rows).text : "",
        plan.random ? ",random=1" : "", features_setting(level));
}

typedef struct {
    const char *hidden;
    double frequency; /* of the embeddings of numbers; 0 for none */
    double rate, decay, dropout;
    unsigned epochs, batch; /* 0 leaves them to the learner */
} network_plan;

static void add_network(spec_list *list, const table_profile *table, feature_level level,
                        network_plan plan)
{
    bool embeds = plan.frequency > 0 && !table->is_wide;
    char epochs[32] = "", batch[32] = "";
    if (table->rows * (plan.epochs ? plan.epochs : FEWEST_EPOCHS) > NETWORK_VISITS &&
        table->is_sharded)
        plan.epochs = (unsigned)ceil(NETWORK_VISITS / table->rows);
    if (plan.epochs > 0)
        snprintf(epochs, sizeof epochs, ",epochs=%u", plan.epochs);
    if (plan.batch > 0)
        snprintf(batch, sizeof batch, ",batch=%u", plan.batch);
    add(list, "mlp:%shidden=%s,%s=%s,rate=%s,decay=%s,dropout=%s%s%s%s",
        table->is_sharded ? "span=table," : "", plan.hidden, embeds ? "frequency" : "embed",
        rounded(embeds ? plan.frequency : 0).text,
        rounded(table->is_wide ? plan.rate / 4 : plan.rate).text, rounded(plan.decay).text,
        rounded(plan.dropout).text, epochs, batch, features_setting(level));
}

/* On few rows a short network is the best single member, and small trees are enough beside it. */
static size_t list_fast_for_few_rows(const table_profile *table, spec_list *list)
{
    if (table->has_many_outputs) {
        add_network(list, table, FEATURES_BASIC,
                    (network_plan){"96x96", 0, 0.03, 0.1, 0.05, 24, 0});
        add(list, "extra:trees=20");
        add_booster(list, table, FEATURES_BASIC, (booster){0.25, 0.3, 8, 5, 1, 1, false});
        return 4;
    }
    add_network(list, table, FEATURES_BASIC,
                (network_plan){"48x48", table->has_few_features ? 5 : 0, 0.03, 0.1, 0.05, 16, 0});
    add_booster(list, table, FEATURES_BASIC, (booster){0.12, 0.5, 20, 5, 1, 1, false});
    add_booster(list, table, FEATURES_BASIC, (booster){0.15, 0.6, 10, 3, 1, 1, true});
    return 4;
}

static size_t list_fast(const table_profile *table, spec_list *list)
{
    if (table->is_small && table->pace <= 2)
        return list_fast_for_few_rows(table, list);
    if (table->has_many_outputs || table->is_wide)
        add_network(list, table, FEATURES_BASIC,
                    (network_plan){"128x128", 0, 0.015, 0.1, 0.05, 20, 0});
    if (table->has_many_outputs && table->pace > 2) {
        add(list, "extra:trees=20,min_leaf=2");
        return 3;
    }
    add_booster(list, table, FEATURES_BASIC, (booster){0.1, 0.5, 31, 5, 1, 1, false});
    if (table->pace < 2)
        add_booster(list, table, FEATURES_BASIC, (booster){0.12, 0.9, 31, 5, 1, 1, true});
    return table->pace < 2 ? 5 : 3;
}

/* Boosting grows a tree for each class, while a network's cost hardly depends on their number. */
static void list_for_many_classes(const table_profile *table, spec_list *list)
{
    add_network(list, table, FEATURES_BASIC,
                (network_plan){"128x128x128", 0, 0.015, 0.1, 0.05, 0, 0});
    add_booster(list, table, FEATURES_BASIC, (booster){0.06, 0.5, 24, 10, 0.1, 1, !table->is_wide});
    add_network(list, table, FEATURES_BASIC, (network_plan){"192x96", 0.2, 0.015, 0.1, 0.1, 0, 0});
}

/* Networks take nearly all the weight here, and each boosted model costs as much as all of them. */
static void list_for_few_rows_of_many_classes(const table_profile *table, spec_list *list)
{
    add_network(list, table, FEATURES_BASIC, (network_plan){"96x96x96", 1, 0.02, 0.1, 0.05, 0, 0});
    add_booster(list, table, FEATURES_BASIC, (booster){0.08, 0.5, 16, 5, 1, 0.8, false});
    add_network(list, table, FEATURES_BASIC, (network_plan){"128x128", 0, 0.02, 0.3, 0.2, 0, 128});
    add_booster(list, table, FEATURES_BASIC, (booster){0.08, 0.6, 10, 3, 1, 1, true});
    add_network(list, table, FEATURES_BASIC, (network_plan){"64x64", 15, 0.02, 0.1, 0.1, 0, 0});
    add_network(list, table, FEATURES_BASIC, (network_plan){"64x64", 0, 0.015, 0.1, 0.05, 0, 0});
}

/* So that few rows still give a short network some hundreds of steps. */
static unsigned at_least(unsigned epochs, const table_profile *table)
{
    return (unsigned)fmin(epochs * fmax(SMALL_ROWS / table->rows, 1), 40);
}

/* In the order in which a greedy choice took them, by their gain for their cost over many tables:
 * see docs/benchmarks.md. A large table gets those that see it most differently. */
static void list_for_few_outputs(const table_profile *table, spec_list *list)
{
    bool is_large = table->rows > LARGE_ROWS;
    add_booster(list, table, FEATURES_ALL, (booster){0.03, 0.5, 127, 10, 10, 0.8, false});
    add_network(list, table, FEATURES_ALL,
                (network_plan){"64x64", 0, 0.015, 0.1, 0.05, at_least(4, table), 0});
    add_booster(list, table, FEATURES_BASIC, (booster){0.04, 0.9, 63, 3, 1, 1, true});
    if (!is_large)
        add_booster(list, table, FEATURES_ALL, (booster){0.03, 0.5, 6, 5, 1, 0.7, false});
    add_booster(list, table, FEATURES_ALL, (booster){0.03, 0.3, 31, 3, 0.1, 1, false});
    if (!is_large && !table->is_wide)
        add(list, "linear:penalty=10,iterations=60");
    add_network(list, table, FEATURES_BASIC, (network_plan){"64x64", 15, 0.02, 0.1, 0.1, 0, 0});
    if (!is_large && !table->is_small)
        add_booster(list, table, FEATURES_ALL, (booster){0.04, 0.9, 63, 3, 1, 1, true});
    if (!is_large)
        add_network(list, table, FEATURES_ALL,
                    (network_plan){"64x64", 3, 0.015, 0.1, 0.1, at_least(8, table), 0});
    add_network(list, table, FEATURES_ALL, (network_plan){"96x96x96", 1, 0.02, 0.1, 0.05, 0, 0});
}

/* Smoother members, which cost little on few rows and often win there. */
static void list_for_few_rows(const table_profile *table, spec_list *list)
{
    if (!table->has_many_outputs)
        add_booster(list, table, FEATURES_BASIC, (booster){0.03, 1, 12, 3, 1, 0.7, true});
    add_network(list, table, FEATURES_BASIC, (network_plan){"64x64", 0.3, 0.01, 0.3, 0.2, 40, 0});
    add(list, "forest:trees=60,min_leaf=2");
    if (!table->is_wide)
        add(list, "linear:penalty=0.05");
}

static size_t list_default(const table_profile *table, spec_list *list)
{
    bool has_many_classes = table->has_many_outputs && (table->pace > 2 || table->is_small);
    if (has_many_classes && table->pace > 2)
        list_for_many_classes(table, list);
    else if (has_many_classes)
        list_for_few_rows_of_many_classes(table, list);
    else
        list_for_few_outputs(table, list);
    if (table->is_small)
        list_for_few_rows(table, list);
    if (table->rows < FOREST_ROWS)
        add(list, "extra:trees=%d%s%s", table->is_small ? 60 : 30,
            table->is_wide ? "" : ",columns=0.5",
            has_many_classes ? "" : ",min_leaf=2,features=all");
    if (table->rows < FOREST_ROWS && !table->is_wide && has_many_classes)
        add(list, "linear");
    if (table->is_small)
        return 8;
    return table->rows > LARGE_ROWS ? 3 : 5;
}

bool preset_has_features(const preset *members, feature_level level)
{
    for (size_t i = 0; i < members->member_count; i++)
        if (members->members[i].features == level)
            return true;
    for (size_t i = 0; i < members->spaces.count; i++)
        if (level == FEATURES_BASIC ||
            spec_space_offers(members->spaces.items[i], "features", "all"))
            return true;
    return false;
}

/* The default members, and the spaces that are searched once those are fitted. */
static size_t list_best(const table_profile *table, spec_list *list)
{
    size_t folds = list_default(table, list);
    /* Screening comes first, so for candidates alone it would delay the default members. */
    preset usual = {.members = BUFFER_ITEMS(&list->specs, member_spec),
                    .member_count = BUFFER_COUNT(&list->specs, member_spec)};
    bool screens = preset_has_features(&usual, FEATURES_ALL);
    const char *features = table->is_narrowed && table->is_short ? "all"
                           : screens                             ? "all|basic"
                                                                 : "basic";
    add(list,
        "gbt:%strees=%.0f,rate=%s..%s,patience=%.0f,leaves=4..%.0f,min_leaf=2..50,l2=0.03..20,"
        "columns=0.15..1,rows=0.6..1,random=0|1,features=%s",
        table->is_sharded ? "span=all," : "", round(120 / table->pace) * 50,
        rounded(0.012 * table->pace).text, rounded(0.04 * table->pace).text,
        round(100 / table->pace), table->is_small ? 64 : 256 * table->leaf_scale, features);
    double epochs =
        fmin(fmax(3e6 / table->rows, fmin(12, ceil(NETWORK_VISITS / table->rows))), 200);
    add(list,
        "mlp:%shidden=%s|128x128|96x96x96|128x128x128|256x256,embed=%s,frequency=0.1..30,"
        "rate=0.003..0.025,decay=0.03..0.4,dropout=0.02..0.25,epochs=%.0f..%.0f,features=%s",
        table->is_sharded ? "span=table," : "",
        table->is_small ? "48x48|64x64" : "64x64|256x256x256", table->is_wide ? "0" : "0|8|8|16",
        ceil(epochs / 12), epochs, features);
    if (table->rows <= LARGE_ROWS)
        add(list, "extra:trees=60,min_leaf=%.0f..12,columns=0.15..1,features=%s",
            1 + floor(table->rows / FOREST_ROWS), features);
    return folds;
}

/* Their best inputs are nearly the answer, so stackers are small and smooth. With many classes,
 * most inputs are nearly always 0, and only a linear model makes good use of them. */
static size_t list_stackers(const table_profile *table, spec_list *list)
{
    bool affords_linear = table->cells <= LINEAR_CELLS;
    add_network(list, table, FEATURES_BASIC, (network_plan){"96x96", 0, 0.008, 0.1, 0.05, 20, 0});
    if (affords_linear)
        add(list, "linear:penalty=10");
    if (affords_linear && table->has_many_outputs) {
        add(list, "linear:penalty=60");
        return 0;
    }
    if (!table->has_many_outputs)
        add_booster(list, table, FEATURES_BASIC, (booster){0.03, 0.5, 8, 40, 5, 0.8, false});
    if (table->rows <= LARGE_ROWS)
        add(list, "extra:trees=40,min_leaf=%.0f,columns=%s", 5 + floor(table->rows / 4000),
            rounded((table->has_many_outputs ? 0.15 : 0.5) * table->column_scale).text);
    return 0;
}

/* Lists its members, and returns its number of folds. */
typedef size_t member_lister(const table_profile *table, spec_list *list);

static covey_status draw_up(member_lister *list_members, const preset_shape *shape, arena *memory,
                            preset *chosen, covey_error *error)
{
    table_profile table = profile_of(shape);
    spec_list list = {.memory = memory, .is_sharded = table.is_sharded, .error = error};
    for (size_t f = 0; f < shape->posed->features.count; f++)
        list.has_directions |= shape->posed->features.columns[f].direction != 0;
    chosen->folds = list_members(&table, &list);
    chosen->spaces =
        (text_list){(const char **)arena_copy(memory, list.spaces.data, list.spaces.size, 1),
                    BUFFER_COUNT(&list.spaces, const char *)};
    buffer_release(&list.spaces);
    chosen->member_count = BUFFER_COUNT(&list.specs, member_spec);
    chosen->members = arena_copy(memory, list.specs.data, list.specs.size, 1);
    buffer_release(&list.specs);
    return !memory->failed ? list.status : NO_MEMORY(error);
}

static const struct {
    const char *name;
    member_lister *list_members;
} presets[] = {{"fast", list_fast}, {"default", list_default}, {"best", list_best}};

const char *preset_name_at(size_t index)
{
    return index < COUNT_OF(presets) ? presets[index].name : NULL;
}

covey_status preset_choose(const char *name, const preset_shape *shape, arena *memory,
                           preset *chosen, covey_error *error)
{
    suggestion nearest = {.typed = name ? name : "default"};
    size_t index = 0;
    for (; index < COUNT_OF(presets) && strcmp(presets[index].name, nearest.typed) != 0; index++)
        suggestion_offer(&nearest, presets[index].name);
    if (index == COUNT_OF(presets))
        return BAD_INPUT(error, "there is no preset \"%s\". They are fast, default and best.%s",
                         name, nearest.hint);
    return draw_up(presets[index].list_members, shape, memory, chosen, error);
}

covey_status preset_stackers(const preset_shape *shape, arena *memory, preset *chosen,
                             covey_error *error)
{
    return draw_up(list_stackers, shape, memory, chosen, error);
}
