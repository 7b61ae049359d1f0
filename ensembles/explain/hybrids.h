/* Predicting hybrids: rows with some features from one row and the others from a background row.
 *
 * An explanation takes thousands, so their cells are not generated and binned anew. A column comes
 * from at most SOURCE_LIMIT features, and so has only a few variants for each pair of rows. */
#ifndef COVEY_ENSEMBLES_EXPLAIN_HYBRIDS_H
#define COVEY_ENSEMBLES_EXPLAIN_HYBRIDS_H

#include "ensembles/inference.h"

typedef struct {
    const covey_model *model;
    chunk background;
    const column_sources *sources; /* of each cell of a row */
    size_t variant_count;          /* as in an attribution */
    bool needs_values;             /* and not just bins */
} hybrid_plan;

covey_status hybrid_plan_make(const covey_model *model, const chunk *background, arena *memory,
                              hybrid_plan *plan, covey_error *error);

enum { HYBRID_RUN_LIMIT = 256 };

/* One thread's work space. Hybrids wait in it until there are enough to predict together. */
typedef struct {
    const hybrid_plan *plan;
    task_control *control;
    arena memory, row_memory;
    frame variants; /* of each background row in turn */
    frame waiting;
    size_t capacity;
    double *predictions;

    uint8_t *choices; /* for the caller to fill: see hybrids_add() */
    size_t output;    /* the prediction that is wanted, for the caller to set */
    buffer results;   /* of double, in the order in which the hybrids were added */
} hybrid_maker;

/* Call hybrids_release() afterwards, on failure too. */
covey_status hybrids_start(hybrid_maker *maker, const hybrid_plan *plan, task_control *control,
                           covey_error *error);

/* Begins on a row. */
covey_status hybrids_take_row(hybrid_maker *maker, const double *cells, covey_error *error);

/* Lists the features in which the row differs from a background row, and gives their count. */
size_t hybrids_differences(const hybrid_maker *maker, size_t background_row, uint32_t *features);

/* Adds up to HYBRID_RUN_LIMIT hybrids. The one at i has feature f from the row where
 * choices[f * HYBRID_RUN_LIMIT + i] is 1, and from the background row where that is 0. */
covey_status hybrids_add(hybrid_maker *maker, size_t background_row, size_t count,
                         covey_error *error);

/* Completes `results`. */
covey_status hybrids_flush(hybrid_maker *maker, covey_error *error);

void hybrids_release(hybrid_maker *maker);

#endif
