/* What every kind of tree learner fits: a list of trees, and a way to combine their values. */
#ifndef COVEY_ENSEMBLES_TREES_TREE_MODEL_H
#define COVEY_ENSEMBLES_TREES_TREE_MODEL_H

#include "ensembles/trees/tree.h"

typedef enum {
    TREES_AVERAGED, /* the outputs are the means of the trees' values */
    TREES_BOOSTED,  /* the scores are their sums, and go through the objective's link */
} tree_combination;

typedef struct {
    objective goal;
    tree_combination combination;
    const tree *trees;
    size_t tree_count;
} tree_model;

/* The bytes of a model are these, and then its trees. */
void tree_model_begin(tree_combination combination, size_t tree_count, buffer *out);

/* Corrects the count in a model that ended up with fewer trees than it began with. */
void tree_model_recount(uint32_t tree_count, buffer *model);

/* The operations of learner_kind, whose model is a tree_model. */
covey_status tree_model_load(const problem *posed, cursor fitted, arena *memory,
                             const void **model);
covey_status tree_model_predict(const void *model, const frame *rows, float *outputs,
                                covey_error *error);

/* For learner_kind.prediction_cost(). Early stopping and pure leaves make the number of leaves
 * unknown, so it comes from the size of the model. */
member_cost tree_model_cost(double trees, double leaf_bytes, double fitted_bytes);

#endif
