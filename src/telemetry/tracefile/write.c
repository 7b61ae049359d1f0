/* HDF5 lays the file out before any span is in it, so a first pass finds each column's checksum,
 * and whether it needs room at all. The second pass fills the columns, a block at a time. */
#include "src/telemetry/tracefile/columns.h"
#include "src/telemetry/tracefile/heading.h"
#include "src/telemetry/tracefile/read.h"

#include <string.h>

enum { BLOCK_ROWS = 1 << 13, MOST_ARRAYS = SPAN_COLUMNS + COUNTER_COUNT + RANK_COLUMNS + 1 };

typedef struct trace_writer trace_writer;
typedef covey_status block_handler(trace_writer *self, size_t index, covey_error *error);

struct trace_writer {
    const trace *run;
    const file *target;
    arena memory;

    archive_array arrays[MOST_ARRAYS]; /* the first `column_count` belong to the columns */
    trace_column columns[SPAN_COLUMNS];
    uint8_t *blocks[SPAN_COLUMNS];
    size_t array_count, column_count;

    block_handler *handle;
    size_t rows_done, rows_held;
};

static covey_status survey_block(trace_writer *self, size_t index, covey_error *error)
{
    (void)error;
    archive_array *array = &self->arrays[index];
    const uint8_t *block = self->blocks[index];
    size_t width = archive_item_size(array), size = self->rows_held * width;
    if (self->rows_done == 0)
        memcpy(&array->constant, block, width);
    array->is_constant = array->is_constant && memcmp(block, &array->constant, width) == 0 &&
                         memcmp(block, block + width, size - width) == 0;
    array->checksum = archive_checksum(array->checksum, block, size);
    return COVEY_OK;
}

static covey_status store_block(trace_writer *self, size_t index, covey_error *error)
{
    const archive_array *array = &self->arrays[index];
    size_t width = archive_item_size(array);
    if (array->is_constant)
        return COVEY_OK;
    return file_write(self->target, array->offset + self->rows_done * width, self->blocks[index],
                      self->rows_held * width, error);
}

static covey_status miscounted(const trace *run, covey_error *error)
{
    return FAIL(error, COVEY_FAILED, "the trace does not have the %zu spans that it counted",
                run->span_count);
}

static covey_status hand_on_blocks(trace_writer *self, covey_error *error)
{
    if (self->rows_done + self->rows_held > self->run->span_count)
        return miscounted(self->run, error);
    for (size_t i = 0; self->rows_held > 0 && i < self->column_count; i++)
        TRY(self->handle(self, i, error));
    self->rows_done += self->rows_held;
    self->rows_held = 0;
    return COVEY_OK;
}

static covey_status gather(void *user, const span *spans, size_t count, covey_error *error)
{
    trace_writer *self = user;
    for (size_t done = 0, rows; done < count; done += rows) {
        rows = size_min(size_min(count - done, SPAN_BATCH), BLOCK_ROWS - self->rows_held);
        for (size_t i = 0; i < self->column_count; i++)
            column_pack(self->columns[i], spans + done, sizeof *spans, rows,
                        self->blocks[i] + self->rows_held * column_width(self->columns[i]));
        self->rows_held += rows;
        if (self->rows_held == BLOCK_ROWS)
            TRY(hand_on_blocks(self, error));
    }
    return COVEY_OK;
}

static covey_status for_each_block(trace_writer *self, block_handler *handle, covey_error *error)
{
    self->handle = handle;
    self->rows_done = 0;
    TRY(trace_visit(self->run, FIELDS_ALL, gather, self, error));
    TRY(hand_on_blocks(self, error));
    return self->rows_done == self->run->span_count ? COVEY_OK : miscounted(self->run, error);
}

static void plan_spans(trace_writer *self)
{
    for (size_t i = 0; i < SPAN_COLUMNS; i++) {
        const char *path = span_column_path(self->run, i, &self->memory);
        if (!path)
            continue;
        trace_column column = span_column(i);
        self->columns[self->column_count] = column;
        self->blocks[self->column_count++] =
            arena_alloc(&self->memory, BLOCK_ROWS, column_width(column));
        self->arrays[self->array_count++] = (archive_array){.name = path,
                                                            .type = column.stored,
                                                            .shape = {self->run->span_count},
                                                            .has_checksum = true,
                                                            .is_constant = column.group != 0};
    }
}

static bool is_planned(const trace_writer *self, const char *path)
{
    for (size_t i = 0; i < self->array_count; i++)
        if (strcmp(self->arrays[i].name, path) == 0)
            return true;
    return false;
}

static uint32_t checksum_of_unavailable(size_t count)
{
    int64_t counts[SPAN_BATCH];
    for (size_t i = 0; i < SPAN_BATCH; i++)
        counts[i] = COUNTER_UNAVAILABLE;
    uint32_t checksum = 0;
    for (size_t done = 0; done < count; done += SPAN_BATCH)
        checksum =
            archive_checksum(checksum, counts, size_min(count - done, SPAN_BATCH) * sizeof *counts);
    return checksum;
}

/* Users' scripts find these whatever was counted. */
static void plan_default_counters(trace_writer *self)
{
    archive_array absent = {.type = ITEM_I64,
                            .shape = {self->run->span_count},
                            .has_checksum = true,
                            .checksum = checksum_of_unavailable(self->run->span_count),
                            .is_constant = true,
                            .constant = (uint64_t)COUNTER_UNAVAILABLE};
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        absent.name = arena_printf(&self->memory, "spans/%s", counter_name(i));
        if (absent.name && !is_planned(self, absent.name))
            self->arrays[self->array_count++] = absent;
    }
}

static void plan_ranks(trace_writer *self)
{
    const trace *run = self->run;
    rank_place *places = ARENA_ARRAY(&self->memory, rank_place, run->rank_count);
    for (size_t i = 0; places && i < run->rank_count; i++)
        memccpy(places[i].path, run->ranks[i].place.path, '\0', sizeof places[i].path);
    self->arrays[self->array_count++] = (archive_array){.name = "ranks/place",
                                                        .type = ITEM_TEXT,
                                                        .text_size = sizeof *places,
                                                        .shape = {run->rank_count},
                                                        .data = places};
    for (size_t i = 0; i < RANK_COLUMNS; i++) {
        trace_column column = rank_column(i);
        void *items = arena_alloc(&self->memory, run->rank_count, column_width(column));
        if (items)
            column_pack(column, run->ranks, sizeof *run->ranks, run->rank_count, items);
        self->arrays[self->array_count++] =
            (archive_array){.name = arena_printf(&self->memory, "ranks/%s", column.name),
                            .type = column.stored,
                            .shape = {run->rank_count},
                            .data = items};
    }
}

static covey_status write_trace(trace_writer *self, const json_t *manifest, covey_error *error)
{
    plan_spans(self);
    plan_default_counters(self);
    plan_ranks(self);
    if (!manifest || self->memory.failed)
        return NO_MEMORY(error);
    TRY(for_each_block(self, survey_block, error));
    TRY(archive_write(self->target, &trace_format, manifest, self->arrays, self->array_count,
                      error));
    return for_each_block(self, store_block, error);
}

covey_status trace_write(const trace *run, const file *target, covey_error *error)
{
    trace_writer self = {.run = run, .target = target};
    json_t *manifest = heading_of(run);
    covey_status status = write_trace(&self, manifest, error);
    json_decref(manifest);
    arena_release(&self.memory);
    return status;
}
