/* Which ranks were frozen or slow, when, and by how much. */
#include "src/telemetry/analysis/study.h"
#include "src/telemetry/analysis/thresholds.h"

enum { FEWEST_SLOW_WINDOWS = 3, FEWEST_MESSAGES = 3, FEWEST_SILENCES = 3 };

static const double SLOW_FACTORS[CAUSE_COUNT] = {SLOW_FACTOR, SLOW_TRANSFER_FACTOR};

static double end_of_work(const study *self)
{
    return window_start(self, WINDOWS);
}

void blame_frozen_ranks(study *self)
{
    for (size_t i = 0; i < self->run->rank_count; i++) {
        rank_study *rank = &self->ranks[i];
        const silences *silent = &rank->silent;
        blame frozen = {.kind = BLAME_FROZEN, .factor = NAN};
        if (self->run->ranks[i].lost) {
            frozen.from = silent->count ? silent->latest_from : rank->last_seen;
            frozen.until = self->run->seconds;
        } else if (silent->until - silent->from >= FROZEN_SILENCE) {
            frozen.from = silent->from;
            frozen.until = silent->until;
            frozen.recovered = silent->answered && silent->until < self->run->seconds - 1;
        } else {
            continue;
        }
        double missed =
            fmin(frozen.until, end_of_work(self)) - fmax(frozen.from, self->first_window);
        frozen.lost_seconds = threads_of(self, i) * fmax(missed, 0);
        rank->blamed = frozen;
    }
}

typedef struct {
    size_t first, end;
} stretch;

/* A window's vote is bounded, so that one hiccup can't outweigh the healthy windows around it. */
static double vote(effort window, double threshold)
{
    double lean = log(effort_factor(window) / threshold);
    return window.expected > 0 ? window.seconds * fmax(-0.25, fmin(lean, 0.25)) : 0;
}

/* The run of windows with the most votes for being above `threshold`, by Kadane's method. */
static stretch slowest_stretch(const effort *windows, double threshold)
{
    stretch best = {0};
    double best_votes = 0, votes = 0;
    for (size_t first = 0, window = 0; window < WINDOWS; window++) {
        if (votes <= 0) {
            first = window;
            votes = 0;
        }
        votes += vote(windows[window], threshold);
        if (votes > best_votes) {
            best = (stretch){first, window + 1};
            best_votes = votes;
        }
    }
    return best;
}

static size_t windows_with_work(const effort *windows, size_t first, size_t end)
{
    size_t count = 0;
    for (size_t window = first; window < end; window++)
        count += windows[window].expected > 0;
    return count;
}

/* The windows at the ends are partly healthy. */
static double factor_within(const effort *windows, stretch slow)
{
    return effort_factor(effort_over(windows, slow.first + 1, slow.end - 1));
}

/* The share of a window that must have been `factor` times slower, to explain its total. */
static double slow_share(effort window, double factor)
{
    double share = (1 - 1 / effort_factor(window)) / (1 - 1 / factor);
    return window.expected > 0 ? fmax(0, fmin(share, 1)) : 0;
}

/* A message is measured when its task ends, so a first one that is late was late from the start. */
static double onset(const study *self, slow_cause cause, const effort *windows, stretch slow,
                    double factor)
{
    if (windows_with_work(windows, 0, slow.first) == 0)
        return window_start(self, cause == CAUSE_TRANSFER ? 0 : slow.first);
    double slow_windows =
        slow_share(windows[slow.first - 1], factor) + slow_share(windows[slow.first], factor);
    return window_start(self, slow.first + 1) - slow_windows * self->window_seconds;
}

static double recorded_seconds(const study *self, stretch within)
{
    double seconds = 0;
    for (size_t window = within.first; window < within.end; window++)
        seconds += fmax(0, self->window_seconds - self->unrecorded[window]);
    return seconds;
}

blame judge_windows(const study *self, slow_cause cause, const effort *windows)
{
    const blame innocent = {.kind = BLAME_NONE};
    double least = SLOW_FACTORS[cause];
    stretch slow = slowest_stretch(windows, 0.9 * least);
    if (windows_with_work(windows, slow.first, slow.end) < FEWEST_SLOW_WINDOWS)
        return innocent;

    /* Half way to the factor found, the threshold parts slow windows from noisy ones best. */
    stretch sharper =
        slowest_stretch(windows, fmax(0.9 * least, sqrt(factor_within(windows, slow))));
    if (windows_with_work(windows, sharper.first, sharper.end) >= FEWEST_SLOW_WINDOWS)
        slow = sharper;
    if (effort_factor(effort_over(windows, slow.end + 1, WINDOWS)) >= least)
        slow.end = WINDOWS; /* it only eased off */

    effort made = effort_over(windows, slow.first, slow.end);
    double factor = factor_within(windows, slow), lost = made.seconds - made.expected;
    if (!(factor >= least) || !exceeds_noise(self, cause, effort_factor(made), made.spans) ||
        (cause == CAUSE_TRANSFER && made.spans < FEWEST_MESSAGES - 0.5) ||
        lost < fmax(LEAST_LOSS, LEAST_SLOW_SHARE * recorded_seconds(self, slow)))
        return innocent;
    return (blame){.kind = BLAME_SLOW,
                   .cause = cause,
                   .factor = factor,
                   .from = onset(self, cause, windows, slow, factor),
                   .until = window_start(self, slow.end),
                   .lost_seconds = lost,
                   .recovered = windows_with_work(windows, slow.end, WINDOWS) > 2};
}

/* A rank that is stopped most of the time may never get work, and show only by its silences. */
static blame judge_silences(const study *self, size_t rank)
{
    const silences *silent = &self->ranks[rank].silent;
    double length = end_of_work(self) - self->first_window;
    if (silent->count < FEWEST_SILENCES || silent->total < self->run->seconds / 2)
        return (blame){.kind = BLAME_NONE};
    return (blame){.kind = BLAME_SLOW,
                   .factor = NAN,
                   .from = fmax(0, silent->latest_until - silent->total),
                   .until = silent->latest_until,
                   .lost_seconds = threads_of(self, rank) * fmin(silent->total, length)};
}

/* A stopped rank is late with its messages too, so compute is asked first. */
void blame_slow_ranks(study *self)
{
    for (size_t rank = 0; rank < self->run->rank_count; rank++) {
        blame *blamed = &self->ranks[rank].blamed;
        for (slow_cause cause = 0; cause < CAUSE_COUNT && blamed->kind == BLAME_NONE; cause++)
            *blamed = judge_windows(self, cause, self->windows[cause][rank]);
        if (blamed->kind == BLAME_NONE)
            *blamed = judge_silences(self, rank);
    }
}
