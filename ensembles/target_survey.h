/* One pass over the targets and weights of a table, in bounded memory, and what follows from it. */
#ifndef COVEY_ENSEMBLES_TARGET_SURVEY_H
#define COVEY_ENSEMBLES_TARGET_SURVEY_H

#include "ensembles/design.h"

/* Set `target`, and zero the rest. */
typedef struct {
    const column *target;
    uint64_t rows, rows_without_target, rows_without_weight;
    double total_weight, mean, variance;
    double distinct[CLASS_LIMIT + 1]; /* ascending; no more are noted once this is full */
    size_t distinct_count;
} target_survey;

void target_survey_add(target_survey *survey, const double *cells, const double *weights,
                       size_t rows);

/* Settles the task and sets the design's target, which borrows from the column, and tells the
 * request's audience. The design needs its columns and features. */
covey_status target_survey_conclude(const target_survey *survey, const design_request *request,
                                    const prepared_table *table, training_design *design,
                                    covey_error *error);

#endif
