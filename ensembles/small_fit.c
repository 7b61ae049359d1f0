#include "ensembles/small_fit.h"

#include "ensembles/spec.h"

covey_status small_frame(const schema *features, const double *values, const float *targets,
                         size_t rows, arena *memory, labelled_frame *made, covey_error *error)
{
    size_t width = features->count;
    float *weights = ARENA_ARRAY(memory, float, rows);
    TRY(frame_from_values(features, values, rows, width, memory, &made->rows, error));
    TRY(frame_add_row_bins(&made->rows, memory, error));
    for (size_t r = 0; r < rows; r++)
        weights[r] = 1;
    made->targets = targets;
    made->weights = weights;
    return COVEY_OK;
}

covey_status small_fit_as(const char *member, fit_request request, double *importance,
                          arena *memory, const tree_model **model, covey_error *error)
{
    member_spec spec;
    TRY(spec_parse(member, &spec, error));
    size_t features = request.posed->features.count;
    buffer fitted = {0};
    fit_result result = {&fitted, ARENA_ARRAY(memory, double, features), 0};
    if (memory->failed)
        return NO_MEMORY(error);
    request.settings = spec.settings;
    covey_status status = spec.kind->fit(&request, &result, error);
    cursor kept = {arena_copy(memory, fitted.data, fitted.size, 1), fitted.size, fitted.failed};
    buffer_release(&fitted);
    TRY(status);
    const void *loaded;
    if (!kept.next || tree_model_load(request.posed, kept, memory, &loaded) != COVEY_OK)
        return NO_MEMORY(error);
    *model = loaded;
    for (size_t f = 0; importance && f < features; f++)
        importance[f] += result.importance[f];
    return COVEY_OK;
}

covey_status small_fit(const char *member, const problem *posed, const labelled_frame *rows,
                       size_t count, arena *memory, const tree_model **model, covey_error *error)
{
    uint32_t *chosen = ARENA_ARRAY(memory, uint32_t, count);
    if (!chosen)
        return NO_MEMORY(error);
    for (uint32_t r = 0; r < count; r++)
        chosen[r] = r;
    fit_request request = {
        .posed = posed, .shard = *rows, .chosen = chosen, .chosen_count = count, .threads = 1};
    return small_fit_as(member, request, NULL, memory, model, error);
}
