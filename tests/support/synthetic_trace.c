#include "tests/support/synthetic_trace.h"

#include "src/base/arena.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 256, SPANS_PER_TASK = 10, FAMILIES = 3, MESSAGE_BYTES = 1 << 20, DRAWS = 1 << 12 };
static const double SERIAL_SHARE = 0.01; /* of the job, for the root to read, and again to write */
static const double TRANSFER_SHARE = 0.05; /* of a healthy task */

/* Above any number of ranks, so that its multiples visit each once, in no simple order. */
static const size_t SCATTERING_PRIME = 2654435761;

typedef struct {
    size_t index;
    double now, last_end;
    bool is_done;
} rank_progress;

typedef struct {
    trace base;
    synthetic_job job;
    double jitter[DRAWS]; /* drawn once, since a pass should cost less than what it feeds */
    double *round_starts;
    rank_progress *progress; /* in the current pass */
    double work_begins, work_ends;
    arena memory;
} generator;

typedef struct {
    span spans[BATCH];
    size_t count;
    span_visitor *visit;
    void *user;
    covey_error *error;
} outlet;

synthetic_job synthetic_job_of(size_t ranks)
{
    return (synthetic_job){.ranks = ranks,
                           .ranks_per_node = 2,
                           .nodes_per_switch = 2,
                           .spans_per_rank = 100,
                           .steps_per_span = 1,
                           .seconds = 60,
                           .noise = 0.05,
                           .seed = 1};
}

static bool covers(const planted_fault *fault, size_t rank)
{
    return rank >= fault->first_rank && rank - fault->first_rank < fault->rank_count;
}

static bool strikes(const planted_fault *fault, size_t rank, double now)
{
    if (!covers(fault, rank) || now < fault->from || (fault->until > 0 && now >= fault->until))
        return false;
    if (fault->kind != FAULT_MOVING)
        return true;
    size_t turn = (size_t)((now - fault->from) / fault->spell);
    return rank - fault->first_rank == turn % fault->rank_count;
}

static const planted_fault *fault_on(const synthetic_job *job, fault_kind kind, size_t rank)
{
    for (const planted_fault *fault = job->faults; fault < job->faults + MOST_FAULTS; fault++)
        if (fault->kind == kind && covers(fault, rank))
            return fault;
    return NULL;
}

static void suffer(span *made, const planted_fault *fault)
{
    double added = made->cpu_seconds * (fault->factor - 1);
    switch (fault->kind) {
    case FAULT_MORE_WORK:
        made->work *= fault->factor;
        made->cpu_seconds += added;
        break;
    case FAULT_SLOW_COMPUTE:
    case FAULT_MOVING:
        made->cpu_seconds += added;
        break;
    case FAULT_SLOW_TRANSFER:
        made->transfer_seconds *= fault->factor;
        break;
    case FAULT_SLOW_FILES:
        made->io_seconds += added;
        break;
    case FAULT_CROWDED:
        made->runnable_seconds += added * (made->rank % 2 ? 1.75 : 0.25);
        break;
    case FAULT_FOREIGN_LOAD:
        made->runnable_seconds += added;
        break;
    default:
        break;
    }
}

static void count_events(span *made)
{
    made->counts[0] = (int64_t)(made->cpu_seconds * 3e9);
    made->counts[1] = (int64_t)(made->work * 4e6);
    made->counts[2] = (int64_t)(made->work * 2e3);
}

/* Fills in a rank's span number `index`, in a `made` that held one before or is unmeasured. */
static void make_span(const generator *self, size_t rank, size_t index, double start, span *made)
{
    const synthetic_job *job = &self->job;
    size_t per_task = job->in_rounds ? 1 : SPANS_PER_TASK, task = index / per_task;
    bool ends_task = (index + 1) % per_task == 0;
    uint64_t bits = random_derive(job->seed + rank * 0x100000001U, index);
    double usual = job->seconds * (1 - 2 * SERIAL_SHARE) / (double)job->spans_per_rank;
    double size = job->in_rounds ? 1 : 0.5 + random_fraction(bits);
    double healthy = usual * size * (1 - TRANSFER_SHARE);

    made->rank = (uint32_t)rank;
    made->thread = 1;
    made->phase = job->in_rounds ? PHASE_GRADIENT : PHASE_FIT;
    made->ending = ends_task ? SPAN_DONE : SPAN_CONTINUES;
    made->task = (int64_t)(task * job->ranks + rank);
    made->iteration = (int64_t)(job->in_rounds ? index : index * job->steps_per_span);
    made->steps = (int64_t)job->steps_per_span;
    made->family = job->in_rounds ? 0 : (uint32_t)((task + rank) % FAMILIES);
    made->work = 1000 * healthy * (1 + 4 * made->family);
    made->cpu_seconds = healthy * self->jitter[bits % DRAWS];
    made->runnable_seconds = made->io_seconds = made->wait_seconds = 0;
    made->bytes = ends_task ? MESSAGE_BYTES : 0;
    made->transfer_seconds =
        usual * (double)per_task * TRANSFER_SHARE * self->jitter[bits / DRAWS % DRAWS];
    for (const planted_fault *fault = job->faults; fault < job->faults + MOST_FAULTS; fault++)
        if (strikes(fault, rank, start))
            suffer(made, fault);
    double seconds = made->cpu_seconds + made->runnable_seconds + made->io_seconds;
    made->start = start;
    made->end = start + seconds;
    made->task_seconds = ends_task ? seconds / size * (double)per_task : NAN;
    made->predicted_seconds = ends_task ? usual * (double)per_task * (0.75 + size / 4) : NAN;
    if (!ends_task)
        made->transfer_seconds = NAN;
    count_events(made);
}

static double ready_again(const span *made)
{
    return made->end + (made->ending == SPAN_DONE ? made->transfer_seconds : 0);
}

static double freezes_at(const synthetic_job *job, size_t rank)
{
    const planted_fault *fault = fault_on(job, FAULT_FROZEN, rank);
    return fault ? fault->from : INFINITY;
}

static covey_status flush(outlet *out)
{
    size_t count = out->count;
    out->count = 0;
    return out->visit(out->user, out->spans, count, out->error);
}

static covey_status emit(outlet *out, const span *made)
{
    out->spans[out->count++] = *made;
    return out->count == BATCH ? flush(out) : COVEY_OK;
}

static covey_status emit_plain(outlet *out, job_phase phase, size_t rank, double start, double end)
{
    span made = span_unmeasured(phase);
    made.rank = (uint32_t)rank;
    made.start = start;
    made.end = end;
    return emit(out, &made);
}

static bool is_recorded(const synthetic_job *job, size_t round)
{
    double draw = random_fraction(random_derive(job->seed, round));
    return !job->unthinned_rounds || draw * (double)round < (double)job->unthinned_rounds;
}

static covey_status emit_turn(const generator *self, size_t rank, outlet *out)
{
    const synthetic_job *job = &self->job;
    rank_progress *own = &self->progress[rank];
    double frozen = freezes_at(job, rank), stop = fmin(frozen, self->work_ends);
    span made = span_unmeasured(PHASE_FIT);
    while (!job->in_rounds || own->index < job->spans_per_rank) {
        make_span(self, rank, own->index,
                  job->in_rounds ? self->round_starts[own->index] : own->now, &made);
        if (made.end > stop)
            break;
        made.wait_seconds = made.start - own->last_end;
        if (is_recorded(job, own->index))
            TRY(emit(out, &made));
        *own = (rank_progress){own->index + 1, ready_again(&made), made.end, false};
        if (job->spans_per_turn && own->index % job->spans_per_turn == 0)
            return COVEY_OK;
    }
    own->is_done = true;
    if (frozen < self->base.seconds)
        return emit_plain(out, PHASE_SILENT, rank, frozen, self->base.seconds);
    return COVEY_OK;
}

static covey_status emit_ranks(const generator *self, outlet *out)
{
    size_t ranks = self->job.ranks;
    for (size_t rank = 0; rank < ranks; rank++)
        self->progress[rank] = (rank_progress){0, self->work_begins, self->work_begins, false};
    for (size_t done = 0; done < ranks;) {
        for (size_t i = 0; i < ranks; i++) {
            size_t rank = self->job.spans_per_turn ? i * SCATTERING_PRIME % ranks : i;
            if (self->progress[rank].is_done)
                continue;
            TRY(emit_turn(self, rank, out));
            done += self->progress[rank].is_done;
        }
    }
    return COVEY_OK;
}

static covey_status pass(const trace *run, span_fields wanted, span_visitor *visit, void *user,
                         covey_error *error)
{
    (void)wanted;
    const generator *self = (const generator *)run;
    outlet out = {.visit = visit, .user = user, .error = error};
    TRY(emit_plain(&out, PHASE_READ, 0, 0, self->work_begins));
    TRY(emit_ranks(self, &out));
    if (self->job.chores_from > 0)
        TRY(emit_plain(&out, PHASE_COMBINE, 0, self->job.chores_from, self->work_ends));
    TRY(emit_plain(&out, PHASE_WRITE, 0, self->work_ends, run->seconds));
    return out.count ? flush(&out) : COVEY_OK;
}

/* Returns the end of the last round. */
static double schedule_rounds(generator *self)
{
    double now = self->work_begins;
    span made = span_unmeasured(PHASE_GRADIENT);
    for (size_t round = 0; round < self->job.spans_per_rank; round++) {
        self->round_starts[round] = now;
        for (size_t rank = 0; rank < self->job.ranks; rank++) {
            make_span(self, rank, round, self->round_starts[round], &made);
            if (made.end <= freezes_at(&self->job, rank))
                now = fmax(now, ready_again(&made));
        }
    }
    return now;
}

static rank_facts facts_of(const synthetic_job *job, size_t rank)
{
    const planted_fault *crowding = fault_on(job, FAULT_CROWDED, rank);
    bool lost = fault_on(job, FAULT_FROZEN, rank);
    rank_facts facts = {.threads = 1,
                        .cores = 1,
                        .threads_per_core = crowding ? crowding->factor : 1,
                        .clock_error = 1e-4,
                        .peak_bytes = (int64_t)(200 + rank % 16) << 20,
                        .passed_over = lost,
                        .lost = lost};
    size_t node = rank / job->ranks_per_node;
    char group[32] = "", switches[64] = "";
    if (job->nodes_per_switch) {
        size_t leaf = node / job->nodes_per_switch;
        if (job->switches_per_group)
            snprintf(group, sizeof group, "g%zu/", leaf / job->switches_per_group);
        snprintf(switches, sizeof switches, "top/%ss%zu/", group, leaf);
    }
    snprintf(facts.place.path, sizeof facts.place.path, "%s%.40s%zu", switches,
             job->node_prefix ? job->node_prefix : "n", node);
    return facts;
}

static covey_status count_spans(void *total, const span *spans, size_t count, covey_error *error)
{
    (void)spans, (void)error;
    *(size_t *)total += count;
    return COVEY_OK;
}

static void release(trace *run)
{
    json_decref(run->summary);
    arena_release(&((generator *)run)->memory);
    free(run);
}

trace *synthetic_trace(const synthetic_job *job)
{
    generator *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    rank_facts *ranks = ARENA_ARRAY(&self->memory, rank_facts, job->ranks);
    self->job = *job;
    self->round_starts = ARENA_ARRAY(&self->memory, double, job->spans_per_rank);
    self->progress = ARENA_ARRAY(&self->memory, rank_progress, job->ranks);
    self->base = (trace){.path = "synthetic.trace.h5",
                         .job = "train",
                         .run_id = arena_printf(&self->memory, "synthetic-%zu", (size_t)job->seed),
                         .slurm_job = arena_printf(&self->memory, "%zu", 1000 + (size_t)job->seed),
                         .slurm_step = "0",
                         .output = "synthetic.h5",
                         .started = 1.7e9 + 3600 * (double)(job->seed % 10000),
                         .rank_count = job->ranks,
                         .ranks = ranks,
                         .counter_names = {"cycles", "instructions", "cache_misses"},
                         .pass = pass,
                         .release = release};
    if (self->memory.failed) {
        release(&self->base);
        return NULL;
    }
    for (size_t rank = 0; rank < job->ranks; rank++)
        ranks[rank] = facts_of(job, rank);
    random_stream stream = {job->seed};
    for (size_t i = 0; i < DRAWS; i++)
        self->jitter[i] = exp(job->noise * random_normal(&stream));
    self->work_begins = job->seconds * SERIAL_SHARE;
    self->work_ends = job->in_rounds ? schedule_rounds(self) : job->seconds - self->work_begins;
    self->base.seconds = self->work_ends + self->work_begins;
    self->base.summary = json_pack("{s:f}", "seconds", self->base.seconds);
    pass(&self->base, FIELDS_ALL, count_spans, &self->base.span_count, NULL);
    return &self->base;
}
