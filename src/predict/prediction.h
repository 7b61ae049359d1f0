/* What the modes of prediction share. The root parks the rows in a scratch file as the model sees
 * them, a mode has the ranks predict blocks of them, and the root writes the blocks in order. */
#ifndef COVEY_PREDICT_PREDICTION_H
#define COVEY_PREDICT_PREDICTION_H

#include "src/job/job.h"
#include "src/job/results/prediction_writer.h"
#include "src/predict/explanation.h"
#include "src/table/store/spill.h"

/* A block is a run of chunks. Predictions depend on the chunks alone, so blocks may suit the ranks.
 */
typedef struct {
    size_t count, chunks_each, written;
    buffer *early; /* encoded blocks that wait for an earlier one */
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
    explainer explaining; /* once the members are loaded */
    file scratch;
    void *state; /* of the stage in force on this rank */

    job_lead *job; /* NULL on other ranks */
    const covey_table *table;
    covey_table *background; /* or NULL */
    memory_limit limit;      /* of each rank */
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

/* Makes the file that the rows are parked in. */
covey_status prediction_open_scratch(prediction *self, covey_error *error);

/* Gives `sink` the table's chunks as the model sees them, with the kept columns' text. */
covey_status prediction_read_table(prediction *self, bool is_prompt, chunk_sink sink, void *user,
                                   covey_error *error);

/* Begins that stage, once the rows are parked. */
covey_status prediction_share(prediction *self, covey_error *error);

/* Divides the parked rows into blocks. A mode calls it once. */
covey_status prediction_cut_blocks(prediction *self, size_t chunks_each, covey_error *error);

typedef struct {
    const spill_entry *entries;
    size_t count, rows;
} block_chunks;

block_chunks prediction_block(const prediction *self, size_t block);

/* Appends a block's chunks to the order of a task, for prediction_ordered_block(). */
void prediction_order_block(const prediction *self, size_t block, buffer *order);

/* Takes a block from prediction_encode(). Each comes once, in any order, and is held in memory
 * until all before it have come. */
covey_status prediction_deliver(prediction *self, size_t block, buffer *encoded,
                                covey_error *error);

/* On any rank. */

/* Borrows from `order`. */
block_chunks prediction_ordered_block(cursor *order);

/* Reads a parked chunk into `memory`. Safe from several threads. */
covey_status prediction_read_chunk(const prediction *self, const spill_entry *entry, arena *memory,
                                   chunk *rows, covey_error *error);

#endif
