/* Choosing which combinations of columns are worth generating, and which columns of a wide table
 * are worth seeing, from a sample of the rows that one fold learns from. */
#ifndef COVEY_ENSEMBLES_FEATURES_SCREENING_H
#define COVEY_ENSEMBLES_FEATURES_SCREENING_H

#include "ensembles/features/generator.h"

/* A wider table is cut down to at most half as many features. */
enum { WIDE_TABLE = 256 };

typedef struct {
    const problem *posed;
    const schema *stored;  /* as for source_row_of() */
    labelled_frame sample; /* in random order, and all with a weight above zero */
    const uint64_t *units; /* of each row, as for the parts of a cross_fit */
    uint64_t seed;
    task_control *control; /* a deadline ends the search early */
} screening_request;

/* The most rows that a sample should have, and the memory that they then take. */
size_t screening_rows(const problem *posed);
size_t screening_bytes(const problem *posed, size_t rows);

/* Appends to `recipes` what goes beyond features_propose(), and sets the flag of each feature that
 * is of no use. */
covey_status screening_run(const screening_request *request, buffer *recipes, bool *is_dropped,
                           covey_error *error);

#endif
