#include "src/table/read/source.h"

#include "src/base/hdf5_scope.h"
#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/table/parse/diagnosis.h"
#include "src/table/read/readers.h"
#include "src/table/store/prepared.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const double *numbers;
    size_t stride;
    const char *const *strings;
} borrowed_array;

struct covey_table {
    arena memory;

    const char *path;   /* as given; NULL for a table in memory */
    const char *file;   /* without the object */
    const char *object; /* within an HDF5 file, or NULL */
    bool is_stream;

    size_t rows;
    buffer columns; /* of source_column */
    buffer arrays;  /* of borrowed_array */
    lexicon names;
};

covey_status covey_table_create(size_t rows, covey_table **table, covey_error *error)
{
    if (!table)
        return BAD_INPUT(error, "there is nowhere to put the table: `table` is NULL");
    *table = calloc(1, sizeof **table);
    if (!*table)
        return NO_MEMORY(error);
    (*table)->rows = rows;
    return COVEY_OK;
}

static covey_status locate(covey_table *table, const char *path, covey_error *error)
{
    if (!path)
        return BAD_INPUT(error, "covey_table_open needs a path");
    table->is_stream = strcmp(path, "-") == 0;
    if (table->is_stream) {
        table->path = "standard input";
        return COVEY_OK;
    }
    char *parts = arena_printf(&table->memory, "%s", path);
    table->path = arena_printf(&table->memory, "%s", path);
    if (table->memory.failed)
        return NO_MEMORY(error);
    table->object = hdf5_split_path(parts);
    table->file = parts;
    file readable = {0};
    TRY(file_open(&readable, table->file, error));
    file_release(&readable);
    /* Without its signature it would be read as text, and the complaint would be about that. */
    bool is_named_hdf5 = text_ends_with(parts, ".h5") || text_ends_with(parts, ".hdf5");
    return is_named_hdf5 ? hdf5_check_signature(parts, error) : COVEY_OK;
}

covey_status covey_table_open(const char *path, covey_table **table, covey_error *error)
{
    TRY(covey_table_create(0, table, error));
    covey_status status = locate(*table, path, error);
    if (status != COVEY_OK) {
        covey_table_free(*table);
        *table = NULL;
    }
    return status;
}

static covey_status add_column(covey_table *table, const char *name, source_form form,
                               borrowed_array array, covey_error *error)
{
    if (!table || table->path)
        return BAD_INPUT(error, "columns can be added only to a table from covey_table_create");
    if (!name || !*name || !text_is_utf8(name))
        return BAD_INPUT(error, "a column needs a name, in UTF-8");
    if (table->rows > 0 && !array.numbers && !array.strings)
        return BAD_INPUT(error, "the values of column \"%s\" are NULL", excerpt_of(name).text);
    if (lexicon_find(&table->names, name, &(uint32_t){0}))
        return BAD_INPUT(error, "the table already has a column \"%s\"", excerpt_of(name).text);
    source_column added = {.name = arena_printf(&table->memory, "%s", name), .form = form};
    if (!added.name)
        return NO_MEMORY(error);
    TRY(lexicon_add(&table->names, name, 0, error));
    buffer_put(&table->arrays, &array, 1, sizeof array);
    TRY(buffer_status(&table->arrays, error));
    buffer_put(&table->columns, &added, 1, sizeof added);
    return buffer_status(&table->columns, error);
}

covey_status covey_table_add_numbers(covey_table *table, const char *name, const double *values,
                                     size_t stride, covey_error *error)
{
    borrowed_array array = {.numbers = values, .stride = stride};
    return add_column(table, name, FORM_NUMBER, array, error);
}

covey_status covey_table_add_strings(covey_table *table, const char *name,
                                     const char *const *values, covey_error *error)
{
    return add_column(table, name, FORM_LABEL, (borrowed_array){.strings = values}, error);
}

void covey_table_free(covey_table *table)
{
    if (!table)
        return;
    lexicon_release(&table->names);
    buffer_release(&table->columns);
    buffer_release(&table->arrays);
    arena_release(&table->memory);
    free(table);
}

const char *source_name(const covey_table *table)
{
    return table->path ? table->path : "the table in memory";
}

const char *source_file(const covey_table *table)
{
    return table->file;
}

const char *source_origin(const covey_table *table)
{
    return table->is_stream ? "/dev/stdin" : table->file;
}

bool source_is_stream(const covey_table *table)
{
    return table->is_stream;
}

static covey_status feed_array(const borrowed_array *array, size_t source, size_t first,
                               size_t rows, collector *into, covey_error *error)
{
    if (array->numbers) {
        double numbers[CHUNK_ROW_LIMIT];
        for (size_t r = 0; r < rows; r++)
            numbers[r] = array->numbers[(first + r) * array->stride];
        return collector_put_numbers(into, source, 1, numbers, rows, error);
    }
    for (size_t r = 0; r < rows; r++) {
        const char *text = array->strings[first + r];
        TRY(collector_put_text(into, source, r, text ? text : "", error));
    }
    return COVEY_OK;
}

static covey_status feed_arrays(const covey_table *table, collector *into, covey_error *error)
{
    size_t count = BUFFER_COUNT(&table->columns, source_column);
    const borrowed_array *arrays = BUFFER_ITEMS(&table->arrays, borrowed_array);
    TRY(collector_begin(into, BUFFER_ITEMS(&table->columns, source_column), count, error));
    for (size_t first = 0; first < table->rows; first += into->chunk_rows) {
        size_t rows = size_min(into->chunk_rows, table->rows - first);
        for (size_t source = 0; source < count; source++)
            if (collector_wants(into, source))
                TRY(feed_array(&arrays[source], source, first, rows, into, error));
        TRY(collector_advance(into, rows, error));
    }
    return COVEY_OK;
}

static bool is_hdf5(const covey_table *table)
{
    return table->object || (table->file && hdf5_has_signature(table->file));
}

covey_status source_check_options(const covey_table *table, const read_options *options,
                                  covey_error *error)
{
    const char *for_csv = options->delimiter   ? "--delimiter"
                          : options->encoding  ? "--encoding"
                          : options->no_header ? "--no-header"
                                               : NULL;
    const char *for_text = options->decimal     ? "--decimal"
                           : options->thousands ? "--thousands"
                                                : for_csv;
    if (!for_text || !is_hdf5(table))
        return COVEY_OK;
    if (prepared_is_file(table->file))
        return BAD_INPUT(error,
                         "%s is an imported table, whose text is read already, so %s can't apply. "
                         "Pass it to `covey import` instead.",
                         table->path, for_text);
    return for_csv ? BAD_INPUT(error, "%s is an HDF5 file, and %s is for CSV. Drop it.",
                               table->path, for_csv)
                   : COVEY_OK;
}

covey_status table_feed(const covey_table *table, collector *into, covey_error *error)
{
    if (!table->path)
        return feed_arrays(table, into, error);
    if (table->is_stream)
        return csv_feed_standard_input(into, error);
    if (!is_hdf5(table))
        return csv_feed(table->file, into, error);
    if (prepared_is_file(table->file))
        return prepared_feed(table->file, into, error);
    return hdf5_feed(table->file, table->object ? table->object : "/", into, error);
}

covey_status source_read_as(const covey_table *table, const read_options *options,
                            const column *const *wanted, size_t width, chunk_sink sink, void *user,
                            covey_error *error)
{
    return source_read_keeping(table, options, wanted, width, (text_list){0}, sink, user, error);
}

covey_status source_read_keeping(const covey_table *table, const read_options *options,
                                 const column *const *wanted, size_t width, text_list kept,
                                 chunk_sink sink, void *user, covey_error *error)
{
    static const column *const nothing[1];
    collector into = {.options = options,
                      .wanted = width > 0 ? wanted : nothing,
                      .width = width,
                      .sink = sink,
                      .user = user,
                      .kept.names = kept};
    covey_status status = collector_run(&into, table, error);
    if (status == COVEY_OK)
        diagnose_doubts(into.readers, width, &into.context);
    collector_release(&into);
    return status;
}
