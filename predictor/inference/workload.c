#include "predictor/inference/workload.h"

#include "ensembles/inference.h"
#include "ensembles/spec.h"

/* On the machine of the shipped records. */
static const double CELL_SECONDS = 9e-9, NUMBER_SECONDS = 2e-8, NUMERAL_SECONDS = 3.4e-7,
                    OUTPUT_SECONDS = 4e-9, STORED_FLOAT_SECONDS = 1.65e-11;

enum { NUMERAL_BYTES = 19 };

member_cost member_cost_of(const covey_model *model, size_t member)
{
    const model_member *known = &model->members[member];
    const problem *posed = &model->levels[known->level];
    double folds = fmax((double)known->fold_count, 1), bytes = (double)known->stored.size;

    /* A spec that this Covey can't read is judged by its bytes. */
    member_cost fold = {.rest = bytes / folds / sizeof(float) * STORED_FLOAT_SECONDS};
    member_spec spec;
    if (spec_parse(known->spec, &spec, NULL) == COVEY_OK)
        fold = spec.kind->prediction_cost(spec.settings, posed, bytes / folds);
    fold.rest += (double)posed->goal.width * OUTPUT_SECONDS;
    return (member_cost){folds * fold.sweeps, folds * fold.descents, folds * fold.products,
                         folds * fold.rest, bytes + folds * fold.loaded_bytes};
}

bool member_is_coded(const covey_model *model, size_t member, network_shape *sizes)
{
    const model_member *candidate = &model->members[member];
    member_spec spec;
    if (!candidate->kind->outline_network || candidate->stored.offset == HADDR_UNDEF ||
        spec_parse(candidate->spec, &spec, NULL) != COVEY_OK || spec.kind != candidate->kind)
        return false;
    const problem *posed = &model->levels[candidate->level];
    network_outline outline = spec.kind->outline_network(spec.settings, posed);
    network_shape shape = network_sizes(posed, &outline.hidden, outline.waves_per_number);
    if (sizes)
        *sizes = shape;
    for (size_t l = 0; l < shape.layer_count; l++)
        if (layer_is_wide(&shape.layers[l]))
            return true;
    return false;
}

static void add_wide_layers(const network_shape *sizes, double folds, wide_work *wide)
{
    for (const dense_layer *layer = sizes->layers; layer < sizes->layers + sizes->layer_count;
         layer++) {
        if (!layer_is_wide(layer))
            continue;
        wide->layers += folds;
        wide->weights += folds * (double)layer->inputs * (double)layer->outputs;
    }
}

static void add_members(const covey_model *model, inference_workload *work)
{
    double total = 0, heaviest = 0;
    for (size_t i = 0; i < model->member_count; i++) {
        const model_member *member = &model->members[i];
        member_cost cost = member_cost_of(model, i);
        work->row_seconds.sweeps += cost.sweeps;
        work->row_seconds.descents += cost.descents;
        work->row_seconds.products += cost.products;
        work->row_seconds.rest += cost.rest;
        work->model_bytes += cost.loaded_bytes;
        work->folds += (double)member->fold_count;
        total += member_row_seconds(&cost);
        heaviest = fmax(heaviest, member_row_seconds(&cost) / (double)member->fold_count);
        network_shape sizes;
        if (member_is_coded(model, i, &sizes))
            add_wide_layers(&sizes, (double)member->fold_count, &work->wide);
    }
    work->heaviest_fold = heaviest / total;
}

inference_workload workload_of(const covey_model *model, uint64_t rows, size_t chunk_rows,
                               bool writes_text)
{
    double numbers = (double)inference_width(model);
    inference_workload work = {
        .rows = (double)rows,
        .chunk_rows = fmax((double)chunk_rows, 1),
        .row_seconds.output = numbers * (NUMBER_SECONDS + (writes_text ? NUMERAL_SECONDS : 0)),
        .sum_bytes = (double)(inference_sum_width(model) * sizeof(int64_t)),
        .output_bytes = numbers * (double)(writes_text ? NUMERAL_BYTES : sizeof(double)),
        .levels = (double)model->level_count,
        .members = (double)model->member_count};
    for (size_t level = 0; level < model->level_count; level++)
        work.row_seconds.input += (double)model->levels[level].features.count * CELL_SECONDS;
    add_members(model, &work);
    return work;
}
