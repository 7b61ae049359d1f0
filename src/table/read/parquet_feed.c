/* Parquet files as a source. */
#include "src/base/text.h"
#include "src/table/read/arrow_feed.h"
#include "src/table/read/source_kind.h"

typedef struct {
    collector *into;
    arrow_fields list;
    arena memory;
    arrow_array **children; /* of the batch at hand, for each of the file's columns */
} parquet_reader;

static covey_status read_schema(parquet_reader *self, const char *path, covey_error *error)
{
    collector *into = self->into;
    buffer request = {0};
    cursor answer;
    size_t count = 0;
    TRY(parquet_link_open(&into->parquet, into->context.source, NULL, error));
    buffer_put_string(&request, path);
    TRY(parquet_link_ask(&into->parquet, PARQUET_OPEN, &request, &answer, error));
    while (answer.left > 0 && !answer.failed) {
        const char *name = cursor_string(&answer), *format = cursor_string(&answer);
        covey_status status = arrow_fields_add(&self->list, count++, name, format,
                                               cursor_string(&answer), &self->memory, error);
        if (status != COVEY_OK)
            return FAIL(error, status, "%s: %s", into->context.source, error->message);
    }
    self->children = ARENA_ARRAY(&self->memory, arrow_array *, count);
    return self->children ? COVEY_OK : NO_MEMORY(error);
}

static const arrow_field *field_at(const parquet_reader *self, size_t source)
{
    return BUFFER_ITEMS(&self->list.fields, arrow_field) + source;
}

static covey_status select_columns(const parquet_reader *self, covey_error *error)
{
    buffer request = {0};
    for (size_t source = 0; source < arrow_field_count(&self->list); source++)
        if (collector_wants(self->into, source))
            buffer_put_u64(&request, field_at(self, source)->child);
    return parquet_link_ask(&self->into->parquet, PARQUET_SELECT, &request, NULL, error);
}

/* The helper has validated it. Borrows from `batch`, and gives NULL without memory. */
static arrow_array *take_array(cursor *batch, arena *memory)
{
    arrow_array *array = ARENA_ARRAY(memory, arrow_array, 1);
    if (!array)
        return NULL;
    array->length = (int64_t)cursor_u64(batch);
    array->null_count = (int64_t)cursor_u64(batch);
    array->offset = (int64_t)cursor_u64(batch);
    array->n_buffers = (int64_t)cursor_u64(batch);
    array->buffers = ARENA_ARRAY(memory, const void *, (size_t)array->n_buffers);
    for (int64_t i = 0; array->buffers && i < array->n_buffers; i++) {
        cursor bytes = cursor_sized(batch);
        array->buffers[i] = bytes.left > 0 ? bytes.next : NULL;
    }
    return array;
}

static covey_status feed_batch(parquet_reader *self, cursor batch, arena *memory,
                               covey_error *error)
{
    collector *into = self->into;
    size_t total = cursor_u64(&batch);
    for (size_t source = 0; source < arrow_field_count(&self->list); source++) {
        const arrow_field *field = field_at(self, source);
        if (!collector_wants(into, source))
            continue;
        arrow_array *array = self->children[field->child] = take_array(&batch, memory);
        if (array && field->indices.family != ARROW_NULL)
            array->dictionary = take_array(&batch, memory);
    }
    if (memory->failed)
        return NO_MEMORY(error);
    if (!cursor_finished(&batch))
        return FAIL(error, COVEY_FAILED, "covey-parquet is of another version. Install both anew.");
    for (size_t first = 0, rows; first < total; first += rows) {
        rows = size_min(collector_room(into), total - first);
        TRY(arrow_feed(&self->list, self->children, first, rows, into, error));
        TRY(collector_advance(into, rows, error));
    }
    return COVEY_OK;
}

static covey_status read_file(parquet_reader *self, const char *path, covey_error *error)
{
    TRY(read_schema(self, path, error));
    TRY(match_columns(self->into, BUFFER_ITEMS(&self->list.columns, source_column),
                      arrow_field_count(&self->list), error));
    TRY(arrow_fields_check(&self->list, self->into, error));
    TRY(select_columns(self, error));
    for (;;) {
        cursor batch;
        TRY(parquet_link_ask(&self->into->parquet, PARQUET_READ, NULL, &batch, error));
        if (batch.left == 0)
            return COVEY_OK;
        collector_progress(self->into, cursor_f64(&batch));
        arena memory = {0};
        covey_status status = feed_batch(self, batch, &memory, error);
        arena_release(&memory);
        TRY(status);
    }
}

static covey_status feed(const covey_table *table, collector *into, covey_error *error)
{
    parquet_reader reader = {.into = into};
    covey_error unheard;
    covey_status status = read_file(&reader, table->file, error ? error : &unheard);
    arrow_fields_release(&reader.list);
    arena_release(&reader.memory);
    return status;
}

/* A damaged file with such a name would be read as text, and the complaint would be about that. */
static bool claims(const covey_table *table)
{
    return !table->object &&
           (text_ends_with(table->file, ".parquet") || parquet_is_file(table->file));
}

static covey_status check_path(const covey_table *table, covey_error *error)
{
    TRY(source_check_readable(table, error));
    return parquet_check_available(table->name, error);
}

static covey_status check_options(const covey_table *table, const read_options *options,
                                  covey_error *error)
{
    return source_refuse_csv_options(table, "a Parquet file", options, error);
}

const source_kind parquet_source = {claims, check_path, check_options, .feed = feed};
