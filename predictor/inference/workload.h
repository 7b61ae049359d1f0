/* A prediction job, as the numbers that its time depends on. */
#ifndef COVEY_PREDICTOR_INFERENCE_WORKLOAD_H
#define COVEY_PREDICTOR_INFERENCE_WORKLOAD_H

#include "ensembles/dense/network.h"
#include "ensembles/model.h"

/* Seconds for one row, on one core of the machine of the shipped records. */
typedef struct {
    double sweeps, descents, products, rest; /* of the members, as in member_cost */
    double input;                            /* fetching the row and binning it */
    double output;                           /* finishing its prediction and encoding it */
} row_cost;

/* The members that the mode `coded` codes, over all their folds. All zero if there are none. */
typedef struct {
    double layers, inputs, outputs, weights; /* of their wide layers */
    double products, rest;                   /* seconds for a row: in those layers, and elsewhere */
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

/* Whether a member is coded, and if so the sizes of its network. */
typedef bool coding_rule(const covey_model *model, size_t member, network_shape *sizes);

/* `model` may be an outline. `chunk_rows` are those of the table's first chunk. */
inference_workload workload_of(const covey_model *model, coding_rule *is_coded, uint64_t rows,
                               size_t chunk_rows, bool writes_text);

#endif
