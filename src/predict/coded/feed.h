/* Keeping what a coded member feeds to the next level in the bins that plain arithmetic gives.
 *
 * Coded outputs differ from plain ones in their last bits. That matters only where it moves one
 * across the edge of a bin, since a tree may then take another leaf. */
#ifndef COVEY_PREDICT_CODED_FEED_H
#define COVEY_PREDICT_CODED_FEED_H

#include "ensembles/model.h"

/* Finds the rows in which an output of `member`, an MLP, is near an edge, and gives them in `fed`
 * the very bits that its predict() does. `seen` is what it saw, and starts where a chunk does. */
covey_status feed_settle(const covey_model *model, size_t member, const frame *seen, double *fed,
                         covey_error *error);

#endif
