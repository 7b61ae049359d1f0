#include "src/telemetry/export/chrome.h"

#include "src/base/json.h"
#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/telemetry/export/text_output.h"

#include <inttypes.h>
#include <stdlib.h>

/* Events on one track must nest, and a silence may overlap anything, so it has a track after those
 * of all threads. */
enum { THREAD_LIMIT = 4096, SILENCE_TRACK = THREAD_LIMIT + 1 };

typedef struct {
    FILE *out;
    const trace *run;
    char *counter_keys[COUNTER_COUNT]; /* as JSON strings */
    bool *was_silent;                  /* by rank */
    bool out_of_memory;
} event_stream;

/* To Perfetto, process and thread 0 are the kernel's idle task. */
static json_int_t viewer_id(size_t number)
{
    return (json_int_t)number + 1;
}

/* Takes `value`, which may be NULL. */
static void put_json(event_stream *stream, const char *before, json_t *value)
{
    fputs(before, stream->out);
    stream->out_of_memory |= !value;
    if (value)
        json_dumpf(value, stream->out, JSON_COMPACT);
    json_decref(value);
}

/* Takes `value`. */
static void put_metadata(event_stream *stream, const char *what, size_t process, size_t track,
                         const char *key, json_t *value)
{
    put_json(stream, ",\n",
             json_pack("{ss ss sI sI s{so}}", "ph", "M", "name", what, "pid", viewer_id(process),
                       "tid", viewer_id(track), "args", key, value));
}

static void name_process(event_stream *stream, size_t process, json_t *name)
{
    put_metadata(stream, "process_name", process, 0, "name", name);
    put_metadata(stream, "process_sort_index", process, 0, "sort_index",
                 json_integer((json_int_t)process));
}

static void name_track(event_stream *stream, size_t process, size_t track, json_t *name)
{
    put_metadata(stream, "thread_name", process, track, "name", name);
}

static void name_rank(event_stream *stream, size_t rank)
{
    const rank_facts *facts = &stream->run->ranks[rank];
    const char *place = facts->place.path;
    name_process(stream, rank, json_sprintf("%s%srank %zu", place, *place ? " " : "", rank));
    name_track(stream, rank, MAIN_THREAD, json_string("main"));
    for (size_t thread = 1; thread <= size_min(facts->threads, THREAD_LIMIT); thread++)
        name_track(stream, rank, thread, json_sprintf("compute %zu", thread));
    if (stream->was_silent[rank])
        name_track(stream, rank, SILENCE_TRACK, json_string("silences"));
}

/* Both ends are rounded, and not the length, so that spans which touch never overlap. */
static void put_interval(FILE *out, double start, double end)
{
    long long from = llround(1e6 * start), until = llround(1e6 * end);
    fprintf(out, "\"ts\":%lld,\"dur\":%lld", from, until - from);
}

static void put_count(FILE *out, const char *name, int64_t count)
{
    if (count >= 0)
        fprintf(out, ",\"%s\":%" PRId64, name, count);
}

static void put_amount(FILE *out, const char *name, double amount)
{
    if (isfinite(amount))
        fprintf(out, ",\"%s\":%s", name, text_from_number_in_full(amount).text);
}

static void put_arguments(const event_stream *stream, const span *timed)
{
    static const char *const endings[] = {[SPAN_DONE] = "done",
                                          [SPAN_CANCELLED] = "cancelled",
                                          [SPAN_FAILED] = "failed",
                                          [SPAN_CONTINUES] = "continues"};
    FILE *out = stream->out;
    fprintf(out, "\"ending\":\"%s\"%s", endings[timed->ending],
            timed->is_backup ? ",\"backup\":true" : "");
    put_count(out, "task", timed->task);
    put_count(out, "iteration", timed->iteration);
    put_count(out, "steps", timed->steps);
    put_count(out, "bytes", timed->bytes);
    put_amount(out, "cpu_seconds", timed->cpu_seconds);
    put_amount(out, "runnable_seconds", timed->runnable_seconds);
    put_amount(out, "io_seconds", timed->io_seconds);
    put_amount(out, "wait_seconds", timed->wait_seconds);
    put_amount(out, "transfer_seconds", timed->transfer_seconds);
    put_amount(out, "task_seconds", timed->task_seconds);
    put_amount(out, "predicted_seconds", timed->predicted_seconds);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (stream->counter_keys[i] && timed->counts[i] >= 0)
            fprintf(out, ",%s:%" PRId64, stream->counter_keys[i], timed->counts[i]);
}

/* There may be millions, and they hold no text of the user's, so they are not built as objects. */
static covey_status put_spans(void *user, const span *spans, size_t count, covey_error *error)
{
    (void)error;
    event_stream *stream = user;
    for (const span *timed = spans; timed < spans + count && !ferror(stream->out); timed++) {
        bool is_silence = timed->phase == PHASE_SILENT;
        stream->was_silent[timed->rank] |= is_silence;
        fprintf(stream->out, ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%lld,\"tid\":%lld,",
                phase_name(timed->phase), viewer_id(timed->rank),
                viewer_id(is_silence ? SILENCE_TRACK : timed->thread));
        put_interval(stream->out, timed->start, timed->end);
        fputs(",\"args\":{", stream->out);
        put_arguments(stream, timed);
        fputs("}}", stream->out);
    }
    return COVEY_OK;
}

static void put_findings(event_stream *stream, const analysis *found, size_t process)
{
    for (size_t i = 0; i < found->finding_count; i++) {
        const finding *each = &found->findings[i];
        name_track(stream, process, i, json_string(each->location));
        fprintf(stream->out, ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%lld,\"tid\":%lld,",
                finding_kind_name(each->kind), viewer_id(process), viewer_id(i));
        put_interval(stream->out, fmax(each->from, 0), fmin(each->until, stream->run->seconds));
        put_json(stream, ",\"args\":", json_pack("{ss}", "text", each->text));
        fputc('}', stream->out);
    }
}

static covey_status put_document(event_stream *stream, const analysis *found, covey_error *error)
{
    const trace *run = stream->run;
    size_t job_process = run->rank_count;
    put_json(stream, "{\"traceEvents\":[\n",
             json_pack("{ss ss sI s{ss}}", "ph", "M", "name", "process_name", "pid",
                       viewer_id(job_process), "args", "name", "findings"));
    put_findings(stream, found, job_process);
    TRY(trace_visit(run, FIELDS_ALL, put_spans, stream, error));
    for (size_t rank = 0; rank < run->rank_count; rank++)
        name_rank(stream, rank);
    put_json(stream, "\n],\"otherData\":",
             json_pack("{ss ss ss ss ss}", "job", run->job, "run_id", run->run_id, "slurm_job",
                       run->slurm_job, "output", run->output, "verdict", found->verdict));
    fputs("}\n", stream->out);
    return stream->out_of_memory ? NO_MEMORY(error) : COVEY_OK;
}

static void quote_counter_names(event_stream *stream)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (!stream->run->counter_names[i])
            continue;
        json_t *name = json_string(stream->run->counter_names[i]);
        stream->counter_keys[i] = json_dumps(name, JSON_ENCODE_ANY);
        stream->out_of_memory |= !stream->counter_keys[i];
        json_decref(name);
    }
}

static covey_status write_events(FILE *out, const void *subject, covey_error *error)
{
    const studied_run *studied = subject;
    event_stream stream = {.out = out,
                           .run = studied->run,
                           .was_silent = calloc(studied->run->rank_count + 1, sizeof(bool))};
    quote_counter_names(&stream);
    covey_status status =
        stream.was_silent ? put_document(&stream, studied->found, error) : NO_MEMORY(error);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        free(stream.counter_keys[i]);
    free(stream.was_silent);
    return status;
}

covey_status chrome_write(const studied_run *studied, const file *target, covey_error *error)
{
    return text_output(target, write_events, studied, error);
}
