/* Scoring a model on a table that has its target. */
#include "ensembles/inference.h"
#include "ensembles/model_rows.h"
#include "src/base/json.h"
#include "src/job/options.h"
#include "src/job/path_guard.h"
#include "src/predict/page/model_page.h"

#include <inttypes.h>

typedef struct {
    const covey_model *model;
    const char *source;
    metric_tally tally;
    double *predictions; /* for one chunk */
    uint64_t rows_without_target, rows_of_unseen_classes;

    /* Sums over the rows, for each of the model's outputs. */
    double losses[1 + QUANTILE_LIMIT], covered[1 + QUANTILE_LIMIT];

    output_file page; /* unclaimed if none is wanted */
    input_set inputs;
    row_reservoir rows, outcomes; /* for that */
} evaluation;

static void score_values(evaluation *job, double cell, const double *predicted)
{
    const target_encoding *target = &job->model->target;
    metrics_add(&job->tally, cell, predicted, 1);
    for (size_t k = 0; k <= target->quantile_count; k++) {
        objective goal = target_goal_of(target, k);
        double scaled = (predicted[k] - target->mean) / target->deviation;
        job->losses[k] +=
            goal.kind->blend_loss(goal, &scaled, (cell - target->mean) / target->deviation, 1);
        job->covered[k] += cell <= predicted[k];
    }
}

static json_t *loss_of_output(const evaluation *job, size_t output)
{
    const target_encoding *target = &job->model->target;
    objective goal = target_goal_of(target, output);
    return json_finite(
        goal.kind->score(goal, job->losses[output] / (double)job->tally.rows, target->deviation));
}

/* What only this model has, beside the metrics. NULL without memory. */
static json_t *describe_own_scores(const evaluation *job)
{
    const target_encoding *target = &job->model->target;
    if (target->class_count > 0)
        return json_pack("{so}", "classes", target_list_classes(target));
    json_t *quantiles = target->quantile_count > 0 ? json_array() : NULL;
    for (size_t k = 1; k <= target->quantile_count; k++)
        json_push(&quantiles, json_pack("{sf so sf}", "quantile", target->quantiles[k - 1],
                                        "pinball", loss_of_output(job, k), "covered",
                                        job->covered[k] / (double)job->tally.rows));
    return json_pack("{so so*}", target->goal.kind->metric, loss_of_output(job, 0), "quantiles",
                     quantiles);
}

static json_t *describe_scores(const evaluation *job)
{
    json_t *scores = metrics_report(&job->tally, job->model->factors);
    if (json_object_update_missing_new(scores, describe_own_scores(job)) == 0)
        return scores;
    json_decref(scores);
    return NULL;
}

static void score_row(evaluation *job, double cell, const double *predicted)
{
    const target_encoding *target = &job->model->target;
    if (isnan(cell)) {
        job->rows_without_target++;
    } else if (target->class_count == 0) {
        score_values(job, cell, predicted);
    } else {
        int truth =
            target->kind == COLUMN_CATEGORY ? (int)cell : target_class_of_number(target, cell);
        job->rows_of_unseen_classes += truth < 0;
        metrics_add(&job->tally, truth, predicted, 1);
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
        const double *predicted = job->predictions + row * inference_width(job->model);
        score_row(job, cell, predicted);
        if (job->page.target && job->model->target.class_count == 0 && !isnan(cell))
            TRY(reservoir_add(
                &job->outcomes,
                &(chunk){.rows = 1, .width = 2, .cells = (double[]){cell, *predicted}}, error));
    }
    return job->page.target ? reservoir_add(&job->rows, rows, error) : COVEY_OK;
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
    job->predictions = ARENA_ARRAY(scratch, double, inference_width(model) * CHUNK_ROW_LIMIT);
    if (scratch->failed)
        return NO_MEMORY(error);
    column target = target_as_column(&model->target);
    read_options labelled = *reading;
    labelled.target = target.name;
    TRY(model_watch_rows(model, table, &labelled, &target, score_chunk, job, error));
    return account_for_rows(job, &reading->audience, error);
}

static covey_status claim_page(evaluation *job, const covey_table *table, const char *path,
                               covey_error *error)
{
    if (strcmp(path, "-") == 0)
        return BAD_INPUT(error, "the page needs a path: only predictions go to standard output");
    job->inputs.readers = job->model->readers;
    job->page.allowed = &job->inputs.readers;
    TRY(source_find_files(table, &job->inputs, error));
    return path_claim(&job->page, FILE_MODEL_PAGE, path, &job->inputs, error);
}

static covey_status evaluate(evaluation *job, const covey_table *table,
                             const covey_options *options, const char *page, arena *scratch,
                             json_t **scores, covey_error *error)
{
    if (page)
        TRY(claim_page(job, table, page, error));
    TRY(score_table(job, table, &options->reading, scratch, error));
    *scores = describe_scores(job);
    if (!page)
        return COVEY_OK;
    model_evidence evidence = {job->model,  job->source,    *scores,
                               &job->tally, job->rows.rows, job->outcomes.rows};
    TRY(model_page_write(&evidence, &job->page.partial, error));
    return output_commit(&job->page, error);
}

covey_status covey_model_write_page(const covey_model *model, const covey_table *table,
                                    const covey_options *options, const char *page, char **scores,
                                    covey_error *error)
{
    if (!model || !table || !scores)
        return BAD_INPUT(error, "evaluating needs a model, a table and a place for text");
    *scores = NULL;
    arena scratch = {0};
    evaluation job = {.model = model,
                      .source = source_name(table),
                      .tally.class_count = model->target.class_count,
                      .rows = {.capacity = EFFECT_ROWS, .memory = &scratch},
                      .outcomes = {.capacity = SHOWN_OUTCOMES, .memory = &scratch}};
    json_t *described = NULL;
    covey_status status =
        evaluate(&job, table, options_or_defaults(options), page, &scratch, &described, error);
    if (status == COVEY_OK)
        status = json_hand_over(json_incref(described), scores, error);
    json_decref(described);
    output_release(&job.page);
    inputs_release(&job.inputs);
    metrics_release(&job.tally);
    arena_release(&scratch);
    return status;
}

covey_status covey_model_evaluate(const covey_model *model, const covey_table *table,
                                  const covey_options *options, char **scores, covey_error *error)
{
    return covey_model_write_page(model, table, options, NULL, scores, error);
}
