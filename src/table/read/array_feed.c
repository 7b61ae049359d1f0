/* The caller's arrays as a source. */
#include "src/base/text.h"
#include "src/table/read/source_kind.h"

typedef struct {
    const double *numbers;
    size_t stride;
    const char *const *strings;
} borrowed_array;

typedef struct {
    size_t rows;
    buffer columns; /* of source_column */
    buffer arrays;  /* of borrowed_array */
    lexicon names;
} array_table;

static covey_status feed_array(const borrowed_array *array, size_t source, size_t first,
                               size_t rows, collector *into, covey_error *error)
{
    if (array->numbers)
        return collector_put_numbers(into, source, 1, array->numbers + first * array->stride,
                                     CELL_F64, array->stride, rows, error);
    for (size_t r = 0; r < rows; r++) {
        const char *text = array->strings[first + r];
        TRY(collector_put_text(into, source, r, text ? text : "", error));
    }
    return COVEY_OK;
}

static covey_status feed_arrays(const covey_table *table, collector *into, covey_error *error)
{
    const array_table *self = (const void *)table->content;
    size_t count = BUFFER_COUNT(&self->columns, source_column);
    const borrowed_array *arrays = BUFFER_ITEMS(&self->arrays, borrowed_array);
    TRY(match_columns(into, BUFFER_ITEMS(&self->columns, source_column), count, error));
    for (size_t first = 0; first < self->rows; first += into->chunk_rows) {
        size_t rows = size_min(into->chunk_rows, self->rows - first);
        for (size_t source = 0; source < count; source++)
            if (collector_wants(into, source))
                TRY(feed_array(&arrays[source], source, first, rows, into, error));
        TRY(collector_advance(into, rows, error));
    }
    return COVEY_OK;
}

static void release_arrays(void *content)
{
    array_table *self = content;
    lexicon_release(&self->names);
    buffer_release(&self->columns);
    buffer_release(&self->arrays);
}

static const source_kind array_source = {.feed = feed_arrays, .release = release_arrays};

covey_status covey_table_create(size_t rows, covey_table **table, covey_error *error)
{
    return source_create(&array_source, &(array_table){.rows = rows}, sizeof(array_table), table,
                         error);
}

static covey_status add_column(covey_table *table, const char *name, column_kind kind,
                               borrowed_array array, covey_error *error)
{
    if (!table || table->kind != &array_source)
        return BAD_INPUT(error, "columns can be added only to a table from covey_table_create");
    array_table *self = (void *)table->content;
    if (!name || !*name || !text_is_utf8(name))
        return BAD_INPUT(error, "a column needs a name, in UTF-8");
    if (self->rows > 0 && !array.numbers && !array.strings)
        return BAD_INPUT(error, "the values of column \"%s\" are NULL", excerpt_of(name).text);
    if (lexicon_find(&self->names, name, &(uint32_t){0}))
        return BAD_INPUT(error, "the table already has a column \"%s\"", excerpt_of(name).text);
    source_column added = {
        .name = arena_printf(&table->memory, "%s", name), .is_typed = true, .kind = kind};
    if (!added.name)
        return NO_MEMORY(error);
    TRY(lexicon_add(&self->names, name, 0, error));
    buffer_put(&self->arrays, &array, 1, sizeof array);
    TRY(buffer_status(&self->arrays, error));
    buffer_put(&self->columns, &added, 1, sizeof added);
    return buffer_status(&self->columns, error);
}

covey_status covey_table_add_numbers(covey_table *table, const char *name, const double *values,
                                     size_t stride, covey_error *error)
{
    borrowed_array array = {.numbers = values, .stride = stride};
    return add_column(table, name, COLUMN_NUMBER, array, error);
}

covey_status covey_table_add_strings(covey_table *table, const char *name,
                                     const char *const *values, covey_error *error)
{
    return add_column(table, name, COLUMN_CATEGORY, (borrowed_array){.strings = values}, error);
}
