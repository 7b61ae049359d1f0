/* A seeded table for the tests of tree learners, and fits on it. Failures fail the cmocka test. */
#ifndef COVEY_TESTS_TREE_TRIAL_H
#define COVEY_TESTS_TREE_TRIAL_H

#include "ensembles/trees/tree_model.h"

/* Column 0 is a number with missing cells, 1 a category of TRIAL_LEVELS with missing cells, and
 * the rest are numbers. The targets depend on the first three, with noise. Weights are uneven. */
enum { TRIAL_LEVELS = 6 };

typedef struct {
    arena memory;
    problem posed;
    double *values;
    float *targets, *weights;
    uint32_t *chosen;
    fit_request request; /* all rows on one thread, until the test changes it */
} tree_trial;

typedef struct {
    cursor bytes;
    const tree_model *model;
    const double *importance;
    uint32_t rounds;
    const float *outputs; /* for the trial's rows */
} trial_fit;

/* `class_count` is 0 for regression. Release trial->memory afterwards. */
void tree_trial_make(tree_trial *trial, size_t rows, size_t width, size_t class_count,
                     uint64_t seed);

/* Fits a member such as "gbt:trees=3". What it returns lives as long as the trial. */
trial_fit tree_trial_fit(tree_trial *trial, const char *member);

/* Replays the splits for one row, as the format defines them. */
size_t leaf_of_row(const tree *walked, const frame *rows, size_t row);

#endif
