#include "src/predict/coded/coded.h"

#include "coding/algebra/matrix.h"
#include "src/base/sizes.h"
#include "src/runtime/rounds.h"

bool coded_has_work(const covey_model *model)
{
    for (size_t m = 0; m < model->member_count; m++)
        if (member_is_coded(model, m, NULL))
            return true;
    return false;
}

/* Recovering one block only turns and adds up the others. Recovering several solves a system, whose
 * condition could take float32 too near the agreement that is promised. */
covey_precision coded_precision(size_t tolerance)
{
    return tolerance > 1 ? COVEY_FLOAT64 : COVEY_FLOAT32;
}

/* Beside a pass's signals and slopes, the root holds a scaled copy of a layer's inputs, an order
 * with them for each credit of each rank, and every rank's result, as a message and as gathered. */
static coded_bytes bytes_of_fold(const network_shape *shape, size_t ranks, size_t tolerance)
{
    size_t shares = 0, in_flight = 0, signals = shape->layers[0].inputs + 2 * shape->wave_count;
    for (const dense_layer *layer = shape->layers; layer < shape->layers + shape->layer_count;
         layer++) {
        signals += 2 * layer->outputs;
        if (!layer_is_wide(layer))
            continue;
        size_t share_rows = round_up(divide_up(layer->outputs, ranks - tolerance), 2);
        shares += share_rows * layer->inputs;
        in_flight = size_max(in_flight,
                             (1 + ROUND_CREDIT * ranks) * layer->inputs + 2 * ranks * share_rows);
    }
    size_t number = precision_bytes(coded_precision(tolerance));
    return (coded_bytes){shares * number, in_flight * number + signals * sizeof(float)};
}

coded_bytes coded_bytes_of(const covey_model *model, size_t ranks, size_t tolerance)
{
    coded_bytes total = {0};
    for (size_t m = 0; m < model->member_count; m++) {
        network_shape sizes;
        if (!member_is_coded(model, m, &sizes))
            continue;
        coded_bytes fold = bytes_of_fold(&sizes, ranks, tolerance);
        total.shares += model->members[m].fold_count * fold.shares;
        total.per_row = size_max(total.per_row, fold.per_row);
    }
    return total;
}
