#include "src/profile/iterations.h"

#include <math.h>

/* Seconds. A shorter loop, such as one over the lines of an input, gives its numbers to the next.
 */
static const double LASTING_LOOP = 1;

enum { FEWEST_CALLS = 6, STRAY_TURNS = 8, SETTLED_CALLS = 2 * HISTORY_CALLS };

static int64_t turns_between(const iteration_counter *self, const call_census *from,
                             const call_census *until)
{
    uint16_t marker = self->loop.marker;
    return (until->occurrences[marker] - from->occurrences[marker]) / self->loop.repeats;
}

/* The earlier half may be the loop's set-up. It is searched for again and again while its calls
 * double, since an iteration that differs may come late. */
static void search(iteration_counter *self, const board *shared)
{
    int64_t made = self->now.calls - self->first_call;
    if (made < FEWEST_CALLS || self->now.calls < self->next_search)
        return;
    past_call calls[HISTORY_CALLS];
    int64_t count = made / 2 < HISTORY_CALLS ? made / 2 : HISTORY_CALLS;
    int64_t end = tally_read(&shared->history_count);
    for (int64_t i = 0; i < count; i++)
        calls[i] = shared->history[(end - count + i) % HISTORY_CALLS];
    call_period found = period_of(calls, (size_t)count);
    if (found.length && !self->loop.length) {
        self->found_at = self->before.seconds;
        self->last_turn = self->before;
    }
    if (found.length)
        self->loop = found;
    bool is_settled = found.length && made >= SETTLED_CALLS;
    self->next_search = is_settled ? INT64_MAX : self->now.calls + made / (found.length ? 2 : 8);
}

static void follow(iteration_counter *self)
{
    int64_t turns = turns_between(self, &self->last_turn, &self->now);
    int64_t calls = self->now.calls - self->last_turn.calls;
    double lasted = self->last_turn.seconds - self->found_at;
    if (calls < STRAY_TURNS * (int64_t)self->loop.length * (turns + 1)) {
        if (turns_between(self, &self->before, &self->now) > 0)
            self->last_turn = self->before;
        return;
    }
    if (self->now.seconds - self->last_turn.seconds < fmin(LASTING_LOOP, lasted / 2))
        return;
    if (lasted >= LASTING_LOOP) {
        self->earlier += turns_between(self, &self->start, &self->now);
        self->start = self->last_turn;
    }
    self->loop = (call_period){0};
    self->first_call = self->next_search = self->last_turn.calls;
}

iteration_range iterations_advance(iteration_counter *counter, const board *shared, double now)
{
    counter->before = counter->now;
    counter->now.seconds = now;
    counter->now.calls = tally_read(&shared->history_count);
    for (size_t i = 0; i < SIGNATURES; i++)
        counter->now.occurrences[i] = tally_read(&shared->occurrences[i]);
    if (counter->loop.length)
        follow(counter);
    search(counter, shared);
    if (!counter->loop.length)
        return (iteration_range){NO_ITERATION, 0};
    int64_t first = turns_between(counter, &counter->start, &counter->before);
    return (iteration_range){counter->earlier + first,
                             turns_between(counter, &counter->start, &counter->now) - first};
}
