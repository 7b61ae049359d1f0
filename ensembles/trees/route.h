/* Inference: sending rows to their leaves, and adding up what they find there. */
#ifndef COVEY_ENSEMBLES_TREES_ROUTE_H
#define COVEY_ENSEMBLES_TREES_ROUTE_H

#include "ensembles/trees/tree.h"

/* Adds the leaf values of the trees, in their order, to the `width` sums of each row. */
void trees_add(const tree *trees, size_t tree_count, const frame *rows, size_t width, float *sums);

/* Where leaves[i] is `from` and bins[i] is in `set`, makes it `to`. `count` is a multiple of 32.
 * The first uses vector instructions where the processor has them. */
void move_by_set(const bin_set *set, const uint8_t *bins, size_t count, uint8_t from, uint8_t to,
                 uint8_t *leaves);
void move_by_set_plain(const bin_set *set, const uint8_t *bins, size_t count, uint8_t from,
                       uint8_t to, uint8_t *leaves);

#endif
