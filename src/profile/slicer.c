#include "src/profile/slicer.h"

#include "src/telemetry/tracefile/rank_logs.h"

#include <math.h>

static const double SHORTEST_SLICE = 0.1, SLICES_PER_AGE = 128;
static const double SILENCE = 1; /* seconds that a rank must stand still */
static const double MEMORY_OF_STATES = 0.9;

/* Nanoseconds in one stretch, after which the meter's last reading was taken at about its start. */
enum { LONG_STRETCH = 2000000 };

static void add_span(slicer *self, const span *timed)
{
    buffer_put(&self->spans, timed, 1, sizeof *timed);
}

static void add_silence(slicer *self, double until, span_ending ending)
{
    span piece = span_unmeasured(PHASE_SILENT);
    piece.ending = ending;
    piece.start = fmax(self->moved_at, self->silent_until);
    piece.end = until;
    add_span(self, &piece);
    self->silent_until = ending == SPAN_CONTINUES ? until : 0;
}

/* Whatever stops a whole job stops its monitors too, so a gap between glances counts as well. */
static void watch_for_silence(slicer *self, thread_state state, double last_glance)
{
    int64_t on_core = schedstat_read(self->thread.schedstat_file).on_core;
    double ran = seconds_of(on_core - self->on_core), gap = self->now - last_glance;
    self->on_core = on_core;
    if (state == THREAD_IS_STOPPED && ran == 0) {
        if (self->now - fmax(self->moved_at, self->silent_until) >= SILENCE)
            add_silence(self, self->now, SPAN_CONTINUES);
        return;
    }
    if (self->silent_until > 0 || (gap >= SILENCE && on_core > 0 && ran < gap / 10))
        add_silence(self, self->now, SPAN_DONE);
    self->moved_at = self->now;
}

/* The rank may have overwritten the oldest while they were copied. */
static void take_sightings(slicer *self)
{
    const board *shared = self->shared;
    for (int64_t count = tally_read(&shared->sighting_count); self->sightings_taken < count;) {
        int64_t index = self->sightings_taken++;
        sighting seen = shared->sightings[index % SIGHTING_ROOM];
        if (tally_read(&shared->sighting_count) - index >= SIGHTING_ROOM)
            continue;
        span half = span_unmeasured(PHASE_MESSAGE);
        half.start = seconds_of(seen.from);
        half.end = seconds_of(seen.until);
        half.family = seen.peer == NO_PEER ? ALL_RANKS : (uint32_t)seen.peer;
        half.task = seen.number;
        half.steps = seen.tag;
        half.bytes = seen.bytes;
        half.work = seen.stands_for;
        add_span(self, &half);
    }
}

static void read_totals(const board *shared, phase_amounts totals[PROGRAM_PHASES])
{
    for (size_t call = 0; call < CALL_COUNT; call++) {
        totals[usage_of_call(call)].time += tally_read(&shared->calls[call].time);
        totals[usage_of_call(call)].bytes += tally_read(&shared->calls[call].bytes);
    }
    for (size_t phase = 0; phase < PROGRAM_PHASES; phase++) {
        totals[phase].cpu = tally_read(&shared->usage[phase].cpu);
        totals[phase].runnable = tally_read(&shared->usage[phase].runnable);
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            totals[phase].counts[i] = tally_read(&shared->usage[phase].counts[i]);
    }
}

/* The rank books a stretch at its end, which may be long in coming. */
static void add_open_stretch(const slicer *self, schedstat account,
                             phase_amounts totals[PROGRAM_PHASES])
{
    int64_t cpu = tally_read(&self->shared->cpu), runnable = tally_read(&self->shared->runnable);
    int64_t position = tally_read(&self->shared->position);
    int64_t length = (int64_t)(self->now * 1e9) - (position >> CALL_BITS);
    phase_amounts *open = &totals[usage_of_call(call_at(position))];
    open->time += length > 0 ? length : 0;
    if (length > LONG_STRETCH && account.is_known) {
        open->cpu += account.on_core - cpu;
        open->runnable += account.queued - runnable;
    }
}

/* Hands out what `total` has gained, up to `most`. The rest is left for a later span. */
static int64_t hand_out(int64_t *given, int64_t total, int64_t most)
{
    int64_t gained = total > *given ? total - *given : 0, share = gained < most ? gained : most;
    *given += share;
    return share;
}

/* The kernel doesn't say why a thread was off its core and not waiting for one. The glances do: it
 * slept of its own accord, waited for a disk, or was held back. */
static double time_in_state(const slicer *self, const span *timed, thread_state state)
{
    const double *seen = self->states[timed->phase == PHASE_COMPUTE];
    double seconds = timed->end - timed->start;
    double off = seen[THREAD_SLEEPS] + seen[THREAD_AWAITS_DISK] + seen[THREAD_IS_STOPPED];
    double absent = seconds - timed->cpu_seconds - fmax(timed->runnable_seconds, 0);
    if (seen[state] == 0 || absent <= 0)
        return 0;
    return fmin(absent * seen[state] / off, 2 * seconds * seen[state] / (off + seen[THREAD_RUNS]));
}

static span make_span(slicer *self, size_t index, const phase_amounts *total, int64_t *reached)
{
    phase_amounts *given = &self->given[index];
    span timed = span_unmeasured((job_phase)(PHASE_COMPUTE + index));
    int64_t time = hand_out(&given->time, total->time, INT64_MAX);
    int64_t cpu = hand_out(&given->cpu, total->cpu, time);
    int64_t missing = tally_read(&self->shared->missing_counters);
    timed.start = seconds_of(*reached);
    timed.end = seconds_of(*reached += time);
    timed.cpu_seconds = seconds_of(cpu);
    if (self->on_core > 0)
        timed.runnable_seconds =
            seconds_of(hand_out(&given->runnable, total->runnable, time - cpu));
    timed.bytes = hand_out(&given->bytes, total->bytes, INT64_MAX);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (!(missing >> i & 1))
            timed.counts[i] = hand_out(&given->counts[i], total->counts[i], INT64_MAX);
    timed.family = timed.phase == PHASE_COMPUTE ? (uint32_t)tally_read(&self->shared->site) : 0;
    if (timed.phase == PHASE_FILE) {
        timed.io_seconds = timed.end - timed.start;
    } else {
        timed.io_seconds = time_in_state(self, &timed, THREAD_AWAITS_DISK);
        timed.wait_seconds = time_in_state(self, &timed, THREAD_SLEEPS);
    }
    return timed;
}

static void cut(slicer *self)
{
    phase_amounts totals[PROGRAM_PHASES] = {0};
    schedstat account = schedstat_read(self->thread.schedstat_file);
    read_totals(self->shared, totals);
    if (self->shared->stage != RANK_FINALIZED)
        add_open_stretch(self, account, totals);
    iteration_range covered = iterations_advance(&self->iterations, self->shared, self->now);
    int64_t reached = 0;
    for (size_t phase = 0; phase < PROGRAM_PHASES; phase++)
        reached += self->given[phase].time;
    for (size_t phase = 0; phase < PROGRAM_PHASES; phase++) {
        if (totals[phase].time <= self->given[phase].time)
            continue;
        span timed = make_span(self, phase, &totals[phase], &reached);
        timed.iteration = covered.first;
        timed.steps = covered.count;
        add_span(self, &timed);
    }
    for (size_t state = 0; state < THREAD_STATES; state++) {
        self->states[0][state] *= MEMORY_OF_STATES;
        self->states[1][state] *= MEMORY_OF_STATES;
    }
    self->last_cut = self->now;
}

double slicer_length(const slicer *self)
{
    return fmax(SHORTEST_SLICE, self->now / SLICES_PER_AGE);
}

bool slicer_glance(slicer *self)
{
    int64_t position = tally_read(&self->shared->position);
    thread_state state = thread_watch_state(&self->thread);
    if (state == THREAD_HAS_ENDED)
        return false;
    bool computes = call_at(position) == CALL_NONE;
    if (state == THREAD_RUNS || position == tally_read(&self->shared->position))
        self->states[computes][state]++;
    double last_glance = self->now;
    self->now = seconds_of(board_now(self->shared));
    watch_for_silence(self, state, last_glance > 0 ? last_glance : self->now);
    take_sightings(self);
    if (self->now - self->last_cut >= slicer_length(self))
        cut(self);
    return true;
}

void slicer_finish(slicer *self)
{
    if (self->silent_until > 0)
        add_silence(self, self->now, SPAN_CANCELLED);
    take_sightings(self);
    cut(self);
}
