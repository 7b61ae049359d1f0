/* Dividing the rows of a leaf between its children. */
#ifndef COVEY_ENSEMBLES_TREES_PARTITION_H
#define COVEY_ENSEMBLES_TREES_PARTITION_H

#include "ensembles/trees/rule.h"
#include "src/base/thread_pool.h"

/* Puts the rows that go left first, and returns how many they are. Both sides keep their order.
 * `bins` are those of the choice's feature, and `spare` has room for `count` rows. */
size_t partition_rows(const split_choice *choice, const uint8_t *bins, uint32_t *rows, size_t count,
                      uint32_t *spare, thread_pool *pool);

/* One stretch of that work: packs the left rows in place and the right rows into `spare`, and
 * returns the number on the right. The first uses vector instructions where there are any. */
size_t sift_rows(const split_choice *choice, const uint8_t *bins, uint32_t *rows, size_t count,
                 uint32_t *spare);
size_t sift_rows_plain(const split_choice *choice, const uint8_t *bins, uint32_t *rows,
                       size_t count, uint32_t *spare);

#endif
