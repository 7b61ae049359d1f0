/* HDF5 only says where the columns are. Passes read them through a descriptor of our own, so they
 * hold no lock, and go on seeing this run when the next one replaces the file. */
#include "src/telemetry/tracefile/read.h"

#include "src/base/text.h"
#include "src/telemetry/tracefile/heading.h"
#include "src/telemetry/tracefile/stored_spans.h"

#include <stdlib.h>
#include <string.h>

const archive_format trace_format = {"trace", 2};

typedef struct {
    trace run;
    json_t *manifest;
    rank_facts *ranks;
    stored_spans spans;
    arena memory;
} finished_trace;

static covey_status pass_in_parts(const trace *run, const split_pass *pass, covey_error *error)
{
    return stored_spans_visit(&((const finished_trace *)run)->spans, run, pass, error);
}

static covey_status make_pass(const trace *run, span_fields wanted, span_visitor *visit, void *user,
                              covey_error *error)
{
    return pass_in_parts(run, &(split_pass){trace_split_for(run, 1, 1), wanted, visit, user, 0},
                         error);
}

static covey_status find_spans(finished_trace *self, archive *opened, covey_error *error)
{
    self->spans.columns = ARENA_ARRAY(&self->memory, stored_column, SPAN_COLUMNS);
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
        self->spans.columns[self->spans.column_count++] = stored;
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
    self->spans.source = file_take(&opened->source);
    self->run.path = self->spans.source.path;
    self->manifest = json_incref(opened->manifest);
    TRY(heading_read(self->manifest, &self->run, error));
    TRY(read_ranks(self, opened, bytes, error));
    return find_spans(self, opened, error);
}

static void release(trace *run)
{
    finished_trace *self = (finished_trace *)run;
    json_decref(self->manifest);
    file_release(&self->spans.source);
    arena_release(&self->memory);
    free(self);
}

covey_status finished_trace_open(const char *path, trace **opened, covey_error *error)
{
    finished_trace *self = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    self->run = (trace){.pass = make_pass, .pass_in_parts = pass_in_parts, .release = release};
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
