/* What two passes over the spans leave behind, from which the findings are drawn.
 *
 * Each thread takes a part of the ranks. So that the findings don't depend on the parts, whatever
 * depends on the order of spans is kept by rank, and the rest merges exactly: extremes, counts, and
 * sums without rounding. */
#ifndef COVEY_TELEMETRY_STUDY_H
#define COVEY_TELEMETRY_STUDY_H

#include "src/telemetry/analysis/baseline.h"
#include "src/telemetry/analysis/findings.h"
#include "src/telemetry/analysis/statistics.h"

#include <math.h>

typedef enum { CAUSE_COMPUTE, CAUSE_TRANSFER, CAUSE_COUNT } slow_cause;

/* The time in which ranks worked is cut into this many equal windows. */
enum { WINDOWS = 32 };

/* Time taken, against the time that the same work takes at the baseline. */
typedef struct {
    float seconds, expected;
    float spans; /* a span that crosses windows counts in each by its share */
} effort;

static inline void effort_add(effort *total, effort part)
{
    total->seconds += part.seconds;
    total->expected += part.expected;
    total->spans += part.spans;
}

static inline effort effort_over(const effort *windows, size_t first, size_t end)
{
    effort total = {0};
    for (size_t window = first; window < end; window++)
        effort_add(&total, windows[window]);
    return total;
}

static inline double effort_factor(effort made)
{
    return made.expected > 0 ? (double)made.seconds / made.expected : NAN;
}

typedef struct {
    double from, until; /* of its longest silence */
    double latest_from, latest_until;
    double total;
    uint32_t count;
    bool answered;       /* at the end of the longest */
    bool latest_goes_on; /* in a later piece */
} silences;

typedef enum { BLAME_NONE, BLAME_SLOW, BLAME_FROZEN, BLAME_MOVING } blame_kind;

/* What is held against a rank. */
typedef struct {
    blame_kind kind;
    slow_cause cause;
    double factor, from, until;
    double lost_seconds;  /* of its threads */
    bool recovered;       /* it worked at a healthy pace afterwards */
    double round_seconds; /* by which it held up rounds */
} blame;

/* A rank's task for one round, which may come in several spans. */
typedef struct {
    int64_t iteration;
    double start, dealt;
    effort made;
    uint8_t phase;
    bool goes_on;
} round_task;

typedef struct {
    double shared_seconds;                        /* of its threads, on work that ranks share */
    double pooled_seconds;                        /* the part of that outside rounds */
    double queued_seconds;                        /* the part of it spent waiting for a core */
    double io_seconds;                            /* the part of it spent on files */
    double unrecorded_seconds, unrecorded_queued; /* estimates for rounds that were left out */
    double last_result;                           /* when it last finished a task outside rounds */
    double last_seen;                             /* when its last span ended */
    double worked_in_stall; /* thread seconds, during the longest silence of the root */
    bool knows_queueing;    /* not every kernel accounts for it */
    bool crowded;           /* the job's own threads compete for its cores */
    bool elsewhere;         /* than on the root's node */
    float last_factor[CAUSE_COUNT], last_expected[CAUSE_COUNT]; /* of a span that was no scrap */
    float instruction_rate; /* of a program, for a nanosecond of CPU time, in the current pass */
    bookmark work_mark, cpu_mark, transfer_mark, load_mark;
    round_task task;
    silences silent;
    blame blamed;
} rank_study;

typedef struct {
    size_t iteration;
    double start, end;
    double next_start; /* of the next round that was recorded */
    double stands_for; /* rounds, since long jobs record a sample */

    /* Over the results that the round waited for. */
    double seconds, expected, longest_expected;
    double dealt, most_dealt, least_dealt; /* work, in seconds at the baseline */
    bool is_detour; /* it waited for larger shares, in place of that of a blamed rank */
    uint32_t results, busiest_rank, last_rank;
    double last_seconds, last_expected; /* of the one that took longest */
} round_study;

typedef struct {
    size_t spans, pieces; /* shared spans, and those after which a task went on to other steps */
    bool has_work;
    int64_t first_iteration, last_iteration;
    double start, end;
    bool in_rounds;
    buffer rounds;       /* of round_study: those that were recorded; empty unless `in_rounds` */
    buffer round_places; /* of uint32_t, by iteration: its round's position plus one, or 0 */
    double root_seconds; /* that the root's main thread spent on it alone */
    heat_map *heat;
    float *heat_expected; /* the divisors of its factors, until the second pass ends */
} phase_study;

typedef struct study study;

/* What one thread gathers, besides what it notes in the study of its own ranks. */
typedef struct {
    _Alignas(CACHE_LINE) study *whole;
    phase_study phases[PHASE_COUNT];
    pace_book paces[CAUSE_COUNT];
    pace_book loads; /* each thread's seconds in a phase, with its helpers' as the work */
    jitter_tally jitter[CAUSE_COUNT];
    bool has_instructions;
} study_part;

struct study {
    const trace *run;
    analysis *result;
    rank_study *ranks;
    trace_split split;
    study_part *parts;
    phase_study phases[PHASE_COUNT]; /* of all parts, with the rounds in their order */
    double threads;                  /* that compute, in the whole job */

    buffer loads; /* of account: those of all parts, in the order of their keys */
    buffer chores;
    double first_window, window_seconds;
    double unrecorded[WINDOWS]; /* seconds of each, in rounds that the trace leaves out */
    effort (*windows[CAUSE_COUNT])[WINDOWS]; /* for each rank */
    double deviation[CAUSE_COUNT];           /* of the jitter */

    /* Of a profiled program, whose ranks have no root and wait for each other. */
    bool is_program, counts_instructions, has_instructions; /* asked for, and really counted */
    size_t instruction_slot, cpu_slot;                      /* among its counters */
    effort (*computation)[WINDOWS]; /* each rank's time outside MPI, and that at the baseline */
    struct link_study *links;

    double healthy_finish; /* the last result outside rounds of a rank that is not blamed */
    double pooled_share;   /* of the shared work, that lay outside rounds */
    weighted *scratch;     /* room for an item for each rank */
    uint32_t *chosen;      /* likewise */
    buffer findings;       /* of finding */
    arena memory;          /* of what the result doesn't keep */
};

/* Estimates of moments and costs may overshoot. */
static inline double within_job(const study *self, double seconds)
{
    return fmin(fmax(seconds, 0), self->run->seconds);
}

static inline double window_start(const study *self, size_t window)
{
    return self->first_window + (double)window * self->window_seconds;
}

static inline double overall_factor(const study *self, slow_cause cause, size_t rank)
{
    return effort_factor(effort_over(self->windows[cause][rank], 0, WINDOWS));
}

/* Every rank has a chance in every window to look slow. */
static inline bool exceeds_noise(const study *self, slow_cause cause, double factor, double spans)
{
    double trials = (double)self->run->rank_count * WINDOWS;
    return factor >= noise_ceiling(self->deviation[cause], spans, trials);
}

static inline double threads_of(const study *self, size_t rank)
{
    return fmax(self->run->ranks[rank].threads, 1);
}

/* The slow stretch of a rank's or a link's windows, if one passes all tests. */
blame judge_windows(const study *self, slow_cause cause, const effort *windows);

/* The steps of analyse(), in their order. Those without a status note a lack of memory in the
 * arenas or in `findings`. */
covey_status survey_spans(study *self, covey_error *error);
covey_status measure_spans(study *self, covey_error *error);
void blame_frozen_ranks(study *self);
void blame_slow_ranks(study *self);
void acquit_busy_root(study *self);
void acquit_the_unawaited(study *self);
void blame_moving_straggler(study *self);
void charge_program(study *self);
void find_blamed_places(study *self);
void find_slow_links(study *self);
void find_hang(study *self);
void find_moving_straggler(study *self);
void find_imbalance(study *self);
void find_io_wait(study *self);
void find_oversubscription(study *self);

#endif
