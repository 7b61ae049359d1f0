/* Each kind of learner as ONNX operators. A new kind is a function here and a row in export.c. */
#ifndef COVEY_ENSEMBLES_ONNX_MEMBERS_H
#define COVEY_ENSEMBLES_ONNX_MEMBERS_H

#include "ensembles/learner.h"
#include "ensembles/onnx/columns.h"

/* What the members of one level see. */
typedef struct {
    onnx_graph *graph;
    const problem *posed;
    onnx_columns columns; /* its numbers end with the outputs of the level before */
    bool feeds_another;

    /* The first member that needs one of these makes it for all. */
    onnx_value bins, linear_values, clipped_numbers;
} onnx_level;

/* Each gives, as float [rows, goal.width], what the kind's predict() gives for one fold. */
typedef onnx_value onnx_member(onnx_level *level, const void *loaded);
onnx_member onnx_trees, onnx_network, onnx_linear;

/* As objective_link(). */
onnx_value onnx_link(onnx_graph *graph, objective goal, onnx_value scores);

#endif
