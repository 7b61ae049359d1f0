/* Scoring a model on a table that has its target. */
#include "ensembles/inference.h"
#include "ensembles/metrics.h"
#include "src/base/json.h"
#include "src/job/options.h"

#include <inttypes.h>

typedef struct {
    const covey_model *model;
    const char *source;
    metric_tally tally;
    double *predictions; /* for one chunk */
    uint64_t rows_without_target, rows_of_unseen_classes;
} evaluation;

static void score_row(evaluation *job, double cell, const double *predicted)
{
    const target_encoding *target = &job->model->target;
    if (isnan(cell)) {
        job->rows_without_target++;
    } else if (target->class_count == 0) {
        metrics_add_value(&job->tally, cell, predicted[0]);
    } else {
        int truth =
            target->kind == COLUMN_CATEGORY ? (int)cell : target_class_of_number(target, cell);
        job->rows_of_unseen_classes += truth < 0;
        metrics_add_class(&job->tally, truth, inference_best_class(job->model, predicted),
                          predicted);
    }
}

/* The target is the last cell of each row. */
static covey_status score_chunk(void *user, const chunk *rows, covey_error *error)
{
    evaluation *job = user;
    TRY(inference_predict(job->model, rows, NULL, job->predictions, error));
    for (size_t row = 0; row < rows->rows; row++) {
        double cell = rows->cells[(row + 1) * rows->width - 1];
        TRY(target_check_cell(job->model->target.name, cell, job->source, rows->first_row + row,
                              error));
        score_row(job, cell, job->predictions + row * inference_width(job->model));
    }
    return COVEY_OK;
}

static covey_status account_for_rows(const evaluation *job, const listener *audience,
                                     covey_error *error)
{
    const target_encoding *target = &job->model->target;
    if (job->tally.rows == 0)
        return BAD_INPUT(error, "%s has no row with a value of the target \"%s\" to score against",
                         job->source, target->name);
    if (job->rows_of_unseen_classes == job->tally.rows)
        return BAD_INPUT(error,
                         "%s: no value of the target \"%s\" is a class of the model. Spell them as "
                         "in training, such as \"%s\" and \"%s\".",
                         job->source, target->name, target->labels[0], target->labels[1]);
    if (job->rows_without_target > 0)
        listener_note(audience, "rows skipped because they have no target: %" PRIu64,
                      job->rows_without_target);
    if (job->rows_of_unseen_classes > 0)
        listener_warn(audience,
                      "rows counted as mistakes because the model never saw their class: %" PRIu64,
                      job->rows_of_unseen_classes);
    return COVEY_OK;
}

static covey_status score_table(evaluation *job, const covey_table *table,
                                const read_options *reading, arena *scratch, covey_error *error)
{
    const covey_model *model = job->model;
    const column **wanted = inference_columns(model, 1, scratch);
    job->predictions = ARENA_ARRAY(scratch, double, inference_width(model) * CHUNK_ROW_LIMIT);
    if (scratch->failed)
        return NO_MEMORY(error);
    size_t features = inference_feature_count(model);
    column target = target_as_column(&model->target);
    wanted[features] = &target;
    read_options labelled = *reading;
    labelled.target = target.name;
    TRY(source_read_as(table, &labelled, wanted, features + 1, score_chunk, job, error));
    return account_for_rows(job, &reading->audience, error);
}

covey_status covey_model_evaluate(const covey_model *model, const covey_table *table,
                                  const covey_options *options, char **scores, covey_error *error)
{
    if (!model || !table || !scores)
        return BAD_INPUT(error, "covey_model_evaluate needs a model, a table and a place for text");
    *scores = NULL;
    evaluation job = {.model = model,
                      .source = source_name(table),
                      .tally.class_count = model->target.class_count};
    arena scratch = {0};
    covey_status status = score_table(&job, table, options_reading(options), &scratch, error);
    if (status == COVEY_OK)
        status = json_hand_over(metrics_report(&job.tally), scores, error);
    metrics_release(&job.tally);
    arena_release(&scratch);
    return status;
}
