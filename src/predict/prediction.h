/* What the modes of prediction share. The rows are parked in a scratch file, a mode has the ranks
 * predict blocks of them, and each block is handed over to the output. */
#ifndef COVEY_PREDICT_PREDICTION_H
#define COVEY_PREDICT_PREDICTION_H

#include "ensembles/model_rows.h"
#include "src/job/results/prediction_writer.h"
#include "src/job/shared_passes.h"
#include "src/predict/explanation.h"

/* A block is a run of chunks. Predictions depend on the chunks alone, so blocks may suit the ranks.
 */
typedef struct {
    size_t count, chunks_each, written;
    buffer *early; /* results that wait for an earlier one */
    buffer slots;  /* of spill_extent, for the blocks so far, if the output is shared */
} block_list;

/* The root has all of this before a mode leads. Other ranks get the first part as they join. */
typedef struct {
    covey_context *context;
    arena memory;
    const char *model_path;
    covey_model *model; /* an outline, into which the mode loads what this rank needs */
    prediction_encoder encoder;
    bool explains; /* in place of predicting; the next two are set only then */
    explanation_request asked;
    explainer explaining;  /* once the members are loaded */
    model_reading reading; /* of the parked rows */
    file scratch;
    bool shares_output; /* see delivery.h */
    shared_passes passes;
    void *state; /* of the stage in force on this rank */

    job_lead *job; /* NULL on other ranks */
    const covey_table *table;
    covey_table *background;      /* or NULL */
    memory_limit limit;           /* of each rank */
    const table_helpers *helpers; /* may be NULL */
    spill parked;
    block_list blocks;
    prediction_writer writer;
} prediction;

/* The job's first stage, in which the other ranks open the model and the parked rows. It has no
 * tasks. Its state, like that of every later stage, is the prediction. */
extern const stage_kind prediction_join_stage;

void prediction_release(prediction *self);

/* On the root. */

size_t prediction_ranks(const prediction *self);

/* What the memory limit leaves beyond `bytes`, or 0. */
size_t prediction_spare_bytes(const prediction *self, size_t bytes);

/* The compute threads that a rank is expected to have. */
size_t prediction_threads(const prediction *self);

/* Parks the table's rows, which the scratch file then has in entries of a chunk. `between` may be
 * NULL, and is otherwise called now and then. */
covey_status prediction_park(prediction *self, void (*between)(void *user), void *user,
                             covey_error *error);

/* Begins that stage, once the rows are parked. */
covey_status prediction_share(prediction *self, covey_error *error);

/* Divides the parked rows into blocks. A mode calls it once. */
covey_status prediction_cut_blocks(prediction *self, size_t chunks_each, covey_error *error);

typedef struct {
    const spill_entry *entries;
    size_t count, rows;
    spill_extent slot; /* for its output */
} block_chunks;

block_chunks prediction_block(const prediction *self, size_t block);

/* Appends a block to the order of a task, for prediction_ordered_block(). Call it anew for each
 * copy of a task that will hand the block over. */
void prediction_order_block(prediction *self, size_t block, buffer *order);

/* The same with a slot of the caller's, which is empty for a task that only reads the block. */
void prediction_order_rows(const prediction *self, size_t block, spill_extent slot, buffer *order);

/* Takes a result of prediction_hand_over(). Each block comes once, in any order, and its result is
 * held in memory until all before it have come. */
covey_status prediction_deliver(prediction *self, size_t block, buffer *handed, covey_error *error);

/* On any rank. */

/* Borrows from `order`. */
block_chunks prediction_ordered_block(cursor *order);

/* Reads a parked chunk into `memory`, as the model sees it. This and the next are safe from several
 * threads. */
covey_status prediction_read_chunk(const prediction *self, const spill_entry *entry, arena *memory,
                                   chunk *rows, covey_error *error);

/* Turns a block's predictions into the empty `result`, for prediction_deliver(). */
covey_status prediction_hand_over(const prediction *self, block_chunks block,
                                  const double *predictions, buffer *result, covey_error *error);

#endif
