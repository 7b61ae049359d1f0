/* The caller's memory as a source: the batches of an Arrow stream, and then any arrays. */
#include "src/base/text.h"
#include "src/table/read/arrow_feed.h"
#include "src/table/read/source_kind.h"

typedef struct {
    const double *numbers;
    size_t stride;
    const char *const *strings;
} borrowed_array;

typedef struct {
    size_t rows;
    arrow_fields streamed; /* its `columns` go on with those of the arrays */
    buffer batches;        /* of arrow_array, which are kept since a table is read in passes */
    buffer arrays;         /* of borrowed_array */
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

/* Rows [start, start + total) of the table, which are those of `batch` unless that is NULL. */
static covey_status feed_rows(const array_table *self, const arrow_array *batch, size_t start,
                              size_t total, collector *into, covey_error *error)
{
    const borrowed_array *arrays = BUFFER_ITEMS(&self->arrays, borrowed_array);
    size_t streamed = arrow_field_count(&self->streamed);
    for (size_t first = 0, rows; first < total; first += rows) {
        rows = size_min(collector_room(into), total - first);
        if (batch)
            TRY(arrow_feed(&self->streamed, batch->children, (size_t)batch->offset + first, rows,
                           into, error));
        for (size_t source = streamed; source < into->source_count; source++)
            if (collector_wants(into, source))
                TRY(feed_array(&arrays[source - streamed], source, start + first, rows, into,
                               error));
        TRY(collector_advance(into, rows, error));
        collector_progress(into, (double)(start + first + rows) / (double)self->rows);
    }
    return COVEY_OK;
}

static covey_status feed_arrays(const covey_table *table, collector *into, covey_error *error)
{
    const array_table *self = (const void *)table->content;
    const buffer *columns = &self->streamed.columns;
    TRY(match_columns(into, BUFFER_ITEMS(columns, source_column),
                      BUFFER_COUNT(columns, source_column), error));
    TRY(arrow_fields_check(&self->streamed, into, error));
    if (self->batches.size == 0)
        return feed_rows(self, NULL, 0, self->rows, into, error);
    for (size_t i = 0, start = 0; i < BUFFER_COUNT(&self->batches, arrow_array); i++) {
        const arrow_array *batch = BUFFER_ITEMS(&self->batches, arrow_array) + i;
        TRY(feed_rows(self, batch, start, (size_t)batch->length, into, error));
        start += (size_t)batch->length;
    }
    return COVEY_OK;
}

static void release_arrays(void *content)
{
    array_table *self = content;
    for (size_t i = 0; i < BUFFER_COUNT(&self->batches, arrow_array); i++) {
        arrow_array *batch = BUFFER_ITEMS(&self->batches, arrow_array) + i;
        batch->release(batch);
    }
    lexicon_release(&self->names);
    arrow_fields_release(&self->streamed);
    buffer_release(&self->batches);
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
        return BAD_INPUT(error, "columns can be added only to a table in memory");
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
    buffer_put(&self->streamed.columns, &added, 1, sizeof added);
    return buffer_status(&self->streamed.columns, error);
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

static covey_status refuse_stream(arrow_stream *stream, int cause, covey_error *error)
{
    const char *message = stream->get_last_error(stream);
    return BAD_INPUT(error, "the Arrow stream failed: %s", message ? message : strerror(cause));
}

static covey_status take_columns(covey_table *table, const arrow_schema *described,
                                 covey_error *error)
{
    array_table *self = (void *)table->content;
    if (strcmp(described->format, "+s") != 0)
        return BAD_INPUT(error, "the Arrow stream is a single column. Pass one of record batches.");
    for (int64_t i = 0; i < described->n_children; i++) {
        const arrow_schema *child = described->children[i];
        const char *name = child->name ? child->name : "";
        TRY(arrow_fields_add(&self->streamed, (size_t)i, name, child->format,
                             child->dictionary ? child->dictionary->format : "", &table->memory,
                             error));
        TRY(lexicon_add(&self->names, name, 0, error));
    }
    return COVEY_OK;
}

static covey_status take_batches(array_table *self, arrow_stream *stream, int64_t columns,
                                 covey_error *error)
{
    for (;;) {
        arrow_array batch = {0};
        int cause = stream->get_next(stream, &batch);
        if (cause != 0 || !batch.release)
            return cause != 0 ? refuse_stream(stream, cause, error) : COVEY_OK;
        buffer_put(&self->batches, &batch, 1, sizeof batch);
        if (self->batches.failed) {
            batch.release(&batch);
            return NO_MEMORY(error);
        }
        bool is_whole = batch.n_children == columns && !arrow_may_have_nulls(&batch);
        for (int64_t i = 0; is_whole && i < columns; i++)
            is_whole = batch.children[i]->length >= batch.offset + batch.length;
        if (!is_whole)
            return BAD_INPUT(error, "a batch of the Arrow stream lacks columns, or has null rows");
        self->rows += (size_t)batch.length;
    }
}

static covey_status take_stream(covey_table *table, arrow_stream *stream, covey_error *error)
{
    arrow_schema described = {0};
    int cause = stream->get_schema(stream, &described);
    if (cause != 0)
        return refuse_stream(stream, cause, error);
    int64_t columns = described.n_children;
    covey_status status = take_columns(table, &described, error);
    described.release(&described);
    return status == COVEY_OK ? take_batches((void *)table->content, stream, columns, error)
                              : status;
}

covey_status covey_table_from_arrow(arrow_stream *stream, covey_table **table, covey_error *error)
{
    if (!stream || !stream->release)
        return BAD_INPUT(error, "covey_table_from_arrow needs a stream that is not yet released");
    covey_status status = covey_table_create(0, table, error);
    if (status == COVEY_OK && (status = take_stream(*table, stream, error)) != COVEY_OK) {
        covey_table_free(*table);
        *table = NULL;
    }
    stream->release(stream);
    return status;
}

size_t covey_table_rows(const covey_table *table)
{
    const array_table *self =
        table && table->kind == &array_source ? (const void *)table->content : NULL;
    return self ? self->rows : 0;
}
