/* Greedy forward selection with replacement (Caruana et al., 2004). */
#ifndef COVEY_ENSEMBLES_SELECTION_H
#define COVEY_ENSEMBLES_SELECTION_H

#include "ensembles/combiner.h"

/* Fills a weight for each member, judging by the rows in `sample`. */
covey_status select_members(const held_out_predictions *held_out, const uint32_t *sample,
                            size_t sample_count, double *weights, covey_error *error);

#endif
