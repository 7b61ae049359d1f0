#include "ensembles/onnx/members.h"

onnx_value onnx_link(onnx_graph *graph, objective goal, onnx_value scores)
{
    if (goal.task == TASK_REGRESSION)
        return scores;
    if (goal.task == TASK_MULTICLASS)
        return ONNX_APPLY(graph, "Softmax", scores);
    /* Runtimes' Sigmoid loses the digits of small probabilities, which a temperature magnifies. */
    onnx_value odds = ONNX_APPLY(graph, "Exp", ONNX_APPLY(graph, "Neg", scores));
    return ONNX_APPLY(graph, "Reciprocal", ONNX_APPLY(graph, "Add", odds, onnx_float(graph, 1)));
}
