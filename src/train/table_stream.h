/* The whole table as a fit sees it, a shard at a time and less one fold. */
#ifndef COVEY_TRAIN_TABLE_STREAM_H
#define COVEY_TRAIN_TABLE_STREAM_H

#include "src/train/fit_view.h"

typedef struct {
    shard_stream stream; /* first, since its functions take it for the whole */
    const training_data *data;
    size_t fold;
    const fit_view *view;
    task_control *caching;
} table_stream;

/* With `caching`, a task's own, shards come through the cache, which suits a fit that reads them in
 * place again and again. Without, a range is in memory only while it is open. */
table_stream table_stream_of(const fit_view *view, task_control *caching);

/* How many rows the fit learns from, and how many its fold has. */
void table_stream_count(const table_stream *rows, size_t *chosen, size_t *held_out);

/* Copies the fold's rows into `memory`, shard after shard. */
covey_status table_stream_gather_fold(const table_stream *rows, size_t count, arena *memory,
                                      labelled_frame *gathered, covey_error *error);

#endif
