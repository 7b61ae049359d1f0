/* The rows that a student learns from, with its teacher's predictions.
 *
 * A table's own rows show too little of what an ensemble does between them. So most rows are made
 * up, each from a real one and a neighbour, as in MUNGE (Buciluă et al., 2006).
 */
#ifndef COVEY_COMPACT_TRANSFER_SET_H
#define COVEY_COMPACT_TRANSFER_SET_H

#include "ensembles/inference.h"
#include "src/base/thread_pool.h"
#include "src/job/options.h"

typedef struct {
    arena memory;
    chunk rows;                /* as the teacher sees them */
    const double *predictions; /* inference_width() for each */
    size_t taught; /* the first rows. The others are held out, and share no real row with them. */
    size_t real_rows;
} transfer_set;

/* Release made->memory in any case. */
covey_status transfer_set_make(const covey_model *teacher, const covey_table *table,
                               const covey_options *options, thread_pool *threads,
                               transfer_set *made, covey_error *error);

#endif
