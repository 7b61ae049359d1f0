/* The measurements of pace that a span holds. Both passes must read them alike. */
#ifndef COVEY_TELEMETRY_SAMPLE_H
#define COVEY_TELEMETRY_SAMPLE_H

#include "src/telemetry/analysis/study.h"

/* The pace of work that can't be compared is measured in seconds for a second of CPU time, which
 * shows a rank that is stopped or has lost its core, though not a slow processor. */
enum { PHASE_CPU_TIME = PHASE_COUNT };

/* Smaller messages all take about as long as one of this size. */
enum { SMALL_MESSAGE = 1 << 16 };

/* One with no work says nothing. */
typedef struct {
    account_key key;
    double work, seconds, own_seconds;
} sample;

/* Fields that were not measured count as nothing, as do those whose ratios would not fit a float.
 */
static inline double amount(double field)
{
    return field > 1e-12 && field < 1e24 ? field : 0;
}

static inline double part_of_span(const span *timed, double field)
{
    double seconds = timed->end - timed->start;
    return amount(field) < seconds ? amount(field) : seconds;
}

/* False for what the root does alone. */
static inline bool is_shared(const span *timed)
{
    return timed->phase != PHASE_SILENT &&
           (timed->thread != MAIN_THREAD || timed->rank != 0 || timed->work > 0);
}

static inline sample work_sample(const span *timed)
{
    double whole = timed->end - timed->start;
    double seconds = whole - part_of_span(timed, timed->io_seconds);
    double queued = seconds > 0 ? part_of_span(timed, timed->runnable_seconds) / whole : 0;
    return (sample){
        .key = {timed->rank, timed->thread, timed->phase, timed->family, (uint32_t)timed->threads},
        .work = amount(seconds) > 0 && timed->ending != SPAN_FAILED ? amount(timed->work) : 0,
        .seconds = seconds,
        .own_seconds = seconds * (1 - queued)};
}

/* These tasks fetch from peers in spans without work. A cancelled span may lack its count. */
static inline bool may_await_peers(const span *timed)
{
    bool fetches = timed->phase == PHASE_GRADIENT || timed->phase == PHASE_MULTIPLY ||
                   timed->phase == PHASE_PREDICT;
    return fetches && timed->work == 0 && timed->thread != MAIN_THREAD &&
           timed->ending != SPAN_CANCELLED;
}

/* A thread that waits for files, peers or its thread pool is off its core with good reason. */
static inline sample cpu_sample(const span *timed)
{
    double seconds = timed->end - timed->start;
    bool only_computes = amount(seconds) > 0 && timed->threads <= 1 && timed->phase != PHASE_READ &&
                         timed->phase != PHASE_WRITE && timed->phase != PHASE_ENCODE &&
                         amount(timed->io_seconds) < 0.1 * seconds && !may_await_peers(timed);
    return (sample){.key = {.rank = timed->rank, .phase = PHASE_CPU_TIME},
                    .work = only_computes ? amount(timed->cpu_seconds) : 0,
                    .seconds = seconds,
                    .own_seconds = seconds - part_of_span(timed, timed->runnable_seconds)};
}

/* Messages are compared with those of about their size that also crossed the network, or didn't. */
static inline sample transfer_sample(const study *self, const span *timed)
{
    double seconds = amount(timed->transfer_seconds);
    if (seconds == 0 || timed->bytes <= 0)
        return (sample){0};
    double bytes = fmax((double)timed->bytes, SMALL_MESSAGE);
    account_key key = {.rank = timed->rank,
                       .phase = self->ranks[timed->rank].elsewhere,
                       .family = (uint32_t)ilogb(bytes) / 2};
    return (sample){key, bytes, seconds, seconds};
}

/* A program's rank may sleep or wait for a file, which is no fault of its node. Otherwise it wants
 * its core all the time, since MPI spins: so a rank that is held back shows that in its calls too.
 */
static inline sample awake_sample(const span *timed)
{
    double seconds = timed->end - timed->start;
    seconds -= part_of_span(timed, amount(timed->io_seconds) + amount(timed->wait_seconds));
    bool wants_core = timed->phase != PHASE_MPI_SETUP && amount(seconds) > 0;
    return (sample){.key = {.rank = timed->rank, .phase = PHASE_CPU_TIME},
                    .work = wants_core ? amount(timed->cpu_seconds) : 0,
                    .seconds = seconds,
                    .own_seconds = fmax(seconds - amount(timed->runnable_seconds), 0)};
}

/* Instructions show a slow processor too, among ranks that run the same code. Counts arrive when a
 * stretch of computation ends, which may be many spans later, so the last known rate is used. */
static inline sample instruction_sample(study *self, const span *timed)
{
    if (!self->counts_instructions || timed->phase != PHASE_COMPUTE)
        return (sample){0};
    sample taken = awake_sample(timed);
    double instructions = (double)timed->counts[self->instruction_slot];
    double cpu = (double)timed->counts[self->cpu_slot];
    taken.key = (account_key){.rank = timed->rank, .phase = PHASE_COMPUTE, .family = timed->family};
    float *rate = &self->ranks[timed->rank].instruction_rate;
    if (cpu > 1e9 * taken.work / 2)
        *rate = (float)amount(instructions / cpu);
    taken.work = amount(taken.work * *rate);
    return taken;
}

/* `visit` gets a study_part. */
static inline covey_status study_visit(study *self, span_visitor *visit, covey_error *error)
{
    span_fields wanted =
        FIELDS_WORK | FIELDS_DELAYS | (self->counts_instructions ? FIELDS_COUNTERS : 0);
    split_pass pass = {self->split, wanted, visit, self->parts, sizeof *self->parts};
    return trace_visit_parts(self->run, &pass, error);
}

#endif
