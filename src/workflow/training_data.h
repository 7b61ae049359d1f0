/* What every rank knows of a training job's rows: the table, its design, and what is held out. */
#ifndef COVEY_WORKFLOW_TRAINING_DATA_H
#define COVEY_WORKFLOW_TRAINING_DATA_H

#include "ensembles/folds.h"

#include <pthread.h>

typedef enum {
    HOLD_OUT_BY_FOLD,  /* each fit holds out one fold of its shard, or nothing if there is one fold
                        */
    HOLD_OUT_SAMPLED,  /* all fits share a sample of the table's rows */
    HOLD_OUT_SUPPLIED, /* all fits share the user's validation table */
} hold_out_kind;

typedef struct {
    shard_labels labels;
    fold_plan folds;
    labelled_frame rows;
} training_shard;

/* The rows of all shards, one after another, without bins. */
typedef struct {
    labelled_frame rows;
    const uint32_t *training; /* the usable ones that are not held out, ascending */
    size_t training_count;
} whole_table;

/* Start from TRAINING_DATA_EMPTY. The root fills it in step by step, and the others from its
 * briefing. */
typedef struct {
    arena memory;
    const char *source; /* the table's name, for messages */
    prepared_table table;
    training_design design;
    hold_out_kind holding_out;
    size_t folds_wanted;

    prepared_table hold_out_table;
    labelled_frame hold_out; /* its usable rows; none with HOLD_OUT_BY_FOLD */

    pthread_mutex_t lock; /* guards `shards`, `whole` and, once tasks run, `memory` */
    training_shard **shards;
    whole_table whole;
} training_data;

#define TRAINING_DATA_EMPTY               \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Opens the shared hold-out, a prepared table with the same schema. `source` is for messages. */
covey_status training_data_open_hold_out(training_data *data, const char *path, const char *source,
                                         covey_error *error);

void training_data_write_briefing(training_data *data, buffer *briefing);
covey_status training_data_read_briefing(training_data *data, cursor *briefing, covey_error *error);

/* Labels and folds of a shard, which live in `memory`. */
covey_status training_data_label_shard(const training_data *data, size_t index, arena *memory,
                                       training_shard *shard, covey_error *error);

/* The same, checked against its checksums and kept for later tasks. Safe from several threads. */
covey_status training_data_borrow_shard(training_data *data, size_t index,
                                        const training_shard **shard, covey_error *error);

/* Likewise for all shards together, in a job without folds on fewer than 2^31 rows. */
covey_status training_data_borrow_whole(training_data *data, const whole_table **whole,
                                        covey_error *error);

void training_data_release(training_data *data);

#endif
