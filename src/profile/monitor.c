/* The life of a rank's monitor. */
#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/profile/job_record.h"
#include "src/profile/profiler.h"
#include "src/profile/rank_record.h"
#include "src/telemetry/counter_choice.h"
#include "src/telemetry/tracefile/rank_logs.h"

/* Seconds between glances, on average. They vary, so as not to fall in step with the program. */
static const double GLANCE = 0.033;

/* Seconds that the other ranks wait for the trace. */
static const double TRACE_PATIENCE = 5, TRACE_PATIENCE_PER_RANK = 0.01;

static void nap(board *shared, random_stream *draws)
{
    double length = GLANCE * (0.5 + random_uniform(draws));
    struct timespec due = clock_timespec(clock_read(CLOCK_REALTIME) + length);
    sem_timedwait(&shared->wake, &due);
}

/* No rank writes its log before MPI has started, and so before the first has entered MPI_Init. */
static void await_rank(const covey_profiler *self)
{
    board *shared = self->shared;
    random_stream draws = {0};
    thread_watch launched = thread_watch_open(shared->launched, shared->launched);
    while (shared->stage <= RANK_STARTING && !shared->has_exited &&
           thread_watch_state(&launched) != THREAD_HAS_ENDED) {
        if (shared->stage == RANK_STARTING && !shared->may_start) {
            rank_logs_remove(self->folder);
            shared->may_start = true;
        }
        nap(shared, &draws);
    }
    shared->may_start = true;
    thread_watch_close(&launched);
}

static covey_status explain_absence(const covey_profiler *self, covey_error *error)
{
    const char *cause = "ended without starting MPI from a shared library. Its MPI may be linked "
                        "in statically, or a script may drop LD_PRELOAD";
    if (self->shared->stage == RANK_STARTING)
        cause = "ended in MPI_Init";
    else if (self->shared->stage == RANK_FOREIGN)
        cause = "uses an MPI that is neither Open MPI nor of MPICH's family";
    return self->speaks ? BAD_INPUT(error, "cannot attach to %s, which %s. There is no trace.",
                                    self->program, cause)
                        : COVEY_OK;
}

static covey_status follow_rank(board *shared, rank_record *record, covey_error *error)
{
    random_stream draws = {(uint64_t)shared->rank};
    for (;;) {
        bool is_over = shared->stage == RANK_FINALIZED || shared->has_exited;
        if (!slicer_glance(&record->slices) || is_over)
            return rank_record_finish(record, error);
        TRY(rank_record_update(record, error));
        nap(shared, &draws);
    }
}

/* A launcher may end all ranks when one exits with an error. So none goes on before rank 0 does,
 * whose last words might be lost. */
static void await_trace(const board *shared, const char *log_path)
{
    double began = clock_now(), patience = TRACE_PATIENCE + TRACE_PATIENCE_PER_RANK * shared->ranks;
    while (access(log_path, F_OK) == 0 && clock_now() - began < patience)
        clock_sleep(fmax(0.005, (clock_now() - began) / 8));
}

static void warn_of_gaps(covey_profiler *self)
{
    int64_t counts[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts[i] = tally_read(&self->shared->missing_counters) >> i & 1 ? COUNTER_UNAVAILABLE : 0;
    counter_choice choice = self->shared->counters;
    counters_warn_of_gaps(&choice, counts, 0, &self->audience);
}

static covey_status record_rank(covey_profiler *self, rank_record *record, job_record *job,
                                covey_error *error)
{
    board *shared = self->shared;
    bool collects = shared->rank == 0;
    TRY(rank_record_begin(record, shared, self->target, self->folder, error));
    if (collects) {
        TRY(job_record_begin(job, &record->names.about, (size_t)shared->ranks, self->target,
                             self->folder, self->metrics, error));
        warn_of_gaps(self);
    }
    TRY(follow_rank(shared, record, error));
    if (shared->stage != RANK_FINALIZED || (shared->has_company && shared->ranks > 1))
        return COVEY_OK;
    if (collects)
        return job_record_finish(job, error);
    await_trace(shared, record->path);
    if (shared->rank == 1 && access(record->path, F_OK) == 0 &&
        !rank_log_is_finished(self->folder, 0))
        return rank_log_is_missing(self->folder, 0, error);
    return COVEY_OK;
}

static covey_status monitor(covey_profiler *self, covey_error *error)
{
    await_rank(self);
    if (self->shared->stage != RANK_RUNNING && self->shared->stage != RANK_FINALIZED)
        return explain_absence(self, error);
    rank_record *record = ARENA_ARRAY(&self->memory, rank_record, 1);
    if (!record)
        return NO_MEMORY(error);
    job_record job = {0};
    covey_error cause;
    covey_status status = record_rank(self, record, &job, &cause);
    job_record_release(&job);
    rank_record_release(record);
    if (status != COVEY_OK)
        return FAIL(error, status, "the trace was not saved: %s", cause.message);
    return COVEY_OK;
}

void covey_profiler_monitor(covey_profiler *profiler)
{
    board *shared = profiler->shared;
    covey_error error;
    if (!shared)
        return;
    pthread_mutex_lock(&shared->busy);
    shared->watches = true;
    if (monitor(profiler, &error) != COVEY_OK)
        listener_warn(&profiler->audience, "%s", error.message);
    if (shared->has_company && profiler->speaks)
        listener_warn(
            &profiler->audience,
            "%s started several MPI processes, and only the first was recorded. Put covey "
            "profile between the launcher and the program.",
            profiler->program);
    pthread_mutex_unlock(&shared->busy);
}
