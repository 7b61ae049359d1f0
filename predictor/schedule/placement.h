/* Which ranks and nodes were given which shards, and what work each shard has left.
 *
 * Ranks don't report what they hold: a rank is taken to hold the shards that it was given last.
 */
#ifndef COVEY_PREDICTOR_SCHEDULE_PLACEMENT_H
#define COVEY_PREDICTOR_SCHEDULE_PLACEMENT_H

#include "predictor/schedule/ledger.h"
#include "predictor/schedule/ranking.h"

typedef struct placement placement;

/* Borrows the tasks, `paces` and `waiting`, whose items are tasks and whose keys are their lengths.
 * The caller checks memory->failed. */
placement *placement_create(const schedule_rules *rules, const ranking *waiting,
                            pace_estimator *paces, arena *memory);

void placement_hear(placement *self, const pool_news *news);

/* Call this whenever `waiting` has been sorted afresh. */
void placement_survey(placement *self);

/* Notes a start on `rank`. `work` is the task's key if it was taken from `waiting`, or else 0. */
void placement_start(placement *self, size_t task, int rank, double work);

typedef struct {
    uint32_t shards[HINTED_SHARDS];
    size_t count;
} shard_choices;

/* Shards with waiting tasks, the best for this rank first: its own, its node's, and then the one
 * with the most work for each thread that is on it. */
shard_choices placement_choices(placement *self, int rank);

/* These walk through the positions of a shard's waiting tasks from the longest, up to NO_POSITION.
 * Some of them may be TAKEN. */
size_t placement_longest(placement *self, size_t shard);
size_t placement_shorter(const placement *self, size_t position);

/* The shard's waiting work for each thread that is on it; infinite without one. */
double placement_backlog(const placement *self, size_t shard);

/* For the task that the rank has just started. It may set the next shard aside for the node.
 * One that could come from another rank is not prefetched, which would read the file. */
shard_hint placement_hint(placement *self, int rank);

#endif
