/* Keeping a tree's values in the directions of its columns. */
#ifndef COVEY_ENSEMBLES_TREES_MONOTONE_H
#define COVEY_ENSEMBLES_TREES_MONOTONE_H

#include "ensembles/trees/grower.h"

/* One for each leaf. Set `weight` to its hessian; the rest is work space. */
typedef struct {
    double weight;
    double sum;
    float middle; /* between the two sides of the split that made it */
    float lowest, highest;
} monotone_node;

/* NULL if no column has a direction. Check memory->failed. */
monotone_node *monotone_nodes_make(const schema *features, size_t leaf_limit, arena *memory);

/* At each split on such a column, holds all the leaves of one side below the middle of the two
 * sides' means, and those of the other above it. Does nothing without `nodes`. */
void monotone_enforce(const schema *features, const grower *grown, monotone_node *nodes,
                      float *values);

#endif
