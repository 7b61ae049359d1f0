/* Putting cells into bins. */
#ifndef COVEY_TABLE_BINNING_H
#define COVEY_TABLE_BINNING_H

#include "src/table/cells.h"
#include "src/table/column.h"

/* Sets the guide and the bins of bytes for the column's edges. False without memory. */
bool column_build_guide(column *described, arena *memory);

/* Sets bins[i] to the bin of stored[i * stride], for i below `count`. */
void column_bin_stored(const column *described, const void *stored, cell_type type, size_t stride,
                       size_t count, uint8_t *bins);

/* Fills bins[r * width + c] from by_column[c * stride + r]. */
void bins_transpose(const uint8_t *by_column, size_t stride, size_t rows, size_t width,
                    uint8_t *bins);

#endif
