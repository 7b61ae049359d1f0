/* Cells in their stored types. */
#ifndef COVEY_TABLE_CELLS_H
#define COVEY_TABLE_CELLS_H

#include "src/base/files.h"

/* Cells are stored in the narrowest of these that holds all of a table's cells exactly. */
typedef enum { CELL_U8, CELL_F32, CELL_F64 } cell_type;

static inline size_t cell_size(cell_type type)
{
    return type == CELL_U8 ? 1 : type == CELL_F32 ? sizeof(float) : sizeof(double);
}

static inline cell_type cell_wider(cell_type one, cell_type other)
{
    return one > other ? one : other;
}

static inline double cell_at(const void *stored, cell_type type, size_t index)
{
    if (type == CELL_U8)
        return ((const uint8_t *)stored)[index];
    return type == CELL_F32 ? ((const float *)stored)[index] : ((const double *)stored)[index];
}

/* The narrowest type that holds all the cells exactly. */
cell_type cells_narrowest(const double *cells, size_t count);

bool cells_are_bytes(const double *cells, size_t count);

/* `type` must hold all the cells exactly. */
void cells_narrow(const double *cells, size_t count, cell_type type, void *stored);
void cells_widen(const void *stored, cell_type type, size_t count, double *cells);

/* Reads and widens the `count` cells at `offset`. Safe from several threads. */
covey_status cells_read(const file *source, uint64_t offset, cell_type type, size_t count,
                        double *cells, covey_error *error);

#endif
