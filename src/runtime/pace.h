/* How fast each rank is, and which is late: the one place that says so. It needs no MPI and reads
 * no clock. Times are in seconds, work is in any one unit, and a speed is work in a second.
 *
 * Whatever takes 2.5 times as long as it should is late: a piece of work, against the time that was
 * expected of it, and a rank, against the typical one. Time beyond that adds up to a rank's
 * arrears, and prompt work pays them off. So a rank is found to have recovered only if it is still
 * given some work.
 */
#ifndef COVEY_RUNTIME_PACE_H
#define COVEY_RUNTIME_PACE_H

#include "src/base/arena.h"

typedef enum {
    PACE_PROMPT,
    PACE_LATE, /* not worth counting on, where another rank's work would do */
    PACE_STUCK /* silent or far in arrears: not worth waiting for, even if others must stand in */
} rank_pace;

typedef struct pace_estimator pace_estimator;

/* It lives in `memory`. The caller checks memory->failed. */
pace_estimator *pace_create(size_t ranks, arena *memory);

/* For work that others wait for, and that can be moved: it is late at `late_factor` times, and a
 * rank is stuck with `patience` seconds of arrears. */
void pace_set_terms(pace_estimator *self, double late_factor, double patience);

/* The rank spent `seconds` on `work`. If it did not finish, that can only show it to be slower. */
void pace_note(pace_estimator *self, int rank, double work, double seconds, bool finished);

/* In place of pace_note(), for a caller whose own model tells ranks from tasks. */
void pace_set_speed(pace_estimator *self, int rank, double speed);

/* Gives every rank a clean record. */
void pace_forget(pace_estimator *self);

void pace_set_silent(pace_estimator *self, int rank, bool silent);
bool pace_is_silent(const pace_estimator *self, int rank);

/* Over the rank's latest work; 0 while unknown. */
double pace_speed(const pace_estimator *self, int rank);

/* The speed that a third of the answering ranks reach, which is a healthy rank's even when most are
 * slow, and the time that `work` takes at that speed. Both are 0 while unknown. */
double pace_typical_speed(pace_estimator *self);
double pace_expected_seconds(pace_estimator *self, double work);

bool pace_is_slow(pace_estimator *self, double speed);

/* Whether work that has been out for `seconds` is late. Never if `expected` is 0, for unknown. */
bool pace_is_overdue(double expected, double seconds);

/* The verdict on a rank, by its record and by such work in its hands. An idle one has 0 and 0. */
rank_pace pace_of(pace_estimator *self, int rank, double expected, double seconds);

#endif
