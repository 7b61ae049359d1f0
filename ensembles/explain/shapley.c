#include "ensembles/explain/shapley.h"

#include "ensembles/explain/games.h"

/* By default, a model with few features is sampled until the error is as wanted. Any other gets as
 * many hybrids as take the time of LightGBM's TreeSHAP, for the same trees. */
enum { FEW_FEATURES = 10, USUAL_SAMPLES = 2000 };

/* As shares of the predictions' deviation: the standard error that ends sampling, and what the
 * rounding of predictions may leave unexplained. */
static const double WANTED_ERROR = 0.002, ROUNDING = 1e-4;

static covey_status prepare_folds(explainer *made, arena *memory, covey_error *error)
{
    const covey_model *model = made->plan.model;
    size_t count = 0;
    for (const model_member *member = model->members; member < model->members + model->member_count;
         member++) {
        if (member->output == 0 && (member->level > 0 || !member->kind->attribute))
            return COVEY_OK;
        count += member->fold_count;
    }
    attributing_fold *folds = ARENA_ARRAY(memory, attributing_fold, count);
    count = 0;
    for (const model_member *member = model->members;
         folds && member < model->members + model->member_count; member++)
        for (size_t i = 0; member->output == 0 && i < member->fold_count; i++) {
            folds[count] = (attributing_fold){
                member->loaded[i],
                member->kind->prepare_attribution(member->loaded[i]->model, memory),
                model->target.deviation * member->weight / (double)member->fold_count};
            if (!folds[count++].prepared)
                return memory->failed ? NO_MEMORY(error) : COVEY_OK;
        }
    made->folds = folds;
    made->fold_count = count;
    return folds ? COVEY_OK : NO_MEMORY(error);
}

covey_status explainer_make(const covey_model *model, const explanation_request *asked,
                            arena *memory, explainer *made, covey_error *error)
{
    double *predictions =
        ARENA_ARRAY(memory, double, asked->background.rows *inference_width(model));
    *made = (explainer){.asked = *asked, .background_predictions = predictions};
    if (!predictions)
        return NO_MEMORY(error);
    if (asked->samples == 0)
        made->asked.samples =
            inference_feature_count(model) <= FEW_FEATURES ? SIZE_MAX : USUAL_SAMPLES;
    TRY(hybrid_plan_make(model, &asked->background, memory, &made->plan, error));
    TRY(prepare_folds(made, memory, error));
    return inference_predict(model, &asked->background, NULL, predictions, error);
}

typedef struct {
    const explainer *shared;
    hybrid_maker hybrids;
    double *predictions, *empty_worths;
    uint8_t *marks;
} row_work;

/* False unless the values account for `gap`, as where a prediction was raised to zero. */
static bool attribute(const row_work *work, double gap, double deviation, double *values)
{
    const explainer *self = work->shared;
    size_t features = inference_feature_count(self->plan.model);
    frame variants = work->hybrids.variants;
    variants.feature_count = features;
    memset(values, 0, features * sizeof *values);
    for (const attributing_fold *each = self->folds; each < self->folds + self->fold_count; each++)
        each->fold->kind->attribute(each->prepared,
                                    &(attribution){fold_frame(each->fold, &variants),
                                                   self->plan.variant_count, self->plan.sources,
                                                   each->scale / (double)self->plan.background.rows,
                                                   values, work->marks});
    double size = 0;
    for (size_t f = 0; f < features; f++) {
        gap -= values[f];
        size += fabs(values[f]);
    }
    for (size_t f = 0; size > 0 && f < features; f++)
        values[f] += gap * (fabs(values[f]) / size);
    return fabs(gap) <= ROUNDING * deviation;
}

static covey_status explain_row(row_work *work, const chunk *row, double *explanation,
                                covey_error *error)
{
    const explainer *self = work->shared;
    const covey_model *model = self->plan.model;
    TRY(inference_predict(model, row, work->hybrids.control, work->predictions, error));
    TRY(hybrids_take_row(&work->hybrids, row->cells, error));
    size_t output = self->asked.explained_class, count = self->plan.background.rows;
    if (output == PREDICTED_CLASS)
        output = inference_best_class(model, work->predictions);
    work->hybrids.output = output;

    double base = 0, full_worth = work->predictions[output];
    for (size_t i = 0; i < count; i++) {
        work->empty_worths[i] = self->background_predictions[i * inference_width(model) + output];
        base += work->empty_worths[i] / (double)count;
    }
    double deviation = fabs(full_worth - base); /* no background row may be of a rare class */
    for (size_t i = 0; i < count; i++)
        deviation = hypot(deviation, work->empty_worths[i] - base);
    deviation /= sqrt((double)count + 1);

    explanation[EXPLAINED_CLASS] = (double)output;
    explanation[EXPLAINED_BASE] = base;
    double *values = explanation + EXPLAINED_VALUES;
    if (self->fold_count > 0 && attribute(work, full_worth - base, deviation, values))
        return COVEY_OK;
    game_terms terms = {work->empty_worths, full_worth, WANTED_ERROR * deviation,
                        self->asked.samples};
    return games_play(&work->hybrids, &terms, values, error);
}

covey_status explain_rows(const explainer *self, const chunk *rows, task_control *control,
                          double *explanations, covey_error *error)
{
    const covey_model *model = self->plan.model;
    arena memory = {0};
    row_work work = {.shared = self,
                     .predictions = ARENA_ARRAY(&memory, double, inference_width(model)),
                     .empty_worths = ARENA_ARRAY(&memory, double, self->plan.background.rows),
                     .marks = ARENA_ARRAY(&memory, uint8_t, inference_feature_count(model))};
    covey_status status = memory.failed ? NO_MEMORY(error)
                                        : hybrids_start(&work.hybrids, &self->plan, control, error);
    for (size_t i = 0; status == COVEY_OK && i < rows->rows; i++) {
        chunk row = chunk_slice(rows, i, 1, 0);
        status = explain_row(&work, &row, explanations + i * explanation_width(model), error);
    }
    hybrids_release(&work.hybrids);
    arena_release(&memory);
    return status;
}
