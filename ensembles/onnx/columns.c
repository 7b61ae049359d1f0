#include "ensembles/onnx/columns.h"

#include "ensembles/dense/encoder.h"
#include "src/base/text.h"
#include "src/table/parse/levels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One underscore more than any name starts with. */
static const char *free_prefix(const schema *features, const char *const *names, arena *memory)
{
    size_t longest = 0;
    for (size_t f = 0; f < features->count; f++)
        longest = size_max(longest, strspn(names[f], "_"));
    char *prefix = ARENA_ARRAY(memory, char, longest + 2);
    return prefix ? memset(prefix, '_', longest + 1) : NULL;
}

static bool names_a_feature(const schema *features, const char *name)
{
    for (size_t f = 0; f < features->count; f++)
        if (strcmp(features->columns[f].name, name) == 0)
            return true;
    return false;
}

/* Inputs and outputs share one set of names, in which the empty one stands for no value. */
static const char *input_name(const schema *features, const char *name, arena *memory)
{
    if (*name && strcmp(name, PREDICTION_OUTPUT) != 0 && strcmp(name, PROBABILITY_OUTPUT) != 0 &&
        strcmp(name, QUANTILE_OUTPUT) != 0)
        return name;
    do
        name = arena_printf(memory, "%s_", name);
    while (name && names_a_feature(features, name));
    return name;
}

static onnx_value read_number(onnx_graph *graph, const column *feature, onnx_value cells)
{
    for (size_t i = 0; i < feature->na.count; i++) {
        double missing;
        if (!notation_read_na(feature->decimal, feature->na.items[i], &missing))
            continue;
        onnx_value is_missing = ONNX_APPLY(graph, "Equal", cells, onnx_double(graph, missing));
        cells = ONNX_APPLY(graph, "Where", is_missing, onnx_double(graph, NAN), cells);
    }
    return ONNX_APPLY(graph, "Unsqueeze", cells, onnx_column_axis(graph));
}

/* The texts that lead to a level. A graph can only look texts up, so it lists the other spellings
 * that are likely, each with the level that Covey's own reader gives it. */
typedef struct {
    level_set levels;
    notation spelling;
    lexicon listed;
    buffer codes; /* of int64_t, in the order of the listed texts */
} vocabulary;

static covey_status list_text(vocabulary *known, const char *text, covey_error *error)
{
    uint32_t unused;
    double level = UNSEEN_LEVEL;
    if (lexicon_find(&known->listed, text, &unused))
        return COVEY_OK;
    bool is_level = levels_find(&known->levels, text, &level);
    bool is_missing = !is_level && notation_is_missing(&known->spelling, text, false);
    if (!is_level && !is_missing)
        TRY(levels_meet(&known->levels, &known->spelling, text, 0, &level, error));
    if (!is_missing && level == UNSEEN_LEVEL)
        return COVEY_OK;
    buffer_put_u64(&known->codes, is_missing ? (uint64_t)MISSING_CODE : (uint64_t)level);
    TRY(buffer_status(&known->codes, error));
    return lexicon_add(&known->listed, text, 0, error);
}

static covey_status list_forms(vocabulary *known, const char *level, covey_error *error)
{
    covey_status status = COVEY_OK;
    for (text_form form = 0; status == COVEY_OK && form < TEXT_FORM_COUNT; form++) {
        char *text = text_in_form(level, form);
        status = text ? list_text(known, text, error) : NO_MEMORY(error);
        free(text);
    }
    return status;
}

static covey_status list_spellings(vocabulary *known, const column *feature, covey_error *error)
{
    static const char *const truths[] = {"true",  "True",  "TRUE",  "1", "1.0",
                                         "false", "False", "FALSE", "0", "0.0"};
    TRY(levels_adopt(&known->levels, feature, error));
    for (size_t i = 0; i < feature->level_count; i++) {
        double number;
        TRY(list_text(known, feature->levels[i], error));
        TRY(list_forms(known, feature->levels[i], error));
        if (!text_to_number(feature->levels[i], &number))
            continue;
        number_text shortest = text_from_number(number);
        char with_point[sizeof shortest.text + 2];
        snprintf(with_point, sizeof with_point, "%s.0", shortest.text);
        TRY(list_text(known, shortest.text, error));
        TRY(list_text(known, with_point, error));
    }
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        TRY(list_text(known, truths[i], error));
    text_list missing = feature->na.count > 0 ? feature->na : usual_na;
    for (size_t i = 0; i < missing.count; i++)
        TRY(list_text(known, missing.items[i], error));
    return list_text(known, "", error);
}

static onnx_value look_up(onnx_graph *graph, const vocabulary *known, onnx_value cells)
{
    size_t count = known->listed.count;
    const char **texts = ARENA_ARRAY(&graph->memory, const char *, count);
    const char *next = (const char *)known->listed.texts.data;
    for (size_t i = 0; texts && i < count; i++, next += strlen(next) + 1)
        texts[i] = next;
    const onnx_attribute attributes[] = {
        {"keys_strings", .type = ONNX_STRING, .items = texts, .count = count},
        {"values_int64s", .type = ONNX_INT64, .items = known->codes.data, .count = count},
        {"default_int64", .integer = UNSEEN_CODE},
    };
    return onnx_apply_ml(graph, "LabelEncoder", cells, attributes, COUNT_OF(attributes));
}

static covey_status read_category(onnx_graph *graph, const column *feature, onnx_value cells,
                                  onnx_value *codes, covey_error *error)
{
    vocabulary known = {
        .spelling = {.decimal = '.', .na = feature->na, .only_listed_na = feature->na.count > 0}};
    covey_status status = list_spellings(&known, feature, error);
    if (status == COVEY_OK)
        *codes = look_up(graph, &known, cells);
    levels_release(&known.levels);
    lexicon_release(&known.listed);
    buffer_release(&known.codes);
    return status;
}

static onnx_value cells_of_codes(onnx_graph *graph, onnx_value codes)
{
    onnx_value is_missing = ONNX_APPLY(graph, "Equal", codes, onnx_integer(graph, MISSING_CODE));
    onnx_value cells = ONNX_APPLY(graph, "Where", is_missing, onnx_double(graph, NAN),
                                  onnx_cast(graph, codes, ONNX_DOUBLE));
    return ONNX_APPLY(graph, "Unsqueeze", cells, onnx_column_axis(graph));
}

static onnx_value without_rare_levels(onnx_graph *graph, onnx_value codes)
{
    onnx_value has_slot = ONNX_APPLY(graph, "Less", codes, onnx_integer(graph, OWN_SLOT_LIMIT));
    return ONNX_APPLY(graph, "Where", has_slot, codes, onnx_integer(graph, UNSEEN_CODE));
}

covey_status onnx_read_columns(onnx_graph *graph, const schema *features, onnx_columns *columns,
                               covey_error *error)
{
    arena *memory = &graph->memory;
    const char **names = ARENA_ARRAY(memory, const char *, features->count);
    onnx_value *numbers = ARENA_ARRAY(memory, onnx_value, features->count);
    onnx_value *codes = ARENA_ARRAY(memory, onnx_value, features->count);
    onnx_value *cells = ARENA_ARRAY(memory, onnx_value, features->count);
    for (size_t f = 0; !memory->failed && f < features->count; f++)
        names[f] = input_name(features, features->columns[f].name, memory);
    if (memory->failed)
        return NO_MEMORY(error);
    graph->prefix = free_prefix(features, names, memory);

    for (size_t f = 0; !memory->failed && f < features->count; f++) {
        const column *feature = &features->columns[f];
        onnx_input(graph, names[f], feature->kind == COLUMN_CATEGORY ? ONNX_STRING : ONNX_DOUBLE);
        if (feature->kind != COLUMN_CATEGORY) {
            cells[f] = numbers[f] = read_number(graph, feature, names[f]);
            continue;
        }
        TRY(read_category(graph, feature, names[f], &codes[f], error));
        cells[f] = cells_of_codes(graph, codes[f]);
        if (feature->level_count > OWN_SLOT_LIMIT)
            codes[f] = without_rare_levels(graph, codes[f]);
    }
    *columns = (onnx_columns){names, onnx_join(graph, numbers, features->count), codes, cells};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}
