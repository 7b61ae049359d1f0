/* From a sample to an effort: the first pass enters it, and the second compares it and spreads it
 * over the windows. */
#ifndef COVEY_TELEMETRY_ANALYSIS_EFFORT_H
#define COVEY_TELEMETRY_ANALYSIS_EFFORT_H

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
