/* What the second level of a model learns from: a shard's features, and after them the out-of-fold
 * outputs of the members that feed it. */
#ifndef COVEY_ENSEMBLES_STACKED_TABLE_H
#define COVEY_ENSEMBLES_STACKED_TABLE_H

#include "ensembles/learner.h"

/* A zeroed table is empty. */
typedef struct {
    arena memory;
    problem posed;
    labelled_frame rows;
} stacked_table;

/* How many members may feed the table of a shard of `rows` rows, within its limits of size. */
size_t stacked_table_room(const problem *posed, size_t rows);

/* `outputs` holds goal.width outputs for each row of the shard, member after member. Those of rows
 * with no weight are not read. The table borrows from `posed` and `shard`. */
covey_status stacked_table_make(stacked_table *table, const problem *posed,
                                const labelled_frame *shard, const float *outputs,
                                size_t member_count, covey_error *error);

void stacked_table_release(stacked_table *table);

#endif
