#include "ensembles/features/lookup.h"

/* A cell of this many units or more counts as missing. */
static const double UNIT_LIMIT = 0x1p53;

code_scale code_scale_of(cell_coding coding)
{
    static const code_scale scales[CODING_COUNT] = {
        [CODE_WHOLE] = {1, MISSING_CELL}, [CODE_DAY] = {86400, MISSING_CELL},
        [CODE_HOUR] = {3600, 24},         [CODE_WEEKDAY] = {86400, 7},
        [CODE_MINUTE] = {60, 1440},       [CODE_LEAP_DAY] = {86400, 1461}};
    return scales[coding];
}

uint32_t lookup_code(cell_coding coding, double cell)
{
    code_scale scale = code_scale_of(coding);
    double units = cell / scale.unit;
    if (!(fabs(units) < UNIT_LIMIT))
        return MISSING_CELL;
    int64_t whole = (int64_t)units;
    whole -= units < (double)whole;
    if (whole < 0 || whole >= scale.period)
        whole = (whole % scale.period + scale.period) % scale.period;
    return (uint32_t)whole;
}

/* Runtimes have no Floor for doubles, and their Mod of integers has the sign of the divisor. */
static onnx_value onnx_code(onnx_graph *graph, cell_coding coding, onnx_value cells)
{
    code_scale scale = code_scale_of(coding);
    onnx_value units = ONNX_APPLY(graph, "Div", cells, onnx_double(graph, scale.unit));
    onnx_value size = ONNX_APPLY(graph, "Abs", units);
    onnx_value is_known = ONNX_APPLY(graph, "Less", size, onnx_double(graph, UNIT_LIMIT));
    units = ONNX_APPLY(graph, "Where", is_known, units, onnx_double(graph, 0));
    onnx_value whole = onnx_cast(graph, units, ONNX_INT64);
    onnx_value rose = ONNX_APPLY(graph, "Less", units, onnx_cast(graph, whole, ONNX_DOUBLE));
    whole = ONNX_APPLY(graph, "Sub", whole, onnx_cast(graph, rose, ONNX_INT64));
    whole = ONNX_APPLY(graph, "Mod", whole, onnx_integer(graph, scale.period));
    return ONNX_APPLY(graph, "Where", is_known, whole, onnx_integer(graph, MISSING_CELL));
}

uint64_t lookup_key(const feature_recipe *recipe, size_t count, const source_row *row)
{
    uint64_t key = 0;
    for (size_t s = 0; s < count; s++)
        key = key << CODE_BITS | lookup_code(recipe->sources[s].coding, row->cells[s]);
    return key;
}

onnx_value lookup_onnx_row(onnx_graph *graph, const feature_recipe *recipe, size_t count,
                           const key_table *table, const onnx_value *cells)
{
    onnx_value key = NULL;
    for (size_t s = 0; s < count; s++) {
        if (key)
            key = ONNX_APPLY(graph, "Mul", key, onnx_integer(graph, 1 << CODE_BITS));
        key = onnx_accumulate(graph, key, onnx_code(graph, recipe->sources[s].coding, cells[s]));
    }
    size_t keys = table->index.count;
    int64_t *places = ARENA_ARRAY(&graph->memory, int64_t, keys);
    for (size_t i = 0; places && i < keys; i++)
        places[i] = (int64_t)i;
    const onnx_attribute attributes[] = {
        {"keys_int64s", .type = ONNX_INT64, .items = table->index.keys, .count = keys},
        {"values_int64s", .type = ONNX_INT64, .items = places, .count = keys},
        {"default_int64", .integer = (int64_t)keys},
    };
    onnx_value place = onnx_apply_ml(graph, "LabelEncoder", key, attributes, COUNT_OF(attributes));
    return ONNX_APPLY(graph, "Gather",
                      onnx_matrix(graph, ONNX_FLOAT, table->values, keys + 1, table->width), place);
}

bool lookup_apply(const feature_recipe *recipe, const key_table *table, const source_row *row,
                  float *features)
{
    memcpy(features, key_table_row(table, lookup_key(recipe, recipe->source_count, row)),
           table->width * sizeof *features);
    return true;
}

onnx_value lookup_onnx(onnx_graph *graph, const feature_recipe *recipe, const key_table *table,
                       const onnx_value *cells)
{
    return lookup_onnx_row(graph, recipe, recipe->source_count, table, cells);
}
