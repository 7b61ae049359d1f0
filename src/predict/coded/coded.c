#include "src/predict/coded/coded.h"

#include "ensembles/dense/forward.h"
#include "predictor/inference/workload.h"

/* Beside the panel that it multiplies, a thread has the pieces of the next, and its rank the copies
 * for the peers' threads, which may be two panels ahead. */
enum { PANELS_IN_PIECES = 3 };

typedef struct {
    size_t layers, weights; /* of wide layers */
    size_t panel, signals;  /* the most numbers in a panel, and that a row needs in a pass */
} wide_sizes;

static void add_network(const network_shape *shape, size_t folds, wide_sizes *sizes)
{
    size_t signals = shape->layers[0].inputs + 2 * shape->wave_count;
    for (const dense_layer *layer = shape->layers; layer < shape->layers + shape->layer_count;
         layer++) {
        signals += layer->outputs;
        if (!layer_is_wide(layer))
            continue;
        sizes->layers += folds;
        sizes->weights += folds * layer->inputs * layer->outputs;
        sizes->panel = size_max(sizes->panel, layer_panel_units(layer) * layer->inputs);
    }
    sizes->signals = size_max(sizes->signals, signals);
}

static wide_sizes wide_sizes_of(const covey_model *model)
{
    wide_sizes sizes = {0};
    network_shape shape;
    for (size_t m = 0; m < model->member_count; m++)
        if (member_is_coded(model, m, &shape))
            add_network(&shape, model->members[m].fold_count, &sizes);
    return sizes;
}

size_t coded_layer_count(const covey_model *model)
{
    return wide_sizes_of(model).layers;
}

size_t coded_bytes(const covey_model *model, size_t threads, layer_plan plan)
{
    wide_sizes wide = wide_sizes_of(model);
    spread_group group = spread_group_of(0, plan.group_ranks, plan.group_ranks, plan.tolerance);
    double stretch = (double)(group.plain + group.parity) / (double)group.plain;
    double share = stretch * (double)wide.weights / (double)group.ranks;
    double working = (double)wide.panel * (1 + PANELS_IN_PIECES * stretch) +
                     (double)(wide.signals * plan.block_rows);
    double bytes = sizeof(float) * (share - (double)wide.weights + (double)threads * working);
    for (size_t m = 0; m < model->member_count; m++)
        bytes += member_cost_of(model, m).loaded_bytes;
    return (size_t)fmax(bytes, 0);
}
