/* Shapley values of a whole model, in its own features. docs/explaining.md has the method.
 *
 * The worth of a set of features is the mean prediction over the background rows, with those
 * features replaced by the explained row's. Members that can attribute do so if the model is a
 * plain sum of them. Otherwise only predictions are used, so every kind of member, links, stacking
 * and calibration are covered alike. */
#ifndef COVEY_ENSEMBLES_EXPLAIN_SHAPLEY_H
#define COVEY_ENSEMBLES_EXPLAIN_SHAPLEY_H

#include "ensembles/explain/hybrids.h"

/* The numbers of an explanation. The base and the values add up to the prediction: the value of a
 * regression, whose class is 0, or the probability of the class. */
enum { EXPLAINED_CLASS, EXPLAINED_BASE, EXPLAINED_VALUES };

static inline size_t explanation_width(const covey_model *model)
{
    return EXPLAINED_VALUES + inference_feature_count(model);
}

/* In place of a class: the one that is predicted for each row. */
#define PREDICTED_CLASS SIZE_MAX

typedef struct {
    chunk background;       /* at least one row, as model_read_rows() gives them; borrowed */
    size_t explained_class; /* 0 in a regression */
    size_t samples;         /* as the option; 0 if not given */
} explanation_request;

typedef struct {
    const fitted_fold *fold;
    const void *prepared;
    double scale;
} attributing_fold;

/* Read-only, and safe from several threads. */
typedef struct {
    hybrid_plan plan;
    explanation_request asked;
    const double *background_predictions;
    const attributing_fold *folds; /* all that have weight, or else none */
    size_t fold_count;
} explainer;

/* Borrows the model, and lives in `memory`. */
covey_status explainer_make(const covey_model *model, const explanation_request *asked,
                            arena *memory, explainer *made, covey_error *error);

/* Fills explanation_width() numbers for each row, as a pure function of that row. */
covey_status explain_rows(const explainer *self, const chunk *rows, task_control *control,
                          double *explanations, covey_error *error);

#endif
