/* Cutting C into the runs of entries that one rank stores. They end between pages of the file,
 * since on NFS two writers of one page could undo each other, and so take in parts of several
 * panels. */
#ifndef COVEY_PRODUCT_SEGMENTS_H
#define COVEY_PRODUCT_SEGMENTS_H

#include "coding/product/tiling.h"
#include "src/base/buffer.h"

/* Entries of C, counted row after row. */
typedef struct {
    size_t first, end;
} entry_range;

typedef struct {
    entry_range entries;
    size_t first_panel, end_panel; /* the bands that it reaches into */
} segment;

/* A segment may start at entry 0, and at each entry e for which `lead` + e is a multiple of `size`.
 */
typedef struct {
    size_t lead, size;
} page_grid;

/* Appends the segments, in order, to `segments`. A band of several panels gets one for each of the
 * `ranks`, unless those would be small. */
void segments_cut(const tiling *cut, page_grid pages, size_t ranks, buffer *segments);

/* The rows of `panel` that have entries in `range`, where C has `columns`. There may be none. */
matrix_block range_within(entry_range range, size_t columns, matrix_block panel);

#endif
