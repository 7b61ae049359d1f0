#include "ensembles/features/feature_set.h"

#include "src/base/json.h"

#include <stdlib.h>

static void put_columns(const schema *made, buffer *out)
{
    buffer edges = {0};
    char *text = NULL;
    buffer_extend(&edges, 0, 1);
    if (json_hand_over(schema_to_json(made, &edges), &text, NULL) == COVEY_OK && !edges.failed) {
        buffer_put_string(out, text);
        buffer_put_sized(out, edges.data, edges.size);
    } else {
        out->failed = true;
    }
    free(text);
    buffer_release(&edges);
}

void recipe_write(const feature_recipe *recipe, buffer *out)
{
    buffer_put_string(out, recipe_name(recipe));
    buffer_put_sized(out, recipe->sources, recipe->source_count * sizeof *recipe->sources);
}

void feature_set_put(const feature_recipe *recipe, const schema *made, const key_table *table,
                     buffer *out)
{
    static const float zeros[GENERATED_WIDTH_LIMIT + 1] = {0};
    key_table blank = {.index.keys = &(uint64_t){0},
                       .width = made->count + recipe->kind->spare_values,
                       .values = zeros};
    buffer entry = {0};
    recipe_write(recipe, &entry);
    put_columns(made, &entry);
    key_table_write(table ? table : &blank, &entry);
    out->failed |= entry.failed;
    buffer_put_sized(out, entry.data, entry.size);
    buffer_release(&entry);
}

bool recipe_read(cursor *in, const schema *own, feature_recipe *recipe)
{
    if (!recipe_named(cursor_string(in), recipe))
        return false;
    cursor sources = cursor_sized(in);
    size_t count = sources.left / sizeof(feature_source);
    if (count < recipe->kind->fewest_sources || count > recipe->kind->most_sources)
        return false;
    recipe->source_count = (uint32_t)count;
    for (feature_source *source = recipe->sources; source < recipe->sources + count; source++) {
        cursor_copy(&sources, source, sizeof *source);
        if (source->feature >= own->count || source->coding >= CODING_COUNT)
            return false;
    }
    return cursor_finished(&sources);
}

static bool read_entry(const problem *posed, cursor in, arena *memory, generated_entry *entry,
                       buffer *columns)
{
    if (!recipe_read(&in, &posed->features, &entry->recipe))
        return false;
    schema made;
    json_t *described = json_loads(cursor_string(&in), 0, NULL);
    covey_status status = schema_from_json(described, cursor_sized(&in), "", memory, &made, NULL);
    json_decref(described);
    entry->first = BUFFER_COUNT(columns, column);
    size_t usual = recipe_width(&entry->recipe, posed->goal);
    entry->width = status == COVEY_OK ? made.count : 0;
    /* One that learned from targets is narrower if an update has added classes since. */
    if (entry->width == 0 || entry->width > usual ||
        (entry->width < usual && entry->recipe.kind->parts == 0))
        return false;
    for (size_t k = 0; k < made.count; k++)
        if (made.columns[k].kind != COLUMN_NUMBER)
            return false;
    buffer_put(columns, made.columns, made.count, sizeof(column));
    size_t values = entry->width + entry->recipe.kind->spare_values;
    return key_table_read(&in, values, memory, &entry->table) && cursor_finished(&in);
}

covey_status feature_set_read(const problem *posed, cursor stored, arena *memory, feature_set *set)
{
    *set = (feature_set){
        .columns = posed->features, .own_count = posed->features.count, .stored = stored};
    if (stored.left == 0)
        return COVEY_OK;
    buffer columns = {0}, entries = {0};
    buffer_put(&columns, posed->features.columns, set->own_count, sizeof(column));
    bool is_intact = true;
    while (is_intact && stored.left > 0) {
        generated_entry entry = {.stored = stored};
        is_intact = read_entry(posed, cursor_sized(&stored), memory, &entry, &columns) &&
                    BUFFER_COUNT(&columns, column) <= 2 * (size_t)COLUMN_LIMIT;
        entry.stored.left -= stored.left;
        buffer_put(&entries, &entry, 1, sizeof entry);
    }
    set->columns =
        (schema){arena_copy(memory, columns.data, columns.size, 1), BUFFER_COUNT(&columns, column)};
    set->entries = arena_copy(memory, entries.data, entries.size, 1);
    set->entry_count = BUFFER_COUNT(&entries, generated_entry);
    bool has_room = !memory->failed && !columns.failed && !entries.failed;
    buffer_release(&columns);
    buffer_release(&entries);
    return !has_room ? COVEY_NO_MEMORY : is_intact ? COVEY_OK : COVEY_BAD_INPUT;
}

const generated_entry *feature_set_entry_of(const feature_set *set, size_t index)
{
    const generated_entry *entry = set->entries;
    while (index >= entry->first + entry->width)
        entry++;
    return entry;
}

bool feature_entry_apply(const generated_entry *entry, const source_row *sources, double *cells)
{
    float features[GENERATED_WIDTH_LIMIT];
    if (!entry->recipe.kind->apply(&entry->recipe, &entry->table, sources, features))
        return false;
    cells_widen(features, CELL_F32, entry->width, cells + entry->first);
    return true;
}

bool feature_set_extend(const feature_set *set, const char *const *texts, double *cells)
{
    for (size_t e = 0; e < set->entry_count; e++) {
        const generated_entry *entry = &set->entries[e];
        const feature_recipe *recipe = &entry->recipe;
        source_row row = {0};
        if (recipe->kind->reads_text && !texts)
            continue;
        for (size_t s = 0; s < recipe->source_count; s++)
            row.cells[s] = cells[recipe->sources[s].feature];
        if (recipe->kind->reads_text && !isnan(row.cells[0]))
            row.text = texts[recipe->sources[0].feature];
        if (!feature_entry_apply(entry, &row, cells))
            return false;
    }
    return true;
}
