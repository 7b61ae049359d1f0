/* What a job recorded, as reports see it. The spans stay where they are, and are read in passes. */
#ifndef COVEY_TELEMETRY_TRACE_H
#define COVEY_TELEMETRY_TRACE_H

#include "src/base/files.h"
#include "src/base/sizes.h"
#include "src/telemetry/place.h"
#include "src/telemetry/span.h"

#include <jansson.h>
#include <string.h>

/* Plain data. It is zeroed for a rank that never answered. */
typedef struct {
    rank_place place;
    uint32_t threads; /* that compute */
    uint32_t cores;   /* in its affinity mask */

    /* Compute threads of the whole job for each core, on the cores that this rank may use. */
    double threads_per_core;
    double clock_error;   /* seconds by which its clock may differ from the root's */
    int64_t peak_bytes;   /* resident */
    uint32_t passed_over; /* 1 if the job went on without some of its work */
    uint32_t lost;        /* 1 if it was still silent when the job ended */
} rank_facts;

typedef enum {
    TRACE_FINISHED,
    TRACE_UNFINISHED /* from the live log of a job that runs, failed or was killed */
} trace_state;

/* A pass names the groups of fields that it needs, and the others may then hold anything. It always
 * gets rank, thread, phase, ending, start and end. */
typedef enum {
    FIELDS_WORK = 1,     /* iteration, steps, threads, work, family */
    FIELDS_DELAYS = 2,   /* cpu_, runnable_, io_, wait_ and transfer_seconds, and bytes */
    FIELDS_TASK = 4,     /* task, is_backup, task_seconds, predicted_seconds */
    FIELDS_COUNTERS = 8, /* traffic, counts */
    FIELDS_ALL = 15
} span_fields;

/* Gets spans in batches, in the same order in every pass: each thread's come as they ran. In each,
 * the rank, phase and ending are in range, and 0 <= start <= end <= the trace's `seconds`. */
typedef covey_status span_visitor(void *user, const span *spans, size_t count, covey_error *error);

/* Whether a batch jumps between ranks, as those of Covey's own jobs do. What a visitor keeps for a
 * span's rank has then mostly left the cache, and is worth prefetching. */
static inline bool spans_are_interleaved(const span *spans, size_t count)
{
    return count > 0 && spans[count - 1].rank - spans[0].rank > 2;
}

/* Part p of a trace has the spans of `ranks_each` ranks, from rank p * ranks_each on. But messages,
 * which concern two ranks, are all in part 0. */
typedef struct {
    size_t parts, ranks_each;
} trace_split;

/* A pass in which each part has a thread of its own, and gets its spans in their usual order. */
typedef struct {
    trace_split split;
    span_fields wanted;
    span_visitor *visit;
    void *users;      /* an array with an item for each part */
    size_t user_size; /* 0 if all parts share one */
} split_pass;

typedef struct trace trace;

/* Texts come from users and their machines. They are valid UTF-8, and may hold any markup. */
struct trace {
    const char *path;
    const char *job;       /* such as "train" */
    const char *run_id;    /* differs between any two runs, and is the same in a run's live log */
    const char *slurm_job; /* the job's id, or "" outside Slurm, as is the next */
    const char *slurm_step;
    const char *output;
    double started; /* Unix time */
    double seconds;
    trace_state state;
    bool has_torn_end; /* a live log goes on beyond its last sound record */
    json_t *summary;   /* as --json prints it; empty while unfinished, but for a profile */

    size_t rank_count, span_count;
    const rank_facts *ranks;
    const char *counter_names[COUNTER_COUNT]; /* NULL for a slot that is not in use */

    covey_status (*pass)(const trace *self, span_fields wanted, span_visitor *visit, void *user,
                         covey_error *error);
    covey_status (*pass_in_parts)(const trace *self, const split_pass *pass,
                                  covey_error *error); /* NULL if it is always one part */
    void (*release)(trace *self);
};

/* Opens a finished trace or a live log. The live log beside `path` takes its place if there is
 * nothing at `path`, or an older run. A pass may still find that the spans are damaged. */
covey_status trace_open(const char *path, trace **opened, covey_error *error);

/* Makes `target` a finished trace, in two passes over `run`. docs/trace.md has the format. */
covey_status trace_write(const trace *run, const file *target, covey_error *error);

/* "model.h5" gives "model.trace.h5". Other endings stay, so that the trace of "run.csv" doesn't
 * replace that of the model "run.h5". NULL if `memory` fails. */
const char *trace_beside(const char *output, arena *memory);

/* The name of a live log is that of its trace, and this. */
#define TRACE_LOG_ENDING ".live"

static inline covey_status trace_visit(const trace *run, span_fields wanted, span_visitor *visit,
                                       void *user, covey_error *error)
{
    return run->pass(run, wanted, visit, user, error);
}

/* The slot of a span's `counts` that has this counter, or COUNTER_COUNT. */
static inline size_t trace_counter_slot(const trace *run, const char *name)
{
    size_t slot = 0;
    while (slot < COUNTER_COUNT &&
           (!run->counter_names[slot] || strcmp(run->counter_names[slot], name) != 0))
        slot++;
    return slot;
}

/* For up to `threads` threads. It keeps each block of `together` ranks in one part. */
static inline trace_split trace_split_for(const trace *run, size_t threads, size_t together)
{
    size_t most = run->pass_in_parts ? size_max(threads, 1) : 1;
    size_t ranks_each = round_up(divide_up(run->rank_count, most), together);
    return (trace_split){divide_up(run->rank_count, ranks_each), ranks_each};
}

static inline covey_status trace_visit_parts(const trace *run, const split_pass *pass,
                                             covey_error *error)
{
    return pass->split.parts > 1 ? run->pass_in_parts(run, pass, error)
                                 : trace_visit(run, pass->wanted, pass->visit, pass->users, error);
}

/* Accepts NULL. */
static inline void trace_close(trace *run)
{
    if (run)
        run->release(run);
}

#endif
