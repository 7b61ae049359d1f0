/* HDF5 only says where the columns are. Passes read them through a descriptor of our own, so they
 * hold no lock, and go on seeing this run when the next one replaces the file. */
#include "src/telemetry/tracefile/read.h"

#include "src/base/text.h"
#include "src/telemetry/tracefile/columns.h"
#include "src/telemetry/tracefile/heading.h"

#include <stdlib.h>
#include <string.h>

const archive_format trace_format = {"trace", 2};

enum { BLOCK_ROWS = 1 << 12, CHECKED_AT_ONCE = 1 << 16 };

typedef struct {
    trace_column column;
    archive_array array;
    bool is_checked;
} stored_column;

typedef struct {
    trace run;
    file source;
    json_t *manifest;
    rank_facts *ranks;
    stored_column *columns;
    size_t column_count;
    arena memory;
} finished_trace;

/* What one pass needs. A field that the file lacks or that never changes is set once. */
typedef struct {
    span batch[SPAN_BATCH];
    size_t count;
    const stored_column *columns[SPAN_COLUMNS];
    uint8_t blocks[SPAN_COLUMNS][BLOCK_ROWS * sizeof(uint64_t)];
} trace_pass;

static covey_status check_once(const file *source, stored_column *stored, covey_error *error)
{
    if (stored->is_checked)
        return COVEY_OK;
    uint8_t bytes[CHECKED_AT_ONCE];
    uint32_t checksum = 0;
    size_t size = stored->array.shape[0] * column_width(stored->column);
    for (size_t done = 0; done < size; done += sizeof bytes) {
        size_t part = size_min(size - done, sizeof bytes);
        TRY(file_read(source, stored->array.offset + done, bytes, part, error));
        checksum = archive_checksum(checksum, bytes, part);
    }
    stored->is_checked = checksum == stored->array.checksum;
    return stored->is_checked ? COVEY_OK : ARCHIVE_DAMAGED(source->path, stored->array.name, error);
}

static covey_status prepare_pass(const finished_trace *self, span_fields wanted, trace_pass *pass,
                                 covey_error *error)
{
    span blank = span_unmeasured(PHASE_READ);
    pass->count = 0;
    for (size_t i = 0; i < self->column_count; i++) {
        stored_column *stored = &self->columns[i];
        if (stored->array.is_constant) {
            column_unpack(stored->column, &stored->array.constant, 1, &blank, sizeof blank);
        } else if (column_is_wanted(stored->column, wanted)) {
            TRY(check_once(&self->source, stored, error));
            pass->columns[pass->count++] = stored;
        }
    }
    for (size_t i = 0; i < SPAN_BATCH; i++)
        pass->batch[i] = blank;
    return COVEY_OK;
}

static covey_status read_blocks(const file *source, trace_pass *pass, size_t first, size_t rows,
                                covey_error *error)
{
    for (size_t i = 0; i < pass->count; i++) {
        size_t width = column_width(pass->columns[i]->column);
        TRY(file_read(source, pass->columns[i]->array.offset + first * width, pass->blocks[i],
                      rows * width, error));
    }
    return COVEY_OK;
}

static covey_status visit_all(const finished_trace *self, trace_pass *pass, span_visitor *visit,
                              void *user, covey_error *error)
{
    for (size_t first = 0; first < self->run.span_count; first += SPAN_BATCH) {
        size_t left = self->run.span_count - first, rows = size_min(left, SPAN_BATCH);
        if (first % BLOCK_ROWS == 0)
            TRY(read_blocks(&self->source, pass, first, size_min(left, BLOCK_ROWS), error));
        for (size_t i = 0; i < pass->count; i++) {
            trace_column column = pass->columns[i]->column;
            column_unpack(column, pass->blocks[i] + first % BLOCK_ROWS * column_width(column), rows,
                          pass->batch, sizeof(span));
        }
        TRY(spans_check(&self->run, pass->batch, rows, error));
        TRY(visit(user, pass->batch, rows, error));
    }
    return COVEY_OK;
}

static covey_status make_pass(const trace *run, span_fields wanted, span_visitor *visit, void *user,
                              covey_error *error)
{
    const finished_trace *self = (const finished_trace *)run;
    trace_pass *pass = malloc(sizeof *pass);
    covey_status status = pass ? prepare_pass(self, wanted, pass, error) : NO_MEMORY(error);
    if (status == COVEY_OK)
        status = visit_all(self, pass, visit, user, error);
    free(pass);
    return status;
}

static covey_status find_spans(finished_trace *self, archive *opened, covey_error *error)
{
    self->columns = ARENA_ARRAY(&self->memory, stored_column, SPAN_COLUMNS);
    for (size_t i = 0; i < SPAN_COLUMNS; i++) {
        stored_column stored = {.column = span_column(i)};
        const char *path = span_column_path(&self->run, i, &self->memory);
        if (self->memory.failed)
            return NO_MEMORY(error);
        if (!path)
            continue;
        TRY(archive_describe(opened, path, &stored.array, error));
        if (i == 0)
            self->run.span_count = stored.array.shape[0];
        bool lacks_rows =
            stored.column.group == 0 && stored.array.is_constant && self->run.span_count > 0;
        if (stored.array.type != stored.column.stored ||
            stored.array.shape[0] != self->run.span_count || lacks_rows)
            return ARCHIVE_DAMAGED(opened->path, path, error);
        self->columns[self->column_count++] = stored;
    }
    return COVEY_OK;
}

static covey_status read_places(finished_trace *self, archive *opened, buffer *bytes,
                                covey_error *error)
{
    archive_array places;
    TRY(archive_describe(opened, "ranks/place", &places, error));
    if (places.type != ITEM_TEXT || places.shape[0] != self->run.rank_count)
        return ARCHIVE_DAMAGED(opened->path, places.name, error);
    TRY(archive_read(opened, places.name, bytes, error));
    self->run.ranks = self->ranks = ARENA_ARRAY(&self->memory, rank_facts, self->run.rank_count);
    if (!self->ranks)
        return NO_MEMORY(error);
    for (size_t i = 0; i < self->run.rank_count; i++) {
        rank_place *place = &self->ranks[i].place;
        memcpy(place->path, bytes->data + i * places.text_size,
               size_min(places.text_size, sizeof place->path - 1));
        text_make_utf8(place->path);
    }
    return COVEY_OK;
}

static covey_status read_ranks(finished_trace *self, archive *opened, buffer *bytes,
                               covey_error *error)
{
    TRY(read_places(self, opened, bytes, error));
    for (size_t i = 0; i < RANK_COLUMNS; i++) {
        trace_column column = rank_column(i);
        const char *path = arena_printf(&self->memory, "ranks/%s", column.name);
        TRY(path ? archive_read(opened, path, bytes, error) : NO_MEMORY(error));
        if (bytes->size != self->run.rank_count * column_width(column))
            return ARCHIVE_DAMAGED(opened->path, path, error);
        column_unpack(column, bytes->data, self->run.rank_count, self->ranks, sizeof(rank_facts));
    }
    return COVEY_OK;
}

static covey_status load(finished_trace *self, archive *opened, buffer *bytes, covey_error *error)
{
    if (opened->version < trace_format.version)
        return BAD_INPUT(error, "%s is a trace of format %d, which no release of Covey wrote",
                         opened->path, opened->version);
    self->source = file_take(&opened->source);
    self->run.path = self->source.path;
    self->manifest = json_incref(opened->manifest);
    TRY(heading_read(self->manifest, &self->run, error));
    TRY(read_ranks(self, opened, bytes, error));
    return find_spans(self, opened, error);
}

static void release(trace *run)
{
    finished_trace *self = (finished_trace *)run;
    json_decref(self->manifest);
    file_release(&self->source);
    arena_release(&self->memory);
    free(self);
}

covey_status finished_trace_open(const char *path, trace **opened, covey_error *error)
{
    finished_trace *self = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    self->run = (trace){.pass = make_pass, .release = release};
    archive source;
    buffer bytes = {0};
    covey_status status = archive_open(&source, path, &trace_format, error);
    if (status == COVEY_OK)
        status = load(self, &source, &bytes, error);
    archive_close(&source);
    buffer_release(&bytes);
    if (status == COVEY_OK)
        *opened = &self->run;
    else
        release(&self->run);
    return status;
}
