#include "src/telemetry/recorder.h"

#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/telemetry/tracefile/columns.h"
#include "src/telemetry/tracefile/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

void recorder_begin(recorder *record, size_t ranks, double origin)
{
    record->origin = origin;
    record->began = clock_now();
    record->ranks = ARENA_ARRAY(&record->memory, rank_facts, ranks);
    record->about = (trace){.started = clock_read(CLOCK_REALTIME),
                            .state = TRACE_UNFINISHED,
                            .rank_count = record->ranks ? ranks : 0,
                            .ranks = record->ranks};
}

static const char *kept_as_utf8(recorder *record, const char *text)
{
    char *kept = arena_printf(&record->memory, "%s", text ? text : "");
    if (kept)
        text_make_utf8(kept);
    return kept;
}

covey_status recorder_describe(recorder *record, const char *job, const char *output,
                               listener audience, covey_error *error)
{
    trace *about = &record->about;
    uint64_t id = random_derive((uint64_t)(about->started * 1e9), (uint64_t)getpid());
    about->job = job;
    about->run_id = arena_printf(&record->memory, "%016" PRIx64, id);
    about->slurm_job = kept_as_utf8(record, getenv("SLURM_JOB_ID"));
    about->slurm_step = kept_as_utf8(record, getenv("SLURM_STEP_ID"));
    about->output = kept_as_utf8(record, output);
    about->path = "";
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        about->counter_names[i] = *record->counters.names[i] ? record->counters.names[i] : NULL;
    record->audience = audience;
    return record->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

void recorder_observe(recorder *record, span_observer observer)
{
    record->observer = observer;
}

static void close_log(recorder *record, bool keep)
{
    log_writer_close(record->log, keep);
    record->log = NULL;
}

static void lose_log(recorder *record, const covey_error *cause)
{
    listener_warn(&record->audience, "the trace was not saved: %s", cause->message);
    close_log(record, false);
}

static covey_status start_log(recorder *record, const output_file *destination, covey_error *error)
{
    record->about.path = kept_as_utf8(record, destination->target);
    record->about.seconds = clock_now() - record->began;
    record->log_path = arena_printf(&record->memory, "%s" TRACE_LOG_ENDING, destination->target);
    if (record->memory.failed)
        return NO_MEMORY(error);
    return log_writer_start(&record->log, record->log_path, destination->partial.path,
                            &record->about, LOG_INTERVAL, error);
}

void recorder_start_log(recorder *record, const output_file *destination)
{
    covey_error error;
    if (start_log(record, destination, &error) != COVEY_OK)
        lose_log(record, &error);
}

void recorder_rank(recorder *record, size_t rank, const rank_facts *facts)
{
    if (rank >= record->about.rank_count)
        return;
    rank_facts *known = &record->ranks[rank];
    *known = *facts;
    text_make_utf8(known->place.path);
    covey_error error;
    if (record->log && log_writer_rank(record->log, rank, known, &error) != COVEY_OK)
        lose_log(record, &error);
    if (record->observer.rank)
        record->observer.rank(record->observer.user, rank, known);
}

static bool is_work(job_phase phase)
{
    return phase != PHASE_READ && phase != PHASE_PROBE && phase != PHASE_SILENT;
}

static void note_first_work(recorder *record)
{
    record->has_worked = true;
    if (record->log)
        log_writer_replace_earlier(record->log);
}

void recorder_add(recorder *record, const span *timed)
{
    span shifted = *timed;
    shifted.start -= record->origin;
    shifted.end -= record->origin;
    /* Clocks disagree a little, so a span may seem to start before its job. */
    shifted.start = fmax(shifted.start, 0);
    shifted.end = fmax(shifted.end, shifted.start);
    record->about.span_count++;
    record->about.seconds = fmax(record->about.seconds, shifted.end);
    if (!record->has_worked && is_work(shifted.phase))
        note_first_work(record);
    traffic_add(&record->traffic, shifted.traffic);
    covey_error error;
    if (record->log && log_writer_span(record->log, &shifted, &error) != COVEY_OK)
        lose_log(record, &error);
    if (record->observer.span)
        record->observer.span(record->observer.user, &shifted);
}

static bool finish_log(recorder *record)
{
    covey_error error;
    if (record->log && log_writer_finish(record->log, &error) != COVEY_OK)
        lose_log(record, &error);
    return record->log != NULL;
}

static covey_status convert_log(const recorder *record, json_t *summary, output_file *destination,
                                covey_error *error)
{
    trace *logged;
    TRY(trace_log_open(record->log_path, &logged, error));
    logged->state = TRACE_FINISHED;
    logged->summary = summary;
    /* The wait for lost ranks is no part of the job's time. */
    logged->seconds =
        fmax(record->about.seconds, json_number_value(json_object_get(summary, "seconds")));
    covey_status status = logged->span_count == record->about.span_count
                              ? trace_write(logged, &destination->partial, error)
                              : FAIL(error, COVEY_FAILED, "%s has lost spans", record->log_path);
    trace_close(logged);
    return status == COVEY_OK ? output_commit(destination, error) : status;
}

bool recorder_finish(recorder *record, json_t *summary, output_file *destination)
{
    if (!finish_log(record))
        return false;
    covey_error error;
    bool saved = convert_log(record, summary, destination, &error) == COVEY_OK;
    if (!saved)
        listener_warn(&record->audience, "the trace was not saved: %s", error.message);
    close_log(record, !saved);
    return saved;
}

void recorder_give_up(recorder *record, covey_status outcome)
{
    close_log(record, outcome != COVEY_BAD_INPUT && record->has_worked && finish_log(record));
}

void recorder_release(recorder *record)
{
    close_log(record, false);
    arena_release(&record->memory);
}
