#include "ensembles/explain/hybrids.h"

#include "src/base/cpu.h"

/* Vector code takes the hybrids of a run in whole groups, and may write beyond its end. */
enum { GROUP = 32 };

covey_status hybrid_plan_make(const covey_model *model, const chunk *background, arena *memory,
                              hybrid_plan *plan, covey_error *error)
{
    const feature_set *set = &model->generated;
    column_sources *sources = ARENA_ARRAY(memory, column_sources, set->columns.count);
    if (!sources)
        return NO_MEMORY(error);
    *plan = (hybrid_plan){model, *background, sources, 2, inference_last_level(model) > 0};
    for (uint32_t f = 0; f < set->own_count; f++)
        sources[f] = (column_sources){1, {f}};
    for (size_t c = set->own_count; c < set->columns.count; c++) {
        const feature_recipe *recipe = &feature_set_entry_of(set, c)->recipe;
        sources[c].count = recipe->source_count;
        for (size_t s = 0; s < recipe->source_count; s++)
            sources[c].features[s] = recipe->sources[s].feature;
        plan->variant_count = size_max(plan->variant_count, (size_t)1 << recipe->source_count);
    }
    for (size_t i = 0; i < model->member_count; i++)
        plan->needs_values |= !model->members[i].kind->reads_bins;
    return COVEY_OK;
}

covey_status hybrids_start(hybrid_maker *maker, const hybrid_plan *plan, task_control *control,
                           covey_error *error)
{
    const covey_model *model = plan->model;
    size_t width = inference_cell_count(model), own = inference_feature_count(model);
    *maker = (hybrid_maker){.plan = plan, .control = control, .capacity = chunk_rows_for(width)};
    arena *memory = &maker->memory;
    maker->choices = ARENA_ARRAY(memory, uint8_t, own * HYBRID_RUN_LIMIT);
    maker->predictions = ARENA_ARRAY(memory, double, maker->capacity *inference_width(model));
    TRY(frame_make_room(&(frame){.feature_count = width, .type = CELL_F64}, maker->capacity + GROUP,
                        memory, &maker->waiting, error));
    maker->waiting.rows = 0;
    maker->waiting.feature_count = own;
    return COVEY_OK;
}

/* Fills the variants of one entry that has several sources. Those of others are as in the rows. */
static bool vary_entry(const generated_entry *entry, const double *row, const double *other,
                       size_t width, double *variants)
{
    const feature_recipe *recipe = &entry->recipe;
    size_t all = ((size_t)1 << recipe->source_count) - 1;
    for (size_t variant = 1; variant < all; variant++) {
        source_row mixed = {0};
        for (size_t s = 0; s < recipe->source_count; s++)
            mixed.cells[s] = (variant >> s & 1 ? row : other)[recipe->sources[s].feature];
        if (!feature_entry_apply(entry, &mixed, variants + variant * width))
            return false;
    }
    return true;
}

covey_status hybrids_take_row(hybrid_maker *maker, const double *cells, covey_error *error)
{
    const hybrid_plan *plan = maker->plan;
    const feature_set *set = &plan->model->generated;
    size_t width = set->columns.count, count = plan->background.rows * plan->variant_count;
    arena_release(&maker->row_memory);
    double *variants = ARENA_ARRAY(&maker->row_memory, double, count *width);
    if (!variants)
        return NO_MEMORY(error);
    for (size_t b = 0; b < plan->background.rows; b++) {
        const double *other = plan->background.cells + b * plan->background.width;
        double *own = variants + b * plan->variant_count * width;
        for (size_t variant = 0; variant < plan->variant_count; variant++)
            memcpy(own + variant * width, variant ? cells : other, width * sizeof *cells);
        for (size_t e = 0; e < set->entry_count; e++)
            if (!vary_entry(&set->entries[e], cells, other, width, own))
                return NO_MEMORY(error);
    }
    return frame_from_values(&set->columns, variants, count, width, &maker->row_memory,
                             &maker->variants, error);
}

static const double *variants_of(const hybrid_maker *maker, size_t background_row)
{
    return (const double *)maker->variants.values +
           background_row * maker->plan->variant_count * maker->variants.width;
}

/* Two texts may differ in nothing but the features that are generated from them. */
size_t hybrids_differences(const hybrid_maker *maker, size_t background_row, uint32_t *features)
{
    const hybrid_plan *plan = maker->plan;
    size_t width = maker->variants.width, own = inference_feature_count(plan->model), count = 0;
    const double *other = variants_of(maker, background_row), *row = other + width;
    memset(features, 0, own * sizeof *features);
    for (size_t c = 0; c < width; c++)
        if (plan->sources[c].count == 1 && row[c] != other[c] &&
            !(isnan(row[c]) && isnan(other[c])))
            features[plan->sources[c].features[0]] = true;
    for (uint32_t f = 0; f < own; f++)
        if (features[f])
            features[count++] = f;
    return count;
}

VECTORISED static void choose_variants(const uint8_t *choices, const column_sources *sources,
                                       size_t count, uint8_t *restrict variants)
{
    memset(variants, 0, count);
    for (size_t s = sources->count; s-- > 0;) {
        const uint8_t *chosen = choices + sources->features[s] * (size_t)HYBRID_RUN_LIMIT;
        for (size_t i = 0; i < count; i++)
            variants[i] = (uint8_t)(2 * variants[i] + chosen[i]);
    }
}

VECTORISED static void look_up_bins(const uint8_t *variants, const uint8_t *table,
                                    size_t table_size, size_t count, uint8_t *restrict bins)
{
    for (size_t first = 0; first < count; first += GROUP) {
        uint8_t group[GROUP] = {0};
        for (size_t variant = 0; variant < table_size; variant++)
            for (size_t i = 0; i < GROUP; i++)
                group[i] |= variants[first + i] == (uint8_t)variant ? table[variant] : 0;
        memcpy(bins + first, group, GROUP);
    }
}

covey_status hybrids_add(hybrid_maker *maker, size_t background_row, size_t count,
                         covey_error *error)
{
    const hybrid_plan *plan = maker->plan;
    frame *waiting = &maker->waiting;
    if (waiting->rows + count > maker->capacity)
        TRY(hybrids_flush(maker, error));
    size_t width = waiting->width;
    const double *known = variants_of(maker, background_row);
    double *values = (double *)waiting->values + waiting->rows * width;
    for (size_t c = 0; c < width; c++) {
        const column_sources *sources = &plan->sources[c];
        uint8_t mixed[HYBRID_RUN_LIMIT];
        const uint8_t *variants = maker->choices + sources->features[0] * (size_t)HYBRID_RUN_LIMIT;
        if (sources->count > 1) {
            choose_variants(maker->choices, sources, round_up(count, GROUP), mixed);
            variants = mixed;
        }
        look_up_bins(variants,
                     frame_feature_bins(&maker->variants, c) + background_row * plan->variant_count,
                     (size_t)1 << sources->count, count,
                     (uint8_t *)frame_feature_bins(waiting, c) + waiting->rows);
        for (size_t i = 0; plan->needs_values && i < count; i++)
            values[i * width + c] = known[variants[i] * width + c];
    }
    waiting->rows += count;
    return COVEY_OK;
}

covey_status hybrids_flush(hybrid_maker *maker, covey_error *error)
{
    const covey_model *model = maker->plan->model;
    size_t count = maker->waiting.rows, width = inference_width(model);
    double *results = buffer_extend(&maker->results, count, sizeof *results);
    if (!results)
        return NO_MEMORY(error);
    if (count > 0)
        TRY(inference_predict_binned(model, &maker->waiting, maker->control, maker->predictions,
                                     error));
    for (size_t i = 0; i < count; i++)
        results[i] = maker->predictions[i * width + maker->output];
    maker->waiting.rows = 0;
    return COVEY_OK;
}

void hybrids_release(hybrid_maker *maker)
{
    arena_release(&maker->memory);
    arena_release(&maker->row_memory);
    buffer_release(&maker->results);
}
