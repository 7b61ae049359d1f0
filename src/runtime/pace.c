#include "src/runtime/pace.h"

#include "src/base/order.h"

#include <math.h>
#include <stdlib.h>

/* The margin is for the round trip, and for the noise of any node. */
static const double LATE_FACTOR = 2.5, LATE_MARGIN = 0.1;

/* Arrears are capped, so that a rank which recovers is soon trusted again. */
static const double STUCK_ARREARS = 1.5, MOST_ARREARS_PER_STUCK = 4.0 / 3;

/* Short pieces of work are averaged over about this long, since each says little. */
static const double MEMORY_SECONDS = 0.25;

/* The typical speed takes a sort, so it waits until one rank in this many has changed its speed, by
 * more than the drift. */
enum { RANKS_PER_CHANGE = 16 };
static const double DRIFT = 0.05;

typedef struct {
    double speed, seconds; /* that it rests on */
    double speed_when_sorted;
    double arrears;
    bool silent;
} rank_record;

struct pace_estimator {
    rank_record *ranks;
    size_t rank_count;
    double late_factor, stuck_arrears;
    double *sorted, typical;
    size_t sorted_count, changes; /* since the sort */
};

pace_estimator *pace_create(size_t ranks, arena *memory)
{
    pace_estimator made = {.ranks = ARENA_ARRAY(memory, rank_record, ranks),
                           .rank_count = ranks,
                           .late_factor = LATE_FACTOR,
                           .stuck_arrears = STUCK_ARREARS,
                           .sorted = ARENA_ARRAY(memory, double, ranks)};
    return arena_copy(memory, &made, 1, sizeof made);
}

void pace_set_terms(pace_estimator *self, double late_factor, double patience)
{
    self->late_factor = late_factor;
    self->stuck_arrears = patience;
}

double pace_typical_speed(pace_estimator *self)
{
    if (self->changes * RANKS_PER_CHANGE <= self->sorted_count)
        return self->typical;
    self->changes = self->sorted_count = 0;
    for (rank_record *record = self->ranks; record < self->ranks + self->rank_count; record++) {
        record->speed_when_sorted = record->speed;
        if (record->speed > 0 && !record->silent)
            self->sorted[self->sorted_count++] = record->speed;
    }
    qsort(self->sorted, self->sorted_count, sizeof *self->sorted, doubles_descending);
    if (self->sorted_count > 0)
        self->typical = self->sorted[(self->sorted_count - 1) / 3];
    return self->typical;
}

double pace_expected_seconds(pace_estimator *self, double work)
{
    double typical = pace_typical_speed(self);
    return typical > 0 ? work / typical : 0;
}

void pace_note(pace_estimator *self, int rank, double work, double seconds, bool finished)
{
    rank_record *record = &self->ranks[rank];
    double typical = pace_typical_speed(self);
    double late_by = typical > 0 ? seconds - self->late_factor * work / typical : 0;
    if (seconds <= 0 || (!finished && late_by <= 0))
        return;
    double kept = record->seconds * fmax(1 - seconds / MEMORY_SECONDS, 0);
    double speed = (kept * record->speed + work) / (kept + seconds);
    record->speed = finished || record->seconds == 0 ? speed : fmin(speed, record->speed);
    record->seconds = kept + seconds;
    record->arrears =
        fmin(fmax(record->arrears + late_by, 0), MOST_ARREARS_PER_STUCK * self->stuck_arrears);
    self->changes += fabs(record->speed - record->speed_when_sorted) > DRIFT * record->speed;
}

void pace_set_speed(pace_estimator *self, int rank, double speed)
{
    self->ranks[rank].speed = speed;
    self->ranks[rank].seconds = MEMORY_SECONDS;
    self->changes++;
}

void pace_forget(pace_estimator *self)
{
    for (size_t rank = 0; rank < self->rank_count; rank++)
        self->ranks[rank] = (rank_record){.silent = self->ranks[rank].silent};
    self->typical = 0;
    self->changes = self->sorted_count = 0;
}

void pace_set_silent(pace_estimator *self, int rank, bool silent)
{
    self->changes += silent != self->ranks[rank].silent;
    self->ranks[rank].silent = silent;
}

bool pace_is_silent(const pace_estimator *self, int rank)
{
    return self->ranks[rank].silent;
}

double pace_speed(const pace_estimator *self, int rank)
{
    return self->ranks[rank].speed;
}

bool pace_is_slow(pace_estimator *self, double speed)
{
    return self->late_factor * speed < pace_typical_speed(self);
}

static double overdue_by(double late_factor, double expected, double seconds)
{
    return expected > 0 ? fmax(seconds - late_factor * expected - LATE_MARGIN, 0) : 0;
}

bool pace_is_overdue(double expected, double seconds)
{
    return overdue_by(LATE_FACTOR, expected, seconds) > 0;
}

rank_pace pace_of(pace_estimator *self, int rank, double expected, double seconds)
{
    const rank_record *record = &self->ranks[rank];
    if (record->silent)
        return PACE_STUCK;
    double late_by = overdue_by(self->late_factor, expected, seconds);
    if (late_by == 0 && (record->seconds == 0 || !pace_is_slow(self, record->speed)))
        return PACE_PROMPT;
    return record->arrears + late_by > self->stuck_arrears ? PACE_STUCK : PACE_LATE;
}
