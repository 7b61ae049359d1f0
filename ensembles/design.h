/* The design of a training job: which columns play which part, and what is to be learned.
 *
 * The root makes it once, and sends it to ranks that have opened the same prepared table.
 */
#ifndef COVEY_ENSEMBLES_DESIGN_H
#define COVEY_ENSEMBLES_DESIGN_H

#include "ensembles/learner.h"
#include "ensembles/target.h"
#include "src/table/store/prepared.h"

typedef enum { TASK_INFER, TASK_CLASSIFY, TASK_REGRESS } task_choice;

typedef struct {
    const char *source; /* the table's name, for messages */
    const char *target, *weight, *group,
        *time; /* names of columns; all but the first may be NULL */
    text_list ignore, categorical, text;
    text_list monotone; /* "COL:+" or "COL:-" */
    task_choice task;
    const char *objective;          /* for objective_parse(); the design borrows it */
    const char *metric, *quantiles; /* as their options take them; may be NULL */
    uint64_t seed;
    listener audience; /* hears of the task, and of columns and rows that are left out */

    /* May be NULL. It has design_survey() run on `order` and each shard elsewhere, and merges those
     * into `result`, or leaves that empty. */
    covey_status (*delegate)(void *user, buffer *order, buffer *result, covey_error *error);
    void *user;

    /* Of a model that is updated, or NULL. The table starts with its features, in their order. */
    const schema *earlier_features;
    const char *earlier_roles;
    const target_encoding *earlier_target;
} design_request;

/* Of a table's rows, in input order. */
typedef struct {
    uint64_t first, count;
} row_stretch;

static inline bool stretch_has(row_stretch stretch, uint64_t row)
{
    return row - stretch.first < stretch.count;
}

#define NO_COLUMN SIZE_MAX

/* What a feature is, beyond what its column says. A set-up spells each as its letter. */
typedef enum {
    ROLE_PLAIN = '.',
    ROLE_TEXT = 't',
    ROLE_TEXT_ALONE = 'T',
    ROLE_RISING = '+',
    ROLE_FALLING = '-'
} feature_role;

/* Borrows from its table, which must stay open. A zeroed design is empty. */
typedef struct {
    arena memory;
    problem posed;
    const uint32_t *position; /* of each feature among the table's columns, for prepared_shard() */
    const char *roles;        /* a feature_role for each; NULL if all are plain */
    target_encoding target;
    size_t target_column, weight_column, group_column;
    double mean_weight; /* as given; learners see weights divided by it */
    uint64_t rows;      /* that have a target and a weight above zero: at least one */
    uint64_t seed;
    bool has_copies; /* see copies.h */

    /* With --time, rows are held out from this bin of the column on. Otherwise it is 0. */
    size_t time_column, newest_bin;

    /* For an update. */
    row_stretch new_rows;  /* in a table that has earlier ones too */
    size_t absent_classes; /* earlier ones, that no row has; only the root knows */
} training_design;

/* Sets `posed` from the target, and from the first `count` positions among the table's columns. */
covey_status design_pose(training_design *design, const schema *columns, size_t count,
                         covey_error *error);

/* Equal designs give equal bytes, so they can also identify a job. Check `out` afterwards. */
void design_write(const training_design *design, buffer *out);

/* Takes from `in` what design_write() put, and borrows none of it. Afterwards call
 * design_release(), on failure too. */
covey_status design_read(training_design *design, const prepared_table *table, cursor *in,
                         covey_error *error);

/* For table_prepare_like(): sets the flags, one for each of the table's `columns`, of those that a
 * validation table must have, and describes the features there as the design does. */
void design_mark_needed(const training_design *design, column *columns, bool *needed);

bool design_has_directions(const training_design *design);

void design_release(training_design *design);

#endif
