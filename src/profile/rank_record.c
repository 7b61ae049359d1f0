#include "src/profile/rank_record.h"

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/telemetry/tracefile/rank_logs.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static json_t *describe_calls(const board *shared)
{
    json_t *calls = json_object();
    for (size_t call = CALL_NONE + 1; call < CALL_COUNT; call++) {
        const call_totals *its = &shared->calls[call];
        if (tally_read(&its->calls) > 0)
            json_object_set_new(calls, call_kinds[call].name,
                                json_pack("{sI sf sI}", "calls", (json_int_t)its->calls, "seconds",
                                          seconds_of(its->time), "bytes", (json_int_t)its->bytes));
    }
    return calls;
}

static double since_of(int64_t position)
{
    return seconds_of(position >> CALL_BITS);
}

/* A rank that polls, and hardly computes in between, is still waiting in one place. */
static void follow_position(rank_record *self)
{
    const board *shared = self->slices.shared;
    int64_t position = tally_read(&shared->position), polling = tally_read(&shared->polling);
    double now = self->slices.now;
    double computed = seconds_of(tally_read(&shared->usage[usage_of_call(CALL_NONE)].cpu));
    if (polling != self->polling) {
        self->polling = polling;
        self->computed_before_polls = computed;
    }
    if (polling && now - since_of(position) < LOG_INTERVAL &&
        computed - self->computed_before_polls < (now - since_of(polling)) / 10)
        position = polling;
    if (position != self->position && call_at(self->position) != CALL_Init)
        self->longest_stay = fmax(self->longest_stay, self->stay);
    self->position = position;
    self->stay = now - since_of(position);
}

/* rank_logs.h has the keys. */
static covey_status describe(rank_record *self, covey_error *error)
{
    const board *shared = self->slices.shared;
    trace *about = &self->names.about;
    int64_t position = self->position, peer = tally_read(&shared->peer);
    self->described_at = about->seconds = self->slices.now;
    self->described_position = position;
    json_decref(about->summary);
    about->summary = json_pack("{si si sI ss? si sf sf so}", "rank", shared->rank, "ranks",
                               shared->ranks, "cores_id", (json_int_t)(self->cores_id >> 1), "call",
                               call_kinds[call_at(position)].name, "peer", (int)peer, "since",
                               since_of(position), "longest", self->longest_stay, "calls",
                               describe_calls(shared));
    return about->summary ? COVEY_OK : NO_MEMORY(error);
}

static int64_t peak_bytes_of(pid_t process)
{
    char line[128];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "re");
    int64_t kibibytes = 0;
    while (status && kibibytes == 0 && fgets(line, sizeof line, status))
        if (text_starts_with(line, "VmHWM:"))
            kibibytes = strtoll(line + strlen("VmHWM:"), NULL, 10);
    if (status)
        fclose(status);
    return kibibytes << 10;
}

static void locate(rank_record *self)
{
    cpu_set_t mask = {0};
    sched_getaffinity(self->slices.shared->thread, sizeof mask, &mask);
    rank_facts *facts = self->names.ranks;
    *facts = (rank_facts){
        .place = place_of_this_process(), .threads = 1, .cores = (uint32_t)CPU_COUNT(&mask)};
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    for (const char *letter = host; *letter; letter++)
        self->cores_id = random_derive(self->cores_id, (uint8_t)*letter);
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &mask))
            self->cores_id = random_derive(self->cores_id, core);
}

/* The logs are as private as a trace that they are to replace. */
covey_status rank_record_begin(rank_record *self, const board *shared, const char *target,
                               const char *folder, covey_error *error)
{
    self->slices.shared = shared;
    self->slices.thread = thread_watch_open(shared->process, shared->thread);
    self->names.counters = shared->counters;
    recorder_begin(&self->names, 1, 0);
    self->names.about.started -= seconds_of(board_now(shared));
    TRY(recorder_describe(&self->names, "profile", shared->program, (listener){0}, error));
    if (!(self->path = rank_log_path(folder, (size_t)shared->rank, &self->names.memory)))
        return NO_MEMORY(error);
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
        return FAIL(error, COVEY_FAILED, "cannot make %s: %s", folder, strerror(errno));
    locate(self);
    slicer_glance(&self->slices);
    follow_position(self);
    TRY(describe(self, error));
    TRY(log_writer_start(&self->log, self->path, access(target, R_OK) == 0 ? target : NULL,
                         &self->names.about, rank_log_interval((size_t)shared->ranks), error));
    log_writer_replace_earlier(self->log);
    return log_writer_rank(self->log, 0, self->names.ranks, error);
}

static covey_status log_spans(rank_record *self, covey_error *error)
{
    buffer *spans = &self->slices.spans;
    for (size_t i = 0; i < BUFFER_COUNT(spans, span); i++)
        TRY(log_writer_span(self->log, &BUFFER_ITEMS(spans, span)[i], error));
    spans->size = 0;
    return buffer_status(spans, error);
}

static covey_status log_state(rank_record *self, covey_error *error)
{
    rank_facts *facts = self->names.ranks;
    int64_t peak = peak_bytes_of(self->slices.shared->process);
    if (peak > facts->peak_bytes) {
        facts->peak_bytes = peak;
        TRY(log_writer_rank(self->log, 0, facts, error));
    }
    TRY(describe(self, error));
    return log_writer_describe(self->log, &self->names.about, error);
}

/* A rank that stays in one place may hang, and be killed with its monitor. */
covey_status rank_record_update(rank_record *self, covey_error *error)
{
    follow_position(self);
    double now = self->slices.now, slice = slicer_length(&self->slices);
    bool has_settled =
        self->position != self->described_position && self->stay > fmax(LOG_INTERVAL, slice / 8);
    TRY(log_spans(self, error));
    bool is_due = has_settled || now - self->described_at > fmax(LOG_INTERVAL, slice);
    return is_due ? log_state(self, error) : COVEY_OK;
}

covey_status rank_record_finish(rank_record *self, covey_error *error)
{
    slicer_finish(&self->slices);
    follow_position(self);
    if (self->slices.shared->stage == RANK_FINALIZED)
        self->names.about.state = TRACE_FINISHED;
    TRY(log_spans(self, error));
    TRY(log_state(self, error));
    TRY(log_writer_finish(self->log, error));
    log_writer_close(self->log, true);
    self->log = NULL;
    return COVEY_OK;
}

void rank_record_release(rank_record *self)
{
    log_writer_close(self->log, true);
    thread_watch_close(&self->slices.thread);
    buffer_release(&self->slices.spans);
    json_decref(self->names.about.summary);
    recorder_release(&self->names);
}
