/* Which layers of an MLP are wide: those that coded inference spreads over the ranks. */
#ifndef COVEY_ENSEMBLES_DENSE_WIDE_H
#define COVEY_ENSEMBLES_DENSE_WIDE_H

#include "ensembles/dense/network.h"

/* Every rank is sent all of a layer's inputs, and makes a share of its outputs. With fewer units
 * than this, sending an input takes far longer than the multiplications that it feeds. */
enum { WIDE_LAYER_UNITS = 256 };

static inline bool layer_is_wide(const dense_layer *layer)
{
    return layer->outputs >= WIDE_LAYER_UNITS;
}

/* The sizes from network_sizes() are enough. */
static inline size_t network_wide_layers(const network_shape *shape)
{
    size_t count = 0;
    for (size_t l = 0; l < shape->layer_count; l++)
        count += layer_is_wide(&shape->layers[l]);
    return count;
}

#endif
