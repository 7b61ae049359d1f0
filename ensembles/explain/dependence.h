/* Partial dependence (Friedman, 2001): the mean prediction over some rows, as one feature is set to
 * each of its usual values. */
#ifndef COVEY_ENSEMBLES_EXPLAIN_DEPENDENCE_H
#define COVEY_ENSEMBLES_EXPLAIN_DEPENDENCE_H

#include "ensembles/inference.h"

enum { DEPENDENCE_POINTS = 20, DEPENDENCE_LEVELS = 8 };

typedef struct {
    size_t count;
    double cells[DEPENDENCE_POINTS]; /* the most frequent levels, or some of the rows' values */
    const double *means;             /* inference_width() for each */
} dependence;

/* `rows` are as model_read_rows() gives them, and the feature is no text. */
covey_status dependence_measure(const covey_model *model, const chunk *rows, size_t feature,
                                arena *memory, dependence *found, covey_error *error);

#endif
