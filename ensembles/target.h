/* The column to predict: its task, its classes or its scale, and its cells as learners see them. */
#ifndef COVEY_ENSEMBLES_TARGET_H
#define COVEY_ENSEMBLES_TARGET_H

#include "ensembles/metrics.h"
#include "ensembles/objectives/objective.h"
#include "src/table/schema.h"

/* The largest size of a target or a weight: the squares of their differences stay finite. */
#define LARGEST_LABEL 1e150

enum { QUANTILE_LIMIT = 19 };

/* Borrows everything from the arena that made it. */
typedef struct {
    const char *name;
    column_kind kind;
    column source; /* only how its text was read */

    size_t class_count;         /* 0 for regression */
    const char *const *labels;  /* text in byte order, or numbers in ascending order */
    const double *class_values; /* the labels as numbers; NULL where the column holds text */

    double mean, deviation; /* learners see (value - mean) / deviation; 0 and 1 for classes */

    const char *objective_text; /* as objective_parse() reads it; NULL for the usual one */
    objective goal;

    /* No fit depends on these. */
    const metric_kind *metric; /* that weighs the members; NULL for the objective's own */
    bool is_never_negative;    /* so that no prediction is */
    size_t quantile_count;
    double quantiles[QUANTILE_LIMIT]; /* ascending, between 0 and 1 */
} target_encoding;

/* How many of the ascending `values` are less than `value`. */
size_t count_below(const double *values, size_t count, double value);

/* The order of labels that are text, for qsort(). */
int target_compare_labels(const void *left, const void *right);

/* The class that a label or a number stands for, or -1 if there is none. */
int target_class_of_text(const target_encoding *target, const char *text);
int target_class_of_number(const target_encoding *target, double value);

/* Refuses a cell beyond LARGEST_LABEL in the target column `name`. `row` counts from 0. */
covey_status target_check_cell(const char *name, double cell, const char *source, uint64_t row,
                               covey_error *error);

/* How to read the target from another table. A cell of text becomes the index of its class. */
column target_as_column(const target_encoding *target);

/* "binary", "multiclass" or "regression". */
const char *target_task_name(const target_encoding *target);

/* A model has an output for its prediction, 0, and then one for each quantile. This is that of the
 * quantile `share`, or 0 if it has none. */
size_t target_output_of(const target_encoding *target, double share);
objective target_goal_of(const target_encoding *target, size_t output);

/* The name of what scores the prediction. */
const char *target_metric_name(const target_encoding *target);

/* The loss of a combination for that output, as users see it. */
double target_score(const target_encoding *target, size_t output, double loss);

/* Both give NULL without memory. */
json_t *target_list_classes(const target_encoding *target);
json_t *target_to_json(const target_encoding *target);

/* Checks everything and borrows nothing. False if something is wrong or `memory` has failed. */
bool target_from_json(const json_t *described, arena *memory, target_encoding *target);

#endif
