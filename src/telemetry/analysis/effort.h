/* From a sample to an effort: the first pass enters it, and the second compares it and spreads it
 * over the windows. */
#ifndef COVEY_TELEMETRY_ANALYSIS_EFFORT_H
#define COVEY_TELEMETRY_ANALYSIS_EFFORT_H

#include "src/base/cpu.h"
#include "src/telemetry/analysis/sample.h"

/* False if memory runs out. */
static inline bool enter(pace_book *book, sample taken, bookmark *latest)
{
    if (taken.work <= 0)
        return true;
    account *kept = book_account(book, taken.key, latest);
    if (!kept)
        return false;
    kept->work += taken.work;
    kept->seconds += taken.seconds;
    kept->own_seconds += taken.own_seconds;
    return true;
}

/* The effort has no spans if the sample has no baseline.
 *
 * Where the job crowds its cores, ranks wait for them unevenly, through no fault of their own. If
 * all are capped alike, it is their time without those waits that is uneven. So a crowded rank is
 * only as slow as it is by both measures. */
static inline effort against_baseline(pace_book *book, sample taken, bookmark *latest, bool crowded)
{
    const account *kept = taken.work > 0 ? book_account(book, taken.key, latest) : NULL;
    if (!kept || kept->pace <= 0)
        return (effort){0};
    double expected = kept->pace * taken.work, own_expected = kept->own_pace * taken.work;
    if (crowded && own_expected * taken.seconds > expected * taken.own_seconds)
        expected = own_expected + taken.seconds - taken.own_seconds;
    return (effort){(float)taken.seconds, (float)expected, 1};
}

ALWAYS_INLINE void prefetch_account(const pace_book *book, bookmark latest)
{
    if (latest)
        cpu_prefetch(&BUFFER_ITEMS(&book->accounts, account)[latest - 1], sizeof(account));
}

/* The rank of a message may be another part's, whose bookmarks must not be read. */
ALWAYS_INLINE void prefetch_ranks(const study_part *part, const span *spans, size_t count)
{
    const study *self = part->whole;
    for (const span *timed = spans; timed < spans + count; timed++) {
        cpu_prefetch(&self->ranks[timed->rank], sizeof(rank_study));
        __builtin_prefetch(&self->result->ranks[timed->rank], 1);
    }
    for (const span *timed = spans; timed < spans + count; timed++) {
        if (timed->phase == PHASE_MESSAGE)
            continue;
        const rank_study *rank = &self->ranks[timed->rank];
        prefetch_account(&part->paces[CAUSE_COMPUTE], rank->work_mark);
        prefetch_account(&part->paces[CAUSE_COMPUTE], rank->cpu_mark);
        prefetch_account(&part->paces[CAUSE_TRANSFER], rank->transfer_mark);
        prefetch_account(&part->loads, rank->load_mark);
    }
}

static inline size_t window_at(const study *self, double moment)
{
    double position = (moment - self->first_window) / self->window_seconds;
    return position < 0 ? 0 : position < WINDOWS ? (size_t)position : WINDOWS - 1;
}

static inline void spread(const study *self, effort *windows, const span *timed, effort made)
{
    size_t last = window_at(self, timed->end);
    float given = 0;
    for (size_t window = window_at(self, timed->start); window <= last; window++) {
        double passed = window_start(self, window + 1) - timed->start;
        float due = window == last ? 1 : (float)(passed / (timed->end - timed->start));
        float share = due - given;
        effort_add(&windows[window], (effort){made.seconds * share, made.expected * share, share});
        given = due;
    }
}

#endif
