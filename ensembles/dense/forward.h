/* The forward pass of an MLP, for predicting and for training. */
#ifndef COVEY_ENSEMBLES_DENSE_FORWARD_H
#define COVEY_ENSEMBLES_DENSE_FORWARD_H

#include "ensembles/dense/network.h"

/* Multiplies `rows` rows of inputs by the transposed weights of one layer, without its biases. */
typedef struct {
    covey_status (*multiply)(void *context, const network *model, size_t layer, const float *inputs,
                             size_t rows, float *outputs, covey_error *error);
    void *context;
    size_t block_rows; /* the most that it gets at a time */
} dense_product;

/* A layer is multiplied in panels of this many units, but for the last, so that a rank that holds
 * one panel at a time gets the same bits. */
size_t layer_panel_units(const dense_layer *layer);

/* `weights` are the panel's own, and `outputs` the whole layer's. */
void layer_multiply_panel(const dense_layer *layer, size_t panel, const float *weights,
                          const float *inputs, size_t rows, float *outputs);

/* Panel after panel, on the calling thread. */
extern const dense_product local_product;

/* Some rows of a frame, and the units to drop for them. */
typedef struct {
    const labelled_frame *source;
    const uint32_t *rows;
    size_t count;
    float dropout;
    uint64_t seed; /* with a row's index it fixes the dropped units, however the batch is split */
} network_batch;

/* What a pass leaves behind. Matrices hold row after row. One thread uses it at a time. */
typedef struct {
    double *cells, *values; /* of one row */
    float *scales;
    int32_t *slots;
    float *wave_sources, *wave_slopes;
    float *signals[LAYER_LIMIT + 2]; /* the inputs of each layer, and then the outputs */
    float *slopes[LAYER_LIMIT];      /* of each hidden layer's outputs; for training only */
} network_pass;

/* Room for up to `rows` rows, in `memory`. */
covey_status network_pass_create(const network_shape *shape, size_t rows, arena *memory,
                                 network_pass *pass, covey_error *error);

/* Fills all of `pass`, as the backward pass needs it. */
void network_forward(const network *model, const network_batch *batch, network_pass *pass);

/* As learner_kind.predict(), if the product's blocks have CHUNK_ROW_MULTIPLE rows. */
covey_status network_predict(const network *model, const dense_product *product, const frame *rows,
                             float *outputs, covey_error *error);

#endif
