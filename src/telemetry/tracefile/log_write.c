#include "src/telemetry/tracefile/log_write.h"

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/telemetry/tracefile/columns.h"
#include "src/telemetry/tracefile/heading.h"
#include "src/telemetry/tracefile/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_WAITING_BYTES = 1 << 20 };

typedef struct {
    uint32_t rank;
    rank_facts facts;
} rank_update;

typedef struct {
    char *heading;       /* NULL if the last one stands */
    buffer spans, ranks; /* of span and of rank_update */
} log_batch;

struct log_writer {
    char *path;
    file claim;
    permissions granted;
    double began; /* the job, by clock_now() */
    bool has_thread;
    pthread_t thread;

    /* The thread's, while there is one. */
    journal_writer *journal;
    log_batch taken;
    buffer record;
    double seconds;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    log_batch waiting;
    double interval;
    bool spares_earlier_log, stopping;
    covey_error failure;
};

static size_t batch_bytes(const log_batch *batch)
{
    return batch->spans.size + batch->ranks.size;
}

static void put_column(buffer *out, trace_column column, const void *rows, size_t stride,
                       size_t count)
{
    void *items = count > 0 ? buffer_extend(out, count, column_width(column)) : NULL;
    if (items)
        column_pack(column, rows, stride, count, items);
}

static void put_rank(buffer *out, const rank_update *update)
{
    buffer_put_u32(out, update->rank);
    buffer_put(out, &update->facts.place, 1, sizeof update->facts.place);
    for (size_t i = 0; i < RANK_COLUMNS; i++)
        put_column(out, rank_column(i), &update->facts, sizeof update->facts, 1);
}

static void compose_record(log_writer *self)
{
    const span *spans = BUFFER_ITEMS(&self->taken.spans, span);
    const char *heading = self->taken.heading ? self->taken.heading : "";
    log_preamble preamble = {.heading_size = strlen(heading),
                             .rank_count = (uint32_t)BUFFER_COUNT(&self->taken.ranks, rank_update),
                             .span_count = (uint32_t)BUFFER_COUNT(&self->taken.spans, span)};
    for (size_t i = 0; i < preamble.span_count; i++)
        self->seconds = fmax(self->seconds, spans[i].end);
    preamble.seconds = fmax(self->seconds, clock_now() - self->began);

    buffer *out = &self->record;
    out->size = 0;
    out->failed |= self->taken.spans.failed || self->taken.ranks.failed;
    buffer_put(out, &preamble, 1, sizeof preamble);
    buffer_append(out, heading);
    for (size_t i = 0; i < preamble.rank_count; i++)
        put_rank(out, BUFFER_ITEMS(&self->taken.ranks, rank_update) + i);
    for (size_t i = 0; i < SPAN_COLUMNS; i++)
        put_column(out, span_column(i), spans, sizeof *spans, preamble.span_count);
    self->taken.spans.size = self->taken.ranks.size = 0;
    free(self->taken.heading);
    self->taken.heading = NULL;
}

static covey_status append_record(log_writer *self, covey_error *error)
{
    compose_record(self);
    TRY(buffer_status(&self->record, error));
    if (!self->journal) {
        if (self->claim.path)
            TRY(file_check_named(&self->claim, error));
        TRY(journal_create(&self->journal, self->path, &trace_log_format, &self->granted, error));
    }
    cursor content = cursor_over(&self->record);
    return journal_append(self->journal, &content, 1, error);
}

/* Called with the lock held, which it lets go while it writes. */
static void write_what_waits(log_writer *self)
{
    log_batch emptied = self->taken;
    self->taken = self->waiting;
    self->waiting = emptied;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    covey_error failure = {0};
    if (append_record(self, &failure) != COVEY_OK) {
        journal_discard(self->journal);
        self->journal = NULL;
    }
    pthread_mutex_lock(&self->lock);
    self->failure = failure;
    pthread_cond_broadcast(&self->changed);
}

static bool is_half_full(const log_writer *self)
{
    return batch_bytes(&self->waiting) >= MOST_WAITING_BYTES / 2;
}

/* A record is due even if it is empty, since it shows how long the job has lived. */
static bool await_next_record(log_writer *self)
{
    struct timespec due = clock_timespec(clock_now() + self->interval);
    while (!self->stopping && !is_half_full(self) &&
           pthread_cond_timedwait(&self->changed, &self->lock, &due) == 0)
        continue;
    return !self->stopping;
}

static void *keep_writing(void *argument)
{
    log_writer *self = argument;
    pthread_mutex_lock(&self->lock);
    while (self->failure.status == COVEY_OK && await_next_record(self)) {
        self->spares_earlier_log &= !is_half_full(self);
        if (!self->spares_earlier_log)
            write_what_waits(self);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static covey_status launch(log_writer *self, const trace *about, covey_error *error)
{
    TRY(log_writer_describe(self, about, error));
    if (!self->path)
        return NO_MEMORY(error);
    int cause = pthread_create(&self->thread, NULL, keep_writing, self);
    self->has_thread = cause == 0;
    if (cause != 0)
        return FAIL(error, COVEY_FAILED, "cannot start a thread: %s", strerror(cause));
    return COVEY_OK;
}

covey_status log_writer_start(log_writer **started, const char *path, const char *claim,
                              const trace *about, double interval, covey_error *error)
{
    log_writer *self = malloc(sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (log_writer){.path = strdup(path),
                         .granted = claim ? permissions_of(claim) : permissions_of_new(path),
                         .interval = interval,
                         .began = clock_now() - about->seconds,
                         .spares_earlier_log = access(path, F_OK) == 0,
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    clock_condition_init(&self->changed);
    covey_status status = claim ? file_open(&self->claim, claim, error) : COVEY_OK;
    if (status == COVEY_OK)
        status = launch(self, about, error);
    if (status == COVEY_OK)
        *started = self;
    else
        log_writer_close(self, false);
    return status;
}

void log_writer_replace_earlier(log_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->spares_earlier_log = false;
    pthread_mutex_unlock(&writer->lock);
}

static covey_status unlock_and_report(log_writer *self, covey_error *error)
{
    covey_status status = self->failure.status;
    if (status != COVEY_OK && error)
        *error = self->failure;
    pthread_mutex_unlock(&self->lock);
    return status;
}

static covey_status enqueue(log_writer *self, buffer *queue, const void *item, size_t size,
                            covey_error *error)
{
    pthread_mutex_lock(&self->lock);
    while (self->failure.status == COVEY_OK &&
           batch_bytes(&self->waiting) + size > MOST_WAITING_BYTES)
        pthread_cond_wait(&self->changed, &self->lock);
    if (self->failure.status == COVEY_OK)
        buffer_put(queue, item, 1, size);
    if (is_half_full(self))
        pthread_cond_broadcast(&self->changed);
    return unlock_and_report(self, error);
}

covey_status log_writer_span(log_writer *writer, const span *timed, covey_error *error)
{
    return enqueue(writer, &writer->waiting.spans, timed, sizeof *timed, error);
}

covey_status log_writer_rank(log_writer *writer, size_t rank, const rank_facts *facts,
                             covey_error *error)
{
    rank_update update = {(uint32_t)rank, *facts};
    return enqueue(writer, &writer->waiting.ranks, &update, sizeof update, error);
}

covey_status log_writer_describe(log_writer *writer, const trace *about, covey_error *error)
{
    char *heading;
    TRY(json_hand_over(heading_of(about), &heading, error));
    pthread_mutex_lock(&writer->lock);
    free(writer->waiting.heading);
    writer->waiting.heading = heading;
    return unlock_and_report(writer, error);
}

static void stop_thread(log_writer *self)
{
    if (!self->has_thread)
        return;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->has_thread = false;
}

covey_status log_writer_finish(log_writer *writer, covey_error *error)
{
    stop_thread(writer);
    pthread_mutex_lock(&writer->lock);
    if (writer->failure.status == COVEY_OK)
        write_what_waits(writer);
    return unlock_and_report(writer, error);
}

void log_writer_close(log_writer *writer, bool keep)
{
    if (!writer)
        return;
    stop_thread(writer);
    if (keep)
        journal_close(writer->journal, NULL); /* what did reach the disk can still be read */
    else
        journal_discard(writer->journal);
    buffer *buffers[] = {&writer->waiting.spans, &writer->waiting.ranks, &writer->taken.spans,
                         &writer->taken.ranks, &writer->record};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_release(buffers[i]);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    file_release(&writer->claim);
    free(writer->waiting.heading);
    free(writer->path);
    free(writer);
}
