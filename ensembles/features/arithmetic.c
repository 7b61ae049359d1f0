/* Ratios, differences, products and sums of two numbers, which a tree needs many splits to follow.
 */
#include "ensembles/features/arithmetic.h"

onnx_value onnx_as_feature(onnx_graph *graph, onnx_value values)
{
    onnx_value size = ONNX_APPLY(graph, "Abs", values);
    onnx_value fits = ONNX_APPLY(graph, "Less", size, onnx_double(graph, FEATURE_LIMIT));
    values = ONNX_APPLY(graph, "Where", fits, values, onnx_double(graph, NAN));
    values = onnx_cast(graph, values, ONNX_FLOAT);
    return ONNX_APPLY(graph, "Unsqueeze", values, onnx_column_axis(graph));
}

static bool apply(const feature_recipe *recipe, const key_table *table, const source_row *row,
                  float *features)
{
    (void)table;
    *features = as_feature(operate(recipe->variant, row->cells[0], row->cells[1]));
    return true;
}

static onnx_value onnx(onnx_graph *graph, const feature_recipe *recipe, const key_table *table,
                       const onnx_value *cells)
{
    (void)table;
    static const char *const operators[OPERATION_COUNT] = {
        [RATIO] = "Div", [DIFFERENCE] = "Sub", [PRODUCT] = "Mul", [SUM] = "Add"};
    return onnx_as_feature(graph,
                           ONNX_APPLY(graph, operators[recipe->variant], cells[0], cells[1]));
}

const generator_kind arithmetic_generator = {
    .variants = (const char *const[]){"ratio", "difference", "product", "sum", NULL},
    .fewest_sources = 2,
    .most_sources = 2,
    .most_features = 1,
    .apply = apply,
    .onnx = onnx,
};
