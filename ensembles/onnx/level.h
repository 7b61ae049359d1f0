/* What the members of one level see, when their kinds turn them into ONNX operators. */
#ifndef COVEY_ENSEMBLES_ONNX_LEVEL_H
#define COVEY_ENSEMBLES_ONNX_LEVEL_H

#include "ensembles/objectives/objective.h"
#include "ensembles/onnx/columns.h"

typedef struct {
    onnx_graph *graph;
    const schema *features;
    objective goal;
    onnx_columns columns; /* its numbers end with the outputs of the level before */
    bool feeds_another;

    /* The first member that needs one of these makes it for all. */
    onnx_value bins, linear_values, clipped_numbers;
} onnx_level;

/* As objective_link(). */
static inline onnx_value onnx_link(const onnx_level *level, onnx_value scores)
{
    return level->goal.kind->onnx_link ? level->goal.kind->onnx_link(level->graph, scores) : scores;
}

#endif
