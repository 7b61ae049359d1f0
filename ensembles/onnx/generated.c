#include "ensembles/onnx/generated.h"

#include "src/table/parse/reading.h"

static covey_status refuse(const column *source, covey_error *error)
{
    return BAD_INPUT(
        error,
        "the model learns from the text of the column \"%s\", which ONNX can't express. "
        "Train with %s and that name.",
        excerpt_of(source->name).text, column_is_text_alone(source) ? "--ignore" : "--categorical");
}

covey_status onnx_generate(onnx_graph *graph, const feature_set *set, const onnx_columns *own,
                           const onnx_value **cells, covey_error *error)
{
    onnx_value *all = ARENA_ARRAY(&graph->memory, onnx_value, set->columns.count);
    if (!all)
        return NO_MEMORY(error);
    memcpy((void *)all, (const void *)own->cells, set->own_count * sizeof *all);
    *cells = all;
    for (size_t e = 0; e < set->entry_count; e++) {
        const generated_entry *entry = &set->entries[e];
        const feature_recipe *recipe = &entry->recipe;
        if (!recipe->kind->onnx)
            return refuse(&set->columns.columns[recipe->sources[0].feature], error);
        onnx_value sources[SOURCE_LIMIT];
        for (size_t s = 0; s < recipe->source_count; s++)
            sources[s] = ONNX_APPLY(graph, "Squeeze", all[recipe->sources[s].feature],
                                    onnx_column_axis(graph));
        onnx_value made = recipe->kind->onnx(graph, recipe, &entry->table, sources);
        made = onnx_cast(graph, made, ONNX_DOUBLE);
        for (int64_t k = 0; k < (int64_t)entry->width; k++)
            all[entry->first + (size_t)k] = ONNX_APPLY_WITH(graph, "Gather", "axis", 1, made,
                                                            onnx_vector(graph, ONNX_INT64, &k, 1));
    }
    return COVEY_OK;
}

onnx_level onnx_level_of_view(const onnx_level *own, const feature_view *view,
                              const onnx_value *cells)
{
    const schema *features = &view->posed.features;
    onnx_value *numbers = ARENA_ARRAY(&own->graph->memory, onnx_value, features->count);
    onnx_value *codes = ARENA_ARRAY(&own->graph->memory, onnx_value, features->count);
    if (!numbers || !codes)
        return *own;
    for (size_t f = 0; f < features->count; f++)
        if (features->columns[f].kind == COLUMN_CATEGORY)
            codes[f] = own->columns.codes[view->position[f]];
        else
            numbers[f] = cells[view->position[f]];
    return (onnx_level){
        .graph = own->graph,
        .features = features,
        .columns = {.numbers = onnx_join(own->graph, numbers, features->count), .codes = codes},
        .feeds_another = own->feeds_another};
}
