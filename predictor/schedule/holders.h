/* Which ranks were told to load each shard, and so where the next one should get it.
 *
 * A rank is only sent to those that were told before it, so no two wait for each other. They may
 * have evicted the shard since, which costs a question.
 */
#ifndef COVEY_PREDICTOR_SCHEDULE_HOLDERS_H
#define COVEY_PREDICTOR_SCHEDULE_HOLDERS_H

#include "src/runtime/policy.h"

typedef struct holders holders;

/* Borrows `paces`, to pass over slow and silent ranks. The caller checks memory->failed. */
holders *holders_create(size_t shards, size_t ranks, pace_estimator *paces, arena *memory);

void holders_hear(holders *self, const pool_news *news);

/* The nearest holders, and of equally near ones, those that should be free first. None if a rank of
 * its own node maps the file, since the two then share those pages. */
shard_lenders holders_near(const holders *self, size_t shard, int rank);

/* Notes that the rank will load the shard from there, unless it is a holder already. */
void holders_add(holders *self, int rank, shard_lenders from);

#endif
