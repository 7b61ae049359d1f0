/* A prediction job, as the numbers that its time depends on. */
#ifndef COVEY_PREDICTOR_INFERENCE_WORKLOAD_H
#define COVEY_PREDICTOR_INFERENCE_WORKLOAD_H

#include "ensembles/dense/network.h"
#include "ensembles/model.h"

/* Of all its folds, from what an outline says, and with the fitted bytes among the loaded ones. The
 * same on every machine, so ranks that divide members by it agree. */
member_cost member_cost_of(const covey_model *model, size_t member);

/* Above zero. */
static inline double member_row_seconds(const member_cost *cost)
{
    return cost->sweeps + cost->descents + cost->products + cost->rest;
}

/* A layer with fewer units is too small to be worth fetching from other ranks. */
enum { WIDE_LAYER_UNITS = 256 };

static inline bool layer_is_wide(const dense_layer *layer)
{
    return layer->outputs >= WIDE_LAYER_UNITS;
}

/* The mode `coded` spreads wide layers over the ranks. True for an MLP that has one, and that can
 * be read in parts; then `*sizes` is set, unless that is NULL. */
bool member_is_coded(const covey_model *model, size_t member, network_shape *sizes);

/* Seconds for one row, on one core of the machine of the shipped records. */
typedef struct {
    double sweeps, descents, products, rest; /* of the members, as in member_cost */
    double input;                            /* fetching the row and binning it */
    double output;                           /* finishing its prediction and encoding it */
} row_cost;

/* The layers that the mode `coded` spreads, over all folds. */
typedef struct {
    double layers, weights;
} wide_work;

typedef struct {
    double rows, chunk_rows;
    row_cost row_seconds;
    double sum_bytes, output_bytes; /* of a row */

    double model_bytes; /* when loaded */
    double levels, members, folds;
    double heaviest_fold; /* its share of the members' seconds */
    wide_work wide;
} inference_workload;

/* `model` may be an outline. `chunk_rows` are those of the table's first chunk. */
inference_workload workload_of(const covey_model *model, uint64_t rows, size_t chunk_rows,
                               bool writes_text);

#endif
