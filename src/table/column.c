#include "src/table/column.h"

bool text_list_copy(const text_list *texts, arena *memory, text_list *copy)
{
    *copy = *texts;
    if (texts->count > 0)
        copy->items = ARENA_ARRAY(memory, const char *, texts->count);
    for (size_t i = 0; copy->items && i < texts->count; i++)
        copy->items[i] = arena_printf(memory, "%s", texts->items[i]);
    return !memory->failed;
}

const char *column_kind_name(column_kind kind)
{
    static const char *const names[] = {"number", "date", "category"};
    return names[kind];
}

bool column_kind_parse(const char *name, column_kind *kind)
{
    for (*kind = COLUMN_NUMBER; *kind <= COLUMN_CATEGORY; ++*kind)
        if (strcmp(name, column_kind_name(*kind)) == 0)
            return true;
    return false;
}

size_t column_bin_count(const column *described)
{
    if (column_is_text_alone(described))
        return BIN_LIMIT;
    if (described->kind == COLUMN_CATEGORY)
        return size_min(described->level_count + 1, BIN_LIMIT);
    return described->edge_count + 2;
}

const char *column_uselessness(const column *described, uint64_t rows)
{
    if (described->missing_count >= rows)
        return "is empty";
    uint64_t present = rows - described->missing_count;
    if (described->missing_count == 0 && column_bin_count(described) <= 2)
        return "is constant";
    bool nearly_unique = present >= FEWEST_IDENTIFIERS && described->level_count > present / 10 * 9;
    if (described->identifies_rows || nearly_unique)
        return "holds identifiers or free text";
    return NULL;
}
