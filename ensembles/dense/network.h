/* The shape of an MLP, where its parameters lie in one flat vector, and its stored form.
 *
 * The inputs of the first layer are, in this order:
 *   waves       `waves_per_number` learned sines of each clipped number, number after number;
 *   embeddings  EMBEDDING_WIDTH learned values for each category of more than ONE_HOT_LIMIT slots;
 *   values      the encoder's, with the numbers clipped smoothly;
 *   one-hots    of the other categories.
 * Each is multiplied by a learned scale. Hidden layers end in SiLU, and the last gives the scores.
 */
#ifndef COVEY_ENSEMBLES_DENSE_NETWORK_H
#define COVEY_ENSEMBLES_DENSE_NETWORK_H

#include "ensembles/dense/encoder.h"
#include "ensembles/learner.h"

enum { ONE_HOT_LIMIT = 16, EMBEDDING_WIDTH = 8, WAVE_LIMIT = 64, LAYER_WIDTH_LIMIT = 16384 };

/* The parameters hold these one after another. Scales are stored as their logarithms. */
typedef enum {
    GROUP_FREQUENCIES,
    GROUP_PHASES,
    GROUP_EMBEDDINGS,
    GROUP_LOG_SCALES,
    GROUP_WEIGHTS,
    GROUP_BIASES,
    GROUP_COUNT
} parameter_group;

/* `weights` and `biases` are places in the parameters. There is a row of weights for each output.
 */
typedef struct {
    size_t inputs, outputs;
    size_t weights, biases;
} dense_layer;

typedef struct {
    bool embedded;
    size_t first_input;
    size_t embeddings; /* the place in the parameters of a row for each slot */
} category_input;

typedef struct {
    objective goal;
    row_encoder encoder;
    const category_input *categories; /* one for each of the encoder's */

    size_t waves_per_number, wave_count;
    size_t learned_inputs; /* waves and embeddings */

    size_t layer_count; /* the hidden ones and the last */
    dense_layer layers[LAYER_LIMIT + 1];

    size_t group_starts[GROUP_COUNT + 1];
    size_t parameter_count;
} network_shape;

/* What network_load() gives. */
typedef struct {
    const network_shape *shape;
    const float *parameters;
} network;

/* The shape's arrays live in `memory`. */
covey_status network_shape_create(const problem *posed, const layer_list *hidden,
                                  size_t waves_per_number, arena *memory, network_shape *shape,
                                  covey_error *error);

/* The sizes alone, for estimates: the arrays are NULL. */
network_shape network_sizes(const problem *posed, const layer_list *hidden,
                            size_t waves_per_number);

static inline size_t network_group_size(const network_shape *shape, parameter_group group)
{
    return shape->group_starts[group + 1] - shape->group_starts[group];
}

/* Writes the feature behind each input of the first layer. */
void network_input_features(const network_shape *shape, uint32_t *features);

bool network_is_finite(const network *model);
covey_status network_store(const network *model, buffer *fitted, covey_error *error);

/* Takes what comes before the parameters, and fails as network_load() does. */
covey_status network_take_shape(const problem *posed, cursor *fitted, arena *memory,
                                network_shape *shape);

covey_status network_load(const problem *posed, cursor fitted, arena *memory, const void **model);

#endif
