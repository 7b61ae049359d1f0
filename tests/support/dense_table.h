/* A small table with every kind of cell that dense models encode differently. */
#ifndef COVEY_TESTS_DENSE_TABLE_H
#define COVEY_TESTS_DENSE_TABLE_H

#include "ensembles/learner.h"

/* The target is a noiseless linear function of the columns, or bands of one. */
enum {
    STRONG_NUMBER,
    FEW_LEVELS,
    GAPPY_NUMBER,
    MANY_LEVELS, /* with missing cells */
    UNIX_TIME,
    IDLE_NUMBER, /* which the target ignores */
    DENSE_TABLE_WIDTH
};

typedef struct {
    problem posed;
    labelled_frame shard;
    double *cells; /* what `shard` reads; these three may be changed */
    float *targets, *weights;
    uint32_t *all_rows;
} dense_table;

/* `class_count` is 0 for regression. Lives in `memory`, and aborts without it. */
dense_table dense_table_create(arena *memory, size_t rows, size_t class_count);

#endif
