/* MPI spins while it waits, so CPU time and counters say nothing unless they are split between MPI
 * and computation. But a reading costs far more than a short call. So one is taken at the first
 * switch after a pause: a long stretch then has readings at both ends, and short ones share theirs.
 */
#include "src/profile/preload/meter.h"

#include "src/telemetry/schedstat.h"

#include <fcntl.h>
#include <string.h>

/* Readings take a thread's time in this proportion at most. */
enum { PAUSE_PER_READING = 400, SHORTEST_PAUSE = 200000 };

/* Nanoseconds off the core that are worth asking the kernel about. */
enum { NOTABLE_ABSENCE = 50000 };

/* Polls that come within POLL_GAP nanoseconds of each other are one wait. Timing each would cost
 * more than they do, so after a streak of them only some are. */
enum { POLL_GAP = 200, LONGEST_POLL = 2000, SPINNING_STREAK = 8, UNTIMED_POLLS = 255 };

static struct {
    board *shared;
    mpi_call call;
    int64_t since, next_reading, pause;
    int64_t computed;               /* since the last call that was signed */
    int64_t unread[PROGRAM_PHASES]; /* time since the last reading */
    int64_t cpu, runnable, counts[COUNTER_COUNT];
    counter_set counters;
    int schedstat_file;

    mpi_call poll; /* the last call, if it was a poll */
    int64_t poll_length;
    int streak;
} meter;

static void read_counters(int64_t gained[COUNTER_COUNT])
{
    int64_t now[COUNTER_COUNT], missing = 0;
    counters_read(&meter.counters, now);
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        missing |= (int64_t)(now[i] < 0) << i;
        gained[i] = now[i] > meter.counts[i] ? now[i] - meter.counts[i] : 0;
        meter.counts[i] = now[i];
    }
    tally_set(&meter.shared->missing_counters, missing);
}

static int64_t read_runnable(void)
{
    schedstat account = schedstat_read(meter.schedstat_file);
    int64_t gained = account.is_known ? account.queued - meter.runnable : 0;
    meter.runnable += gained;
    return gained;
}

/* An absence from the core would have ended the pause, so it fell into the last stretch, unless
 * that is too short for it. */
static void take_reading(size_t last_phase, int64_t last_length)
{
    int64_t gained[COUNTER_COUNT], elapsed = 0;
    int64_t cpu = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - meter.cpu;
    read_counters(gained);
    for (size_t phase = 0; phase < PROGRAM_PHASES; phase++)
        elapsed += meter.unread[phase];
    int64_t absence = elapsed > cpu ? elapsed - cpu : 0;
    int64_t runnable = absence > NOTABLE_ABSENCE ? read_runnable() : 0;
    int64_t excluded = absence < last_length ? absence : last_length - 1;
    meter.unread[last_phase] -= excluded;
    meter.cpu += cpu;
    tally_set(&meter.shared->cpu, meter.cpu);
    tally_set(&meter.shared->runnable, meter.runnable);
    tally_add(&meter.shared->usage[last_phase].runnable, runnable);
    for (size_t phase = 0; phase < PROGRAM_PHASES; phase++) {
        if (meter.unread[phase] == 0)
            continue;
        double share = (double)meter.unread[phase] / (double)(elapsed - excluded);
        phase_usage *usage = &meter.shared->usage[phase];
        tally_add(&usage->cpu, (int64_t)(share * (double)cpu));
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            tally_add(&usage->counts[i], (int64_t)(share * (double)gained[i] + 0.5));
        meter.unread[phase] = 0;
    }
}

static int64_t cost_of_reading(void)
{
    int64_t least = INT64_MAX, gained[COUNTER_COUNT];
    for (int trial = 0; trial < 5; trial++) {
        int64_t began = clock_nanoseconds(CLOCK_MONOTONIC);
        meter.cpu = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        read_counters(gained);
        int64_t cost = clock_nanoseconds(CLOCK_MONOTONIC) - began;
        least = cost < least ? cost : least;
    }
    return least;
}

void meter_start(board *shared, bool may_use_papi)
{
    meter.shared = shared;
    meter.schedstat_file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    counter_choice choice = shared->counters;
    choice.is_default = false; /* or PAPI would start on a thread of its own */
    if (may_use_papi)
        counters_start(&meter.counters, &choice);
    else
        counters_start_software(&meter.counters, &choice);
    meter.pause = SHORTEST_PAUSE + PAUSE_PER_READING * cost_of_reading();
    read_runnable();
    shared->origin = clock_nanoseconds(CLOCK_MONOTONIC);
    meter.call = CALL_Init;
    tally_set(&shared->position, CALL_Init);
    tally_set(&shared->peer, NO_PEER);
}

/* Ends the stretch that is going on, which is booked to `ended`, and begins one in `call`. */
static void switch_to(mpi_call call, mpi_call ended, int64_t now)
{
    board *shared = meter.shared;
    int64_t length = now - meter.since;
    size_t phase = usage_of_call(ended);
    tally_set(&shared->position, now << CALL_BITS | call);
    tally_add(&shared->calls[ended].time, length);
    meter.unread[phase] += length;
    meter.since = now;
    meter.call = call;
    if (now >= meter.next_reading) {
        take_reading(phase, length);
        meter.next_reading = now + meter.pause;
    }
}

/* Whether the time since the last poll went into nothing but more of them, or was off the core. */
static bool has_kept_polling(int64_t now, int untimed)
{
    int64_t allowed = POLL_GAP + untimed * (POLL_GAP + meter.poll_length);
    return now - meter.since <= allowed ||
           (untimed > 0 && now - meter.since > 4 * meter.pause &&
            clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - meter.cpu <= allowed + meter.pause);
}

int64_t meter_enter(mpi_call call, int untimed)
{
    board *shared = meter.shared;
    int64_t now = board_now(shared);
    bool kept_polling = meter.poll && has_kept_polling(now, untimed);
    if (meter.poll && call_is_poll(call))
        meter.streak += kept_polling ? meter.streak < 2 * SPINNING_STREAK : -(meter.streak > 0);
    if (!call_is_poll(call))
        tally_set(&shared->polling, 0);
    else if (tally_read(&shared->polling) == 0)
        tally_set(&shared->polling, now << CALL_BITS | call);
    meter.computed += kept_polling ? 0 : now - meter.since;
    switch_to(call, kept_polling ? meter.poll : CALL_NONE, now);
    return now;
}

int meter_leave(void)
{
    int64_t now = board_now(meter.shared), length = now - meter.since;
    meter.poll = call_is_poll(meter.call) ? meter.call : CALL_NONE;
    meter.poll_length = length < LONGEST_POLL ? length : LONGEST_POLL;
    tally_add(&meter.shared->calls[meter.call].calls, 1);
    switch_to(CALL_NONE, meter.call, now);
    return meter.poll && meter.streak >= SPINNING_STREAK ? UNTIMED_POLLS : 0;
}

/* Code is loaded at whole pages, so an address within its page is the same on every rank. */
void meter_sign(mpi_call call, const void *caller, int peer)
{
    board *shared = meter.shared;
    uint64_t site = ((uintptr_t)caller & 0xfff) << CALL_BITS | call;
    uint64_t mixed = (site << 32 | (uint32_t)peer) * 0x9e3779b97f4a7c15U;
    uint16_t signature = (uint16_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 48) % SIGNATURES;
    int64_t count = tally_read(&shared->history_count);
    atomic_store_explicit(&shared->history[count % HISTORY_CALLS],
                          ((past_call){signature, (float)meter.computed}), memory_order_relaxed);
    tally_set(&shared->history_count, count + 1);
    tally_add(&shared->occurrences[signature], 1);
    if (meter.computed > SHORTEST_PAUSE)
        tally_set(&shared->site, (int64_t)site);
    meter.computed = 0;
}

void meter_leave_papi(void)
{
    counters_stop(&meter.counters);
    counters_start_software(&meter.counters, &meter.shared->counters);
}

void meter_stop(void)
{
    meter.next_reading = 0;
    meter_leave();
    counters_stop(&meter.counters);
    if (meter.schedstat_file >= 0)
        close(meter.schedstat_file);
}
