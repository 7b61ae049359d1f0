/* What a rank holds while it predicts, in bytes, from the model's outline. None of it grows with
 * the rows of the table. */
#ifndef COVEY_PREDICT_FOOTPRINT_H
#define COVEY_PREDICT_FOOTPRINT_H

#include "predictor/inference/workload.h"

/* All members, loaded. */
size_t footprint_of_members(const covey_model *model);

/* The process, the outline and the working memory of the threads. */
size_t footprint_fixed(const covey_model *model, size_t threads);

/* The rows that are on their way: in tasks, in messages, or waiting on the root for earlier ones.
 */
typedef struct {
    size_t chunk_bytes; /* that each chunk on its way takes */
    size_t least_bytes; /* with which every thread of a rank has work */
} row_flow;

/* `row_bytes` is what a mode holds for each row, beside its predictions and their text. */
row_flow footprint_flow(const covey_model *model, size_t threads, size_t row_bytes);

typedef struct {
    size_t chunks_each; /* of a block */
    size_t window;      /* no block starts this far past the first unfinished one */
} block_pace;

/* The nearest to `wanted` that takes at most `spare` bytes beyond the flow's least. */
block_pace footprint_pace(row_flow flow, size_t spare, block_pace wanted);

#endif
