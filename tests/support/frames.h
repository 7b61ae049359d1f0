/* Frames for the tests of learners. */
#ifndef COVEY_TESTS_FRAMES_H
#define COVEY_TESTS_FRAMES_H

#include "src/table/frame.h"

/* A fully binned training frame of a copy of `values`, row after row, and its schema; both live in
 * `memory`. Column c is named "xC". It is a category where level_counts[c] is above 0, and a number
 * otherwise or when `level_counts` is NULL. Aborts without memory. */
frame test_frame(arena *memory, const double *values, size_t rows, size_t width,
                 const size_t *level_counts, schema *features);

#endif
