/* Opening reads the log as far as it is sound, and every pass stops there, however it grows. */
#include "src/base/text.h"
#include "src/telemetry/tracefile/columns.h"
#include "src/telemetry/tracefile/heading.h"
#include "src/telemetry/tracefile/log.h"

#include <math.h>
#include <stdlib.h>

const journal_format trace_log_format = {"spans", 1};

typedef struct {
    trace run;
    journal_reader start; /* stays before the first record: readers work on copies */
    json_t *heading;
    rank_facts *ranks;
} logged_trace;

typedef struct {
    log_preamble preamble;
    const char *heading;
    cursor ranks;
    const uint8_t *columns[SPAN_COLUMNS];
} log_record;

static size_t logged_rank_size(void)
{
    size_t size = sizeof(uint32_t) + sizeof(rank_place);
    for (size_t i = 0; i < RANK_COLUMNS; i++)
        size += column_width(rank_column(i));
    return size;
}

static covey_status damaged(const trace *run, covey_error *error)
{
    return BAD_INPUT(error, "%s is damaged: its records don't fit together", run->path);
}

static bool split_record(const buffer *bytes, log_record *record)
{
    cursor in = cursor_over(bytes);
    log_preamble *preamble = &record->preamble;
    cursor_copy(&in, preamble, sizeof *preamble);
    record->heading = cursor_take(&in, preamble->heading_size, 1);
    size_t rank_bytes = size_product(preamble->rank_count, logged_rank_size());
    record->ranks = (cursor){.next = cursor_take(&in, rank_bytes, 1), .left = rank_bytes};
    for (size_t i = 0; i < SPAN_COLUMNS; i++)
        record->columns[i] = cursor_take(&in, preamble->span_count, column_width(span_column(i)));
    return cursor_finished(&in) && is_job_length(preamble->seconds);
}

static covey_status take_heading(logged_trace *self, const log_record *record, covey_error *error)
{
    size_t ranks_before = self->run.rank_count;
    json_decref(self->heading);
    self->heading = json_loadb(record->heading, record->preamble.heading_size, 0, NULL);
    TRY(heading_read(self->heading, &self->run, error));
    if (self->ranks)
        return self->run.rank_count == ranks_before ? COVEY_OK : damaged(&self->run, error);
    self->run.ranks = self->ranks = calloc(self->run.rank_count, sizeof *self->ranks);
    return self->ranks ? COVEY_OK : NO_MEMORY(error);
}

static covey_status take_rank(logged_trace *self, cursor *in, covey_error *error)
{
    uint32_t rank = cursor_u32(in);
    if (rank >= self->run.rank_count)
        return damaged(&self->run, error);
    rank_facts *facts = &self->ranks[rank];
    cursor_copy(in, &facts->place, sizeof facts->place);
    facts->place.path[sizeof facts->place.path - 1] = '\0';
    text_make_utf8(facts->place.path);
    for (size_t i = 0; i < RANK_COLUMNS; i++) {
        trace_column column = rank_column(i);
        column_unpack(column, cursor_take(in, 1, column_width(column)), 1, facts, sizeof *facts);
    }
    return COVEY_OK;
}

static covey_status survey(logged_trace *self, buffer *bytes, covey_error *error)
{
    journal_reader reader = self->start;
    double seconds = 0;
    for (bool found;;) {
        log_record record;
        TRY(journal_read(&reader, bytes, &found, error));
        if (!found)
            break;
        if (!split_record(bytes, &record))
            return damaged(&self->run, error);
        if (record.preamble.heading_size > 0)
            TRY(take_heading(self, &record, error));
        for (size_t i = 0; i < record.preamble.rank_count; i++)
            TRY(take_rank(self, &record.ranks, error));
        self->run.span_count += record.preamble.span_count;
        seconds = fmax(seconds, record.preamble.seconds);
    }
    self->run.seconds = seconds;
    self->run.has_torn_end = reader.reached.offset < reader.size;
    if (!self->heading)
        return BAD_INPUT(error,
                         "%s has no whole record. If its job has only just started, try again; "
                         "if not, it is damaged: remove it.",
                         self->run.path);
    return COVEY_OK;
}

static covey_status visit_record(const trace *run, const log_record *record, span_fields wanted,
                                 span_visitor *visit, void *user, covey_error *error)
{
    span batch[SPAN_BATCH] = {0};
    for (size_t first = 0; first < record->preamble.span_count; first += SPAN_BATCH) {
        size_t rows = size_min(record->preamble.span_count - first, SPAN_BATCH);
        for (size_t i = 0; i < SPAN_COLUMNS; i++) {
            trace_column column = span_column(i);
            if (column_is_wanted(column, wanted))
                column_unpack(column, record->columns[i] + first * column_width(column), rows,
                              batch, sizeof *batch);
        }
        TRY(spans_check(run, batch, rows, error));
        TRY(visit(user, batch, rows, error));
    }
    return COVEY_OK;
}

static covey_status reread(const trace *run, journal_reader *reader, buffer *bytes,
                           log_record *record, covey_error *error)
{
    bool found;
    TRY(journal_read(reader, bytes, &found, error));
    return found && split_record(bytes, record) ? COVEY_OK : damaged(run, error);
}

static covey_status make_pass(const trace *run, span_fields wanted, span_visitor *visit, void *user,
                              covey_error *error)
{
    journal_reader reader = ((const logged_trace *)run)->start;
    buffer bytes = {0};
    log_record record = {0};
    covey_status status = COVEY_OK;
    for (size_t done = 0; status == COVEY_OK && done < run->span_count;
         done += record.preamble.span_count) {
        status = reread(run, &reader, &bytes, &record, error);
        if (status == COVEY_OK)
            status = visit_record(run, &record, wanted, visit, user, error);
    }
    buffer_release(&bytes);
    return status;
}

static void release(trace *run)
{
    logged_trace *self = (logged_trace *)run;
    journal_reader_close(&self->start);
    json_decref(self->heading);
    free(self->ranks);
    free(self);
}

covey_status trace_log_open(const char *path, trace **opened, covey_error *error)
{
    logged_trace *self = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    covey_status status = journal_reader_open(&self->start, path, &trace_log_format, error);
    self->run = (trace){.path = self->start.source.path, .pass = make_pass, .release = release};
    buffer bytes = {0};
    if (status == COVEY_OK)
        status = survey(self, &bytes, error);
    buffer_release(&bytes);
    if (status == COVEY_OK)
        *opened = &self->run;
    else
        release(&self->run);
    return status;
}
