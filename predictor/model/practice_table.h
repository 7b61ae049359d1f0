/* Generated tables of varied shape and difficulty, on which calibration times its fits. */
#ifndef COVEY_PREDICTOR_MODEL_PRACTICE_TABLE_H
#define COVEY_PREDICTOR_MODEL_PRACTICE_TABLE_H

#include "src/base/arena.h"

#include <covey/table.h>

#define PRACTICE_TARGET "target"

/* A table of at most `cell_limit` cells or so, which borrows from `memory`. Free `*table` on
 * failure too. */
covey_status practice_table_make(uint64_t seed, double cell_limit, arena *memory,
                                 covey_table **table, covey_error *error);

#endif
