/* A job may have more logs than a process may have open files, so each pass opens them anew. */
#include "src/telemetry/tracefile/rank_logs.h"

#include "src/base/json.h"
#include "src/base/order.h"
#include "src/telemetry/tracefile/columns.h"
#include "src/telemetry/tracefile/heading.h"
#include "src/telemetry/tracefile/log.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    size_t span_count;    /* when the folder was opened; 0 without a log */
    double origin, until; /* of its log, on the job's clock */
    int64_t iterations;
    double scale; /* of its iterations' numbers */
    uint64_t cores_id;
} logged_rank;

typedef struct {
    trace run;
    trace *first; /* the log whose names the run has */
    logged_rank *logs;
    rank_facts *ranks;
    message_book messages;
    size_t message_count;
    json_t *calls, *where;
    arena memory;
} gathered_trace;

const char *rank_log_path(const char *folder, size_t rank, arena *memory)
{
    return arena_printf(memory, "%s/%zu", folder, rank);
}

/* NULL for a log that is missing, or has no whole record yet. */
static trace *open_log(const char *folder, size_t rank)
{
    arena memory = {0};
    const char *path = rank_log_path(folder, rank, &memory);
    trace *opened = NULL;
    if (path)
        trace_log_open(path, &opened, NULL);
    arena_release(&memory);
    return opened;
}

bool rank_log_is_finished(const char *folder, size_t rank)
{
    trace *logged = open_log(folder, rank);
    bool is_finished = logged && logged->state == TRACE_FINISHED;
    trace_close(logged);
    return is_finished;
}

covey_status rank_log_is_missing(const char *folder, size_t rank, covey_error *error)
{
    return FAIL(error, COVEY_FAILED,
                "rank %zu left no whole log in %s. Run every rank under covey profile, with a path "
                "that all nodes share. covey report reads what is there.",
                rank, folder);
}

void rank_logs_remove(const char *folder)
{
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        arena memory = {0};
        const char *path = arena_printf(&memory, "%s/%s", folder, entry->d_name);
        if (path && strspn(entry->d_name, "0123456789") == strlen(entry->d_name) &&
            (journal_is(path, &trace_log_format) || stamp_of_path(path).size == 0))
            unlink(path);
        arena_release(&memory);
    }
    if (entries)
        closedir(entries);
    remove(folder);
}

static int64_t whole_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static covey_status open_first(gathered_trace *self, const char *folder, covey_error *error)
{
    self->first = open_log(folder, 0);
    DIR *entries = self->first ? NULL : opendir(folder);
    for (const struct dirent *entry; entries && !self->first && (entry = readdir(entries));)
        self->first = open_log(folder, strtoul(entry->d_name, NULL, 10));
    if (entries)
        closedir(entries);
    int64_t ranks = self->first ? whole_at(self->first->summary, "ranks") : 0;
    if (ranks < 1 || ranks > TRACE_RANK_LIMIT)
        return BAD_INPUT(error,
                         "%s is a folder, and holds no rank's log that can be read. If a profiled "
                         "job has only just started, try again.",
                         folder);
    self->run = *self->first;
    self->run.path = arena_printf(&self->memory, "%s", folder);
    self->run.state = TRACE_FINISHED;
    self->run.summary = NULL;
    self->run.rank_count = (size_t)ranks;
    self->run.span_count = 0;
    self->run.ranks = self->ranks = ARENA_ARRAY(&self->memory, rank_facts, (size_t)ranks);
    self->logs = ARENA_ARRAY(&self->memory, logged_rank, (size_t)ranks);
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

/* One pass over one log. */
typedef struct {
    gathered_trace *whole;
    uint32_t rank;
    size_t left;
    span_visitor *visit;
    void *user;
} log_pass;

static span placed(const log_pass *pass, span timed)
{
    timed.rank = pass->rank;
    timed.start += pass->whole->logs[pass->rank].origin;
    timed.end += pass->whole->logs[pass->rank].origin;
    return timed;
}

static covey_status survey_spans(void *user, const span *spans, size_t count, covey_error *error)
{
    const log_pass *pass = user;
    gathered_trace *self = pass->whole;
    logged_rank *log = &self->logs[pass->rank];
    for (const span *timed = spans; timed < spans + count; timed++) {
        if (timed->phase == PHASE_MESSAGE) {
            span half = placed(pass, *timed);
            messages_add(&self->messages, &half);
            continue;
        }
        self->run.span_count++;
        if (timed->phase == PHASE_SILENT)
            self->ranks[pass->rank].lost = timed->ending != SPAN_DONE;
        else if (timed->iteration >= 0 && timed->iteration < INT64_MAX / 2 && timed->steps >= 0 &&
                 timed->steps < INT64_MAX / 2)
            log->iterations = timed->iteration + timed->steps;
    }
    TRY(buffer_status(&self->messages.meetings, error));
    return buffer_status(&self->messages.halves, error);
}

static void add_calls(json_t *totals, json_t *calls)
{
    const char *name;
    json_t *its;
    json_object_foreach (calls, name, its) {
        const json_t *sum = json_object_get(totals, name);
        double seconds = json_number_value(json_object_get(sum, "seconds")) +
                         json_number_value(json_object_get(its, "seconds"));
        uint64_t made = (uint64_t)whole_at(sum, "calls") + (uint64_t)whole_at(its, "calls");
        uint64_t bytes = (uint64_t)whole_at(sum, "bytes") + (uint64_t)whole_at(its, "bytes");
        json_object_set_new(totals, name,
                            json_pack("{sI so sI}", "calls", (json_int_t)made, "seconds",
                                      json_finite(seconds), "bytes", (json_int_t)bytes));
    }
}

static json_t *describe_position(const trace *logged)
{
    const json_t *summary = logged->summary;
    int64_t peer = whole_at(summary, "peer");
    double since = json_number_value(json_object_get(summary, "since"));
    bool is_over = logged->state == TRACE_FINISHED;
    return json_pack("{ss? so so sO?}", "call",
                     is_over ? "MPI_Finalize" : json_string_value(json_object_get(summary, "call")),
                     "peer", peer < 0 ? json_null() : json_integer(peer), "seconds",
                     json_finite(fmax(logged->seconds - since, 0)), "longest",
                     json_object_get(summary, "longest"));
}

static covey_status survey_rank(gathered_trace *self, const trace *logged, uint32_t rank,
                                double *correction, covey_error *error)
{
    logged_rank *log = &self->logs[rank];
    *log = (logged_rank){.span_count = logged->span_count,
                         .origin = logged->started - self->first->started,
                         .cores_id = (uint64_t)whole_at(logged->summary, "cores_id")};
    self->ranks[rank] = logged->ranks[0];
    self->run.has_torn_end |= logged->has_torn_end;
    messages_begin_rank(&self->messages);
    TRY(trace_visit(logged, FIELDS_ALL, survey_spans, &(log_pass){.whole = self, .rank = rank},
                    error));
    *correction = -messages_clock_lead(&self->messages, &self->ranks[rank].clock_error);
    log->origin += *correction;
    log->until = log->origin + logged->seconds;
    add_calls(self->calls, json_object_get(logged->summary, "calls"));
    return COVEY_OK;
}

static covey_status survey_ranks(gathered_trace *self, double *corrections, covey_error *error)
{
    for (uint32_t rank = 0; rank < self->run.rank_count; rank++) {
        trace *logged = open_log(self->run.path, rank);
        bool belongs = logged && whole_at(logged->summary, "rank") == rank &&
                       whole_at(logged->summary, "ranks") == (int64_t)self->run.rank_count;
        covey_status status =
            belongs ? survey_rank(self, logged, rank, &corrections[rank], error) : COVEY_OK;
        if (!belongs || logged->state != TRACE_FINISHED)
            self->run.state = TRACE_UNFINISHED;
        json_push(&self->where, belongs ? describe_position(logged) : json_null());
        trace_close(logged);
        TRY(status);
    }
    return COVEY_OK;
}

/* The job begins when its first rank enters MPI_Init. A log that has fallen behind the others is
 * that of a rank which has died, or whose node hangs. */
static void set_job_clock(gathered_trace *self, double *corrections)
{
    double first = 0, last = 0;
    for (const logged_rank *log = self->logs; log < self->logs + self->run.rank_count; log++) {
        first = fmin(first, log->origin);
        last = fmax(last, log->until);
    }
    double overdue = last - 3 - 2 * rank_log_interval(self->run.rank_count);
    self->run.started += first;
    self->run.seconds = last - first;
    for (size_t rank = 0; rank < self->run.rank_count; rank++) {
        logged_rank *log = &self->logs[rank];
        if (self->run.state != TRACE_FINISHED && log->span_count > 0 && log->until < overdue)
            self->ranks[rank].lost = true;
        log->origin -= first;
        corrections[rank] -= first;
    }
}

static int compare_words(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return ORDER(first, second);
}

/* `order` has room for a word for each rank. Its lower bits are the rank. */
static void count_sharers(gathered_trace *self, uint64_t *order)
{
    size_t count = self->run.rank_count;
    for (size_t rank = 0; rank < count; rank++)
        order[rank] = self->logs[rank].cores_id * TRACE_RANK_LIMIT + rank;
    qsort(order, count, sizeof *order, compare_words);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end] / TRACE_RANK_LIMIT == order[first] / TRACE_RANK_LIMIT)
            end++;
        for (size_t i = first; i < end; i++) {
            rank_facts *facts = &self->ranks[order[i] % TRACE_RANK_LIMIT];
            facts->threads_per_core = facts->cores ? (double)(end - first) / facts->cores : 0;
        }
    }
}

/* Each rank finds its own loop, and some may take two steps for one. Those whose count is far from
 * the median are stretched to it. Returns the median. */
static int64_t align_iterations(gathered_trace *self, uint64_t *order)
{
    size_t count = 0;
    for (size_t rank = 0; rank < self->run.rank_count; rank++)
        if (self->logs[rank].iterations > 0)
            order[count++] = (uint64_t)self->logs[rank].iterations;
    qsort(order, count, sizeof *order, compare_words);
    int64_t median = count ? (int64_t)order[count / 2] : 0;
    for (logged_rank *log = self->logs; log < self->logs + self->run.rank_count; log++) {
        double ratio = log->iterations > 0 ? (double)median / (double)log->iterations : 1;
        log->scale = ratio > 0.8 && ratio < 1.25 ? 1 : ratio;
    }
    return median;
}

static covey_status gather(gathered_trace *self, const char *folder, covey_error *error)
{
    TRY(open_first(self, folder, error));
    trace *run = &self->run;
    double *corrections = ARENA_ARRAY(&self->memory, double, run->rank_count);
    uint64_t *order = ARENA_ARRAY(&self->memory, uint64_t, run->rank_count);
    TRY(self->memory.failed ? NO_MEMORY(error) : survey_ranks(self, corrections, error));
    set_job_clock(self, corrections);
    if (!is_job_length(run->seconds))
        return BAD_INPUT(error, "%s is damaged: its logs are not of one run", folder);
    count_sharers(self, order);
    self->message_count = messages_join(&self->messages, corrections, run->rank_count);
    run->span_count += self->message_count;
    run->summary = json_pack("{ss sI sf sI sO}", "program", run->output, "ranks",
                             (json_int_t)run->rank_count, "seconds", run->seconds, "iterations",
                             (json_int_t)align_iterations(self, order), "calls", self->calls);
    if (!run->summary ||
        (run->state != TRACE_FINISHED && json_object_set(run->summary, "where", self->where) != 0))
        return NO_MEMORY(error);
    return COVEY_OK;
}

static span within_run(const trace *run, span timed)
{
    timed.end = fmin(fmax(timed.end, 0), run->seconds);
    timed.start = fmin(fmax(timed.start, 0), timed.end);
    return timed;
}

static int64_t scaled(double iteration, double scale)
{
    return (int64_t)fmin(fmax(iteration * scale, 0), 0x1p61);
}

static covey_status hand_on(void *user, const span *spans, size_t count, covey_error *error)
{
    log_pass *pass = user;
    double scale = pass->whole->logs[pass->rank].scale;
    span batch[SPAN_BATCH];
    size_t kept = 0;
    for (const span *timed = spans; timed < spans + count && pass->left > 0;
         timed++, pass->left--) {
        if (timed->phase == PHASE_MESSAGE)
            continue;
        span *moved = &batch[kept++];
        *moved = within_run(&pass->whole->run, placed(pass, *timed));
        if (timed->iteration >= 0) {
            moved->iteration = scaled((double)timed->iteration, scale);
            moved->steps =
                scaled((double)timed->iteration + (double)timed->steps, scale) - moved->iteration;
        }
    }
    return pass->visit(pass->user, batch, kept, error);
}

static covey_status make_pass(const trace *run, span_fields wanted, span_visitor *visit, void *user,
                              covey_error *error)
{
    gathered_trace *self = (gathered_trace *)run;
    for (uint32_t rank = 0; rank < run->rank_count; rank++) {
        log_pass pass = {self, rank, self->logs[rank].span_count, visit, user};
        trace *logged = pass.left ? open_log(run->path, rank) : NULL;
        covey_status status =
            logged ? trace_visit(logged, wanted, hand_on, &pass, error) : COVEY_OK;
        trace_close(logged);
        TRY(status);
        if (pass.left > 0)
            return FAIL(error, COVEY_FAILED,
                        "%s went while it was read, as it does when its job ends. Try again.",
                        run->path);
    }
    for (size_t i = 0; i < self->message_count; i++) {
        span message = within_run(run, messages_span(&self->messages, i));
        TRY(visit(user, &message, 1, error));
    }
    return COVEY_OK;
}

static void release(trace *run)
{
    gathered_trace *self = (gathered_trace *)run;
    json_decref(run->summary);
    json_decref(self->calls);
    json_decref(self->where);
    messages_release(&self->messages);
    trace_close(self->first);
    arena_release(&self->memory);
    free(self);
}

covey_status rank_logs_open(const char *folder, trace **opened, covey_error *error)
{
    gathered_trace *self = malloc(sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (gathered_trace){.calls = json_object(), .where = json_array()};
    covey_status status = gather(self, folder, error);
    self->run.pass = make_pass;
    self->run.release = release;
    if (status == COVEY_OK)
        *opened = &self->run;
    else
        release(&self->run);
    return status;
}
