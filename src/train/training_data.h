/* What every rank knows of a training job's rows: the table, its design, and what is held out. */
#ifndef COVEY_TRAIN_TRAINING_DATA_H
#define COVEY_TRAIN_TRAINING_DATA_H

#include "ensembles/folds.h"
#include "ensembles/lineage.h"
#include "src/table/store/shard_cache.h"
#include "src/table/store/sharing.h"
#include "src/train/fit_gate.h"
#include "src/train/generated.h"

#include <pthread.h>

typedef enum {
    HOLD_OUT_BY_FOLD,  /* each fit holds out one fold of its rows, or nothing if there is one */
    HOLD_OUT_SAMPLED,  /* all fits share a sample of the table's rows */
    HOLD_OUT_SUPPLIED, /* all fits share the user's validation table */
} hold_out_kind;

typedef struct {
    shard_labels labels;
    fold_plan folds;
    const uint16_t *marks; /* equal for the rows of one unit */
    labelled_frame rows;
} training_shard;

/* The rows of all shards, one after another, without bins. */
typedef struct {
    labelled_frame rows;
    const uint32_t *training; /* the usable ones that are not held out, ascending */
    size_t training_count;
} whole_table;

/* Start from TRAINING_DATA_EMPTY. The root fills it in step by step, and the others from its
 * set-up. */
typedef struct {
    arena memory;
    const char *source; /* the table's name, for messages */
    prepared_table table;
    training_design design;
    hold_out_kind holding_out;
    size_t folds_wanted;

    prepared_table hold_out_table;
    labelled_frame hold_out; /* its usable rows; none with HOLD_OUT_BY_FOLD */

    generated_features generated;

    file label_file;
    file_window labels;
    unsigned forms; /* of shard_form: those that the job's fits read */

    shard_cache *cache; /* lends a training_shard to each fit */
    size_t cache_bytes; /* its capacity while fits run */
    fit_gate gate;
    bool may_copy;              /* fits may copy their shard */
    double room;                /* all the memory that this rank has for fitting */
    size_t spare_bytes;         /* for each pooled fit, beyond what it waits for at the gate */
    const char *scratch_folder; /* once the labels are open */

    /* The root's; see errands.h. */
    const table_helpers *helpers; /* NULL where it makes all passes itself */
    bool helpers_may_weigh;
    atomic_size_t copied_shards; /* in the cache, from peers */
    const uint32_t *checksums; /* of the shards; this and the next are NULL unless they made them */
    const row_sketch *sketch;

    pthread_mutex_t lock; /* guards `whole` and, once tasks run, `memory` */
    whole_table whole;
} training_data;

#define TRAINING_DATA_EMPTY                                        \
    {                                                              \
        .gate = FIT_GATE_CLOSED, .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Opens the shared hold-out, a prepared table with the same schema. `source` is for messages. */
covey_status training_data_open_hold_out(training_data *data, const char *path, const char *source,
                                         covey_error *error);

/* True when the members that earn a weight are fitted again, on the held-out rows too. */
static inline bool training_data_refits(const training_data *data)
{
    return data->design.newest_bin > 0 && data->holding_out == HOLD_OUT_SAMPLED;
}

/* All but the generated features. It ends a set-up, and a rank that has it already passes over it.
 */
void training_data_write_setup(training_data *data, buffer *setup);
covey_status training_data_read_setup(training_data *data, cursor *setup, covey_error *error);

/* For the root, once the label file is written. */
covey_status training_data_open_labels(training_data *data, const char *path, covey_error *error);

/* What a shard and its labels come to hold while fits use them. */
size_t training_data_shard_bytes(const training_data *data);

/* A view of a shard outside the cache. What is read through it stays resident until
 * training_data_drop_pages(). These three are safe from several threads. */
training_shard training_data_view_shard(const training_data *data, size_t index);

/* The same, checked against its checksums, as it must be before its cells are used. */
covey_status training_data_borrow_shard(const training_data *data, size_t index,
                                        training_shard *shard, covey_error *error);

void training_data_drop_pages(const training_data *data);

/* The targets and weights of all shards, one after another, and a frame that only counts them. */
covey_status training_data_join_labels(const training_data *data, arena *memory,
                                       labelled_frame *joined, covey_error *error);

/* Ends a stage: also evicts the shards that no fit is using, and keeps one at most from now on. */
void training_data_vacate(training_data *data);

/* All shards together, in a job without folds on fewer than 2^31 rows. */
covey_status training_data_borrow_whole(training_data *data, const whole_table **whole,
                                        covey_error *error);

void training_data_release(training_data *data);

#endif
