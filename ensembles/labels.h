/* What learners need to know of a shard's rows beside their features. */
#ifndef COVEY_ENSEMBLES_LABELS_H
#define COVEY_ENSEMBLES_LABELS_H

#include "ensembles/design.h"

/* Each array has an entry for every row of the shard. A row with no target, an unseen class or no
 * weight is skipped: its target and its weight are 0 here. */
typedef struct {
    size_t rows, usable_rows;
    const float *targets, *weights;
    const uint64_t *units; /* equal for rows that are held out together: a group, or copies */
} shard_labels;

/* With --time, this is the unit of the newest rows, and each other one is a stretch of time. */
enum { NEWEST_UNIT = 0 };

/* `table` is the design's own, or a hold-out with the same schema, and `source` names it in
 * messages. The arrays live in `memory`. Safe from several threads. */
covey_status labels_read(const training_design *design, const prepared_table *table, size_t shard,
                         const char *source, arena *memory, shard_labels *labels,
                         covey_error *error);

/* The step before that, which needs only the design's columns: the cells as stored, and checked.
 * A missing target or an unseen level is NaN, and without a column of weights each is 1. */
typedef struct {
    size_t rows;
    const double *targets, *weights;
} label_cells;

covey_status labels_read_cells(const training_design *design, const prepared_table *table,
                               size_t shard, const char *source, arena *memory, label_cells *cells,
                               covey_error *error);

/* The whole shard with its labels, as a fit_request wants it. Borrows from all three. */
labelled_frame labels_attach(const training_design *design, const prepared_table *table,
                             size_t shard, const shard_labels *labels);

/* Copies the chosen rows into `memory`, for use as held-out rows. */
covey_status labels_gather(const labelled_frame *shard, const uint32_t *chosen, size_t count,
                           arena *memory, labelled_frame *gathered, covey_error *error);

/* The two halves of that, for rows from several shards. */
covey_status labels_make_room(const labelled_frame *like, size_t count, arena *memory,
                              labelled_frame *room, covey_error *error);
covey_status labels_copy(const labelled_frame *shard, const uint32_t *chosen, size_t count,
                         const labelled_frame *room, size_t first, covey_error *error);

#endif
