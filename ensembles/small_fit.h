/* Our own tree learners on a small matrix in memory: for screening, and for the time model. */
#ifndef COVEY_ENSEMBLES_SMALL_FIT_H
#define COVEY_ENSEMBLES_SMALL_FIT_H

#include "ensembles/trees/tree_model.h"

/* Rows of weight 1 with all their bins. Borrows `values`, which hold row after row, and `targets`.
 */
covey_status small_frame(const schema *features, const double *values, const float *targets,
                         size_t rows, arena *memory, labelled_frame *made, covey_error *error);

/* Fits `member`, the spec of a kind of tree, to the first `count` rows. The model borrows `posed`
 * and lives in `memory`. */
covey_status small_fit(const char *member, const problem *posed, const labelled_frame *rows,
                       size_t count, arena *memory, const tree_model **model, covey_error *error);

/* The same for a whole request, less its settings. Adds to `importance`, unless that is NULL. */
covey_status small_fit_as(const char *member, fit_request request, double *importance,
                          arena *memory, const tree_model **model, covey_error *error);

#endif
