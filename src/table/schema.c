#include "src/table/schema.h"

#include "src/base/json.h"
#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/table/binning.h"

#include <stdio.h>
#include <string.h>

static const char *const order_names[] = {NULL, "day_first", "month_first"};

double schema_mean_bins(const schema *columns)
{
    size_t bins = 0;
    for (size_t c = 0; c < columns->count; c++)
        bins += column_bin_count(&columns->columns[c]);
    return columns->count > 0 ? (double)bins / (double)columns->count : 0;
}

/* NumPy writes its header as a comment. */
static const char *without_remark_sign(const char *name)
{
    return strncmp(name, "# ", 2) == 0 ? name + 2 : name;
}

covey_status schema_find(const schema *columns, const char *name, const char *source,
                         const char *purpose, size_t *index, covey_error *error)
{
    size_t in_other_case = 0;
    for (size_t i = 0; i < columns->count; i++) {
        if (!text_same_folded(without_remark_sign(columns->columns[i].name),
                              without_remark_sign(name)))
            continue;
        *index = i;
        if (strcmp(columns->columns[i].name, name) == 0)
            return COVEY_OK;
        in_other_case++;
    }
    if (in_other_case == 1)
        return COVEY_OK;
    suggestion best = {.typed = name};
    for (size_t i = 0; i < columns->count; i++)
        suggestion_offer(&best, columns->columns[i].name);
    const char *hint = best.hint[0] ? best.hint : " `covey info` lists a table's columns.";
    if (!best.hint[0] && columns->count == 1)
        hint = " It has only one: pass --delimiter if its fields were not split.";
    return BAD_INPUT(error, "%s has no column \"%.200s\" for %s.%s", source, name, purpose, hint);
}

static json_t *texts_to_json(const char *key, const char *const *texts, size_t count)
{
    json_t *listed = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&listed, json_string(texts[i]));
    return json_pack("{so}", key, listed);
}

static json_t *distribution_to_json(const column *described)
{
    return json_pack("{sI sf sf sf sf}", "edge_count", (json_int_t)described->edge_count, "median",
                     described->median, "spread", described->spread, "mean", described->mean,
                     "deviation", described->deviation);
}

bool column_spelling_to_json(const column *described, json_t *object)
{
    char decimal[] = {described->decimal, '\0'};
    int failures = json_object_update_new(
        object, json_pack("{ss* ss* ss*}", "date_order", order_names[described->order], "decimal",
                          *decimal ? decimal : NULL, "unit",
                          *described->unit.text ? described->unit.text : NULL));
    if (described->na.count > 0)
        failures += json_object_update_new(
            object, texts_to_json("na", described->na.items, described->na.count));
    if (described->had_thousands_points)
        failures += json_object_set_new(object, "thousands_points", json_true());
    return failures == 0;
}

static json_t *column_to_json(const column *described)
{
    json_t *common = json_pack("{ss ss sI sb}", "name", described->name, "kind",
                               column_kind_name(described->kind), "missing",
                               (json_int_t)described->missing_count, "identifies_rows",
                               described->identifies_rows);
    json_t *particular = described->kind == COLUMN_CATEGORY
                             ? texts_to_json("levels", described->levels, described->level_count)
                             : distribution_to_json(described);
    int failures = json_object_update_new(common, particular);
    failures += !column_spelling_to_json(described, common);
    if (described->missing_word)
        failures += json_object_set_new(
            common, "missing_word",
            json_pack("[sI]", described->missing_word, (json_int_t)described->missing_word_count));
    if (described->first_level_count > 0)
        failures += json_object_set_new(common, "first_levels",
                                        json_integer((json_int_t)described->first_level_count));
    if (described->had_leading_zeros)
        failures += json_object_set_new(common, "leading_zeros", json_true());
    if (described->is_text)
        failures += json_object_set_new(common, "text", json_true());
    if (described->keeps_blanks_apart)
        failures += json_object_set_new(common, "blanks_apart", json_true());
    if (described->array_shape)
        failures += json_object_set_new(common, "array_shape", json_string(described->array_shape));
    if (described->has_infinities)
        failures += json_object_set_new(common, "finite_range",
                                        json_pack("[ff]", described->least, described->most));
    if (failures == 0)
        return common;
    json_decref(common);
    return NULL;
}

json_t *schema_to_json(const schema *columns, buffer *edges)
{
    json_t *described = json_array();
    for (size_t i = 0; i < columns->count; i++) {
        const column *each = &columns->columns[i];
        json_push(&described, column_to_json(each));
        if (each->kind != COLUMN_CATEGORY)
            buffer_put(edges, each->edges, each->edge_count, sizeof *each->edges);
    }
    return described;
}

/* The texts share one block, since a column may have a million. */
static bool read_texts(const json_t *listed, arena *memory, text_list *read)
{
    size_t count = json_array_size(listed), bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += json_string_length(json_array_get(listed, i)) + 1;
    const char **texts = ARENA_ARRAY(memory, const char *, count);
    char *next = ARENA_ARRAY(memory, char, bytes);
    if (memory->failed || !json_is_array(listed))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(listed, i));
        if (!text)
            return false;
        texts[i] = next;
        next = stpcpy(next, text) + 1;
    }
    *read = (text_list){texts, count};
    return true;
}

bool column_spelling_from_json(const json_t *object, arena *memory, column *read)
{
    const char *order = "", *decimal = "", *unit = "";
    json_t *na = NULL;
    if (json_unpack((json_t *)object, "{s?s s?s s?s s?o}", "date_order", &order, "decimal",
                    &decimal, "unit", &unit, "na", &na) != 0 ||
        !strchr(".,", *decimal) || strlen(unit) >= sizeof read->unit.text)
        return false;
    for (size_t i = ORDER_DAY_FIRST; i < COUNT_OF(order_names); i++)
        if (strcmp(order, order_names[i]) == 0)
            read->order = (date_order)i;
    read->decimal = *decimal;
    read->had_thousands_points = json_is_true(json_object_get(object, "thousands_points"));
    snprintf(read->unit.text, sizeof read->unit.text, "%s", unit);
    return !na || read_texts(na, memory, &read->na);
}

static bool read_levels(const json_t *listed, arena *memory, column *read)
{
    text_list levels;
    if (!read_texts(listed, memory, &levels))
        return false;
    read->levels = levels.items;
    read->level_count = levels.count;
    read->spread = read->deviation = 1;
    return true;
}

static bool read_distribution(json_t *described, cursor *edges, arena *memory, column *read)
{
    json_int_t count = 0;
    if (json_unpack(described, "{sI sF sF sF sF}", "edge_count", &count, "median", &read->median,
                    "spread", &read->spread, "mean", &read->mean, "deviation",
                    &read->deviation) != 0 ||
        count < 0 || count > EDGE_LIMIT)
        return false;
    double *values = ARENA_ARRAY(memory, double, (size_t)count);
    if (!values)
        return false;
    for (json_int_t i = 0; i < count; i++) {
        values[i] = cursor_f64(edges);
        if (!isfinite(values[i]) || (i > 0 && values[i] <= values[i - 1]))
            return false;
    }
    json_t *range = json_object_get(described, "finite_range");
    read->has_infinities = range != NULL;
    if (range &&
        (json_unpack(range, "[FF]", &read->least, &read->most) != 0 || read->least > read->most))
        return false;
    read->edges = values;
    read->edge_count = (size_t)count;
    return read->spread > 0 && read->deviation > 0 && column_build_guide(read, memory);
}

static bool read_column(json_t *described, cursor *edges, arena *memory, column *read)
{
    const char *name = NULL, *kind = NULL;
    json_int_t missing = 0;
    int identifies_rows = false;
    if (json_unpack(described, "{ss ss sI s?b}", "name", &name, "kind", &kind, "missing", &missing,
                    "identifies_rows", &identifies_rows) != 0 ||
        missing < 0 || !column_kind_parse(kind, &read->kind))
        return false;
    read->name = arena_printf(memory, "%s", name);
    const char *shape = json_string_value(json_object_get(described, "array_shape"));
    read->array_shape = shape ? arena_printf(memory, "%s", shape) : NULL;
    read->missing_count = (uint64_t)missing;
    read->identifies_rows = identifies_rows;
    read->had_leading_zeros = json_is_true(json_object_get(described, "leading_zeros"));
    read->is_text =
        read->kind == COLUMN_CATEGORY && json_is_true(json_object_get(described, "text"));
    read->keeps_blanks_apart = json_is_true(json_object_get(described, "blanks_apart"));
    const char *word = NULL;
    json_int_t words = 0;
    if (!column_spelling_from_json(described, memory, read) ||
        json_unpack(described, "{s?[sI]}", "missing_word", &word, &words) != 0)
        return false;
    read->missing_word = word ? arena_printf(memory, "%s", word) : NULL;
    read->missing_word_count = (uint64_t)words;
    if (read->kind != COLUMN_CATEGORY)
        return read_distribution(described, edges, memory, read);
    read->first_level_count =
        (size_t)json_integer_value(json_object_get(described, "first_levels"));
    return read_levels(json_object_get(described, "levels"), memory, read) &&
           read->first_level_count <= read->level_count;
}

covey_status schema_from_json(const json_t *described, cursor edges, const char *source,
                              arena *memory, schema *columns, covey_error *error)
{
    size_t count = json_array_size(described);
    column *read = ARENA_ARRAY(memory, column, count);
    bool intact = read && json_is_array(described) && count <= COLUMN_LIMIT;
    for (size_t i = 0; intact && i < count; i++)
        intact = read_column(json_array_get(described, i), &edges, memory, &read[i]);
    if (memory->failed)
        return NO_MEMORY(error);
    if (!intact || !cursor_finished(&edges))
        return BAD_INPUT(error, "%s is damaged: its list of columns is corrupt", source);
    *columns = (schema){read, count};
    return COVEY_OK;
}
