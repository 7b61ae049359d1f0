/* A uniform sample of rows that come a chunk at a time. Which rows it holds depends on their number
 * and on the capacity alone. */
#ifndef COVEY_TABLE_SAMPLE_H
#define COVEY_TABLE_SAMPLE_H

#include "src/base/arena.h"
#include "src/base/random.h"
#include "src/table/chunk.h"

/* Set the first two, and zero the rest. */
typedef struct {
    size_t capacity;
    arena *memory;
    chunk rows;
    uint64_t seen;
} row_reservoir;

/* Where a row goes, until a later one takes its place. It is left out from `capacity` on. */
static inline size_t reservoir_slot(uint64_t row, size_t capacity)
{
    return row < capacity ? row : random_below(&(random_stream){row}, row + 1);
}

/* A chunk_sink whose `user` is a row_reservoir. */
covey_status reservoir_add(void *user, const chunk *rows, covey_error *error);

#endif
