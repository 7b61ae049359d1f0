#include "src/predict/explanation.h"

#include "ensembles/model_rows.h"
#include "src/base/text.h"
#include "src/table/parse/reading.h"
#include "src/table/sample.h"

enum { BACKGROUND_ROW_LIMIT = 100 };

static covey_status choose_class(const target_encoding *target, const char *label, size_t *chosen,
                                 covey_error *error)
{
    *chosen = target->class_count > 2 ? PREDICTED_CLASS : target->class_count == 2;
    if (!label)
        return COVEY_OK;
    if (target->class_count == 0)
        return BAD_INPUT(error, "this model predicts a number, so --class can't apply. Drop it.");
    double value;
    int found = target->class_values && text_to_number(label, &value)
                    ? target_class_of_number(target, value)
                    : -1;
    suggestion nearest = {.typed = label};
    for (size_t i = 0; i < target->class_count; i++) {
        found = strcmp(target->labels[i], label) == 0 ? (int)i : found;
        suggestion_offer(&nearest, target->labels[i]);
    }
    *chosen = (size_t)found;
    return found >= 0
               ? COVEY_OK
               : BAD_INPUT(
                     error, "the model has no class \"%s\". Its classes are spelled like \"%s\".%s",
                     excerpt_of(label).text, excerpt_of(target->labels[0]).text, nearest.hint);
}

static covey_status sample_background(const covey_model *model, const covey_table *table,
                                      read_options reading, size_t fewest, arena *memory,
                                      chunk *background, covey_error *error)
{
    row_reservoir sample = {.capacity = BACKGROUND_ROW_LIMIT, .memory = memory};
    reading.kept = (text_list){0};
    TRY(model_read_rows(model, table, &reading, NULL, reservoir_add, &sample, error));
    *background = sample.rows;
    if (sample.rows.rows >= fewest)
        return COVEY_OK;
    return BAD_INPUT(
        error,
        "%s has too few rows to be the background of an explanation. Pass --background "
        "with a table of usual rows, such as the training table.",
        source_name(table));
}

covey_status explanation_request_make(const covey_model *model, const covey_table *table,
                                      const covey_table *background, const covey_options *options,
                                      arena *memory, explanation_request *request,
                                      covey_error *error)
{
    TRY(choose_class(&model->target, options->explained_class, &request->explained_class, error));
    request->samples = options->samples;
    request->background = model->reference;
    if (background) {
        read_options reading = options->reading;
        reading.are_checked = true; /* they may be meant for `table` alone */
        return sample_background(model, background, reading, 1, memory, &request->background,
                                 error);
    }
    if (model->reference.rows > 0)
        return COVEY_OK;
    if (source_is_stream(table))
        return BAD_INPUT(error,
                         "this model has no reference rows. Pass --background with a table.");
    listener_note(&options->reading.audience,
                  "this model has no reference rows, so the background is a sample of %s. "
                  "--background names another table.",
                  source_name(table));
    return sample_background(model, table, options->reading, REFERENCE_ROW_LIMIT, memory,
                             &request->background, error);
}
