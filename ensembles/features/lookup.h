/* What the kinds share whose features are looked up by the codes of a row's cells. */
#ifndef COVEY_ENSEMBLES_FEATURES_LOOKUP_H
#define COVEY_ENSEMBLES_FEATURES_LOOKUP_H

#include "ensembles/features/generator.h"

/* A key has this many bits for each source. Whole numbers that differ by MISSING_CELL share a code.
 */
enum { CODE_BITS = 21, MISSING_CELL = (1 << CODE_BITS) - 1 };

/* A code counts the `unit`s in a cell, and begins again after `period` of them. */
typedef struct {
    double unit;
    int64_t period;
} code_scale;

code_scale code_scale_of(cell_coding coding);

uint32_t lookup_code(cell_coding coding, double cell);

/* Of the first `count` sources. */
uint64_t lookup_key(const feature_recipe *recipe, size_t count, const source_row *row);

/* The row of `table` for that key, as float [rows, table->width]. */
onnx_value lookup_onnx_row(onnx_graph *graph, const feature_recipe *recipe, size_t count,
                           const key_table *table, const onnx_value *cells);

/* The operations of a kind whose features are the row for the key of all its sources. */
bool lookup_apply(const feature_recipe *recipe, const key_table *table, const source_row *row,
                  float *features);
onnx_value lookup_onnx(onnx_graph *graph, const feature_recipe *recipe, const key_table *table,
                       const onnx_value *cells);

#endif
