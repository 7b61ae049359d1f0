/* What one fit sees of a feature_set, and the fitted fold that remembers it. */
#ifndef COVEY_ENSEMBLES_FEATURES_VIEW_H
#define COVEY_ENSEMBLES_FEATURES_VIEW_H

#include "ensembles/features/feature_set.h"

typedef struct {
    problem posed;
    const uint32_t *position; /* of each feature in the set, ascending; NULL for just its own */
} feature_view;

/* Borrows `position`. False without memory. */
bool view_of_columns(const feature_set *set, objective goal, const uint32_t *position, size_t count,
                     arena *memory, feature_view *view);

/* Adds what a fit owes to each feature of the view to the own features that it comes from. */
void view_credit(const feature_view *view, const feature_set *set, const double *owed,
                 double *importance);

/* The bytes of a fold are these, which are none for a view without positions, and then its fit's.
 */
void view_put(const feature_view *view, buffer *out);

/* Takes them from `fitted`, unchecked. NULL if there are none. */
const uint32_t *view_take(cursor *fitted, size_t *count);

/* The classes of a member that has fewer than its model, which an update gave more. */
typedef struct {
    const uint32_t *places; /* among the model's; ascending */
    size_t count;           /* 0 if it has them all */
} class_subset;

typedef struct {
    const learner_kind *kind;
    feature_view view;
    const void *model; /* what the kind's load() made */
    class_subset classes;
    size_t width; /* of the model's outputs */
} fitted_fold;

/* As learner_kind.load(). A fold without positions sees `posed`. */
covey_status fold_load(const learner_kind *kind, const problem *posed, class_subset classes,
                       const feature_set *set, cursor fitted, arena *memory,
                       const fitted_fold **fold);

/* `rows` stores a cell for each column of the set, and has the own ones as its features. */
frame fold_frame(const fitted_fold *fold, const frame *rows);
covey_status fold_predict(const fitted_fold *fold, const frame *rows, float *outputs,
                          covey_error *error);

#endif
