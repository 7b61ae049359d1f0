#include "ensembles/target_survey.h"

#include "src/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { INFERRED_CLASS_LIMIT = 20 };

static void note_distinct(target_survey *survey, double cell)
{
    size_t count = survey->distinct_count;
    if (count > CLASS_LIMIT)
        return;
    size_t place = count_below(survey->distinct, count, cell);
    double *slot = survey->distinct + place;
    if (place < count && *slot == cell)
        return;
    memmove(slot + 1, slot, (count - place) * sizeof *slot);
    *slot = cell;
    survey->distinct_count++;
}

/* Running moments, unlike sums of squares, keep the spread of values with a large offset. */
static void update_moments(target_survey *survey, double cell, double weight)
{
    survey->total_weight += weight;
    double share = weight / survey->total_weight, gap = cell - survey->mean;
    survey->mean += share * gap;
    survey->variance = (1 - share) * (survey->variance + share * gap * gap);
}

void target_survey_add(target_survey *survey, const double *cells, const double *weights,
                       size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        if (isnan(cells[row])) {
            survey->rows_without_target++;
        } else if (weights[row] == 0) {
            survey->rows_without_weight++;
        } else {
            survey->rows++;
            note_distinct(survey, cells[row]);
            update_moments(survey, cells[row], weights[row]);
        }
    }
}

static bool looks_like_classes(const target_survey *survey)
{
    size_t count = survey->distinct_count;
    if (survey->target->kind == COLUMN_CATEGORY || count <= 2)
        return true;
    bool few_whole_numbers = survey->target->kind == COLUMN_NUMBER && count <= INFERRED_CLASS_LIMIT;
    for (size_t i = 0; few_whole_numbers && i < count; i++)
        few_whole_numbers = survey->distinct[i] == floor(survey->distinct[i]);
    return few_whole_numbers && survey->rows >= 2 * count;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static covey_status list_classes(const target_survey *survey, arena *memory,
                                 target_encoding *target, covey_error *error)
{
    size_t count = survey->distinct_count;
    const char **labels = ARENA_ARRAY(memory, const char *, count);
    if (!labels)
        return NO_MEMORY(error);
    if (target->kind == COLUMN_CATEGORY) {
        for (size_t i = 0; i < count; i++)
            labels[i] = survey->target->levels[(size_t)survey->distinct[i]];
        qsort(labels, count, sizeof *labels, compare_texts);
    } else {
        for (size_t i = 0; i < count; i++)
            labels[i] = arena_printf(memory, "%s", text_from_number(survey->distinct[i]).text);
        target->class_values = arena_copy(memory, survey->distinct, count, sizeof(double));
    }
    target->labels = labels;
    target->class_count = count;
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status encode_classes(const target_survey *survey, const char *source, arena *memory,
                                   target_encoding *target, covey_error *error)
{
    if (survey->distinct_count > CLASS_LIMIT)
        return BAD_INPUT(error,
                         "%s: the target \"%s\" has more than %d different values, which is the "
                         "limit on classes. %s",
                         source, target->name, CLASS_LIMIT,
                         target->kind == COLUMN_CATEGORY
                             ? "Check --target, or merge the rare classes."
                             : "To predict it as a number, pass --task regress.");
    if (fmax(-survey->distinct[0], survey->distinct[survey->distinct_count - 1]) >= 0x1p53)
        return BAD_INPUT(error,
                         "%s: the target \"%s\" has labels too long to tell apart as numbers. Pass "
                         "--categorical \"%s\" to read them as text, or --task regress.",
                         source, target->name, target->name);
    TRY(list_classes(survey, memory, target, error));
    if (target->class_count == 1)
        return BAD_INPUT(error,
                         "%s: the target \"%s\" is \"%s\" in every usable row, so there is nothing "
                         "to learn. Check --target, or add rows with another value.",
                         source, target->name, target->labels[0]);
    return COVEY_OK;
}

static covey_status encode_scale(const target_survey *survey, const char *source,
                                 target_encoding *target, covey_error *error)
{
    if (target->kind == COLUMN_CATEGORY)
        return BAD_INPUT(error,
                         "%s: the target \"%s\" holds text, such as \"%s\", and --task regress "
                         "needs numbers. Check --target, or pass --task classify.",
                         source, target->name, survey->target->levels[(size_t)survey->distinct[0]]);
    target->mean = survey->mean;
    target->deviation = survey->variance > 0 ? sqrt(survey->variance) : 1;
    return COVEY_OK;
}

static void announce(const target_survey *survey, const design_request *request,
                     const target_encoding *target)
{
    const listener *audience = &request->audience;
    bool was_a_guess = request->task == TASK_INFER && target->kind != COLUMN_CATEGORY;
    if (target->class_count == 0)
        listener_note(audience, "task: regression of \"%s\"", target->name);
    else
        listener_note(audience, "task: classification of \"%s\" into %zu classes%s", target->name,
                      target->class_count,
                      was_a_guess && target->class_count > 2
                          ? " (to predict it as a number, pass --task regress)"
                          : "");
    if (survey->rows_without_target > 0)
        listener_note(audience, "rows skipped because they have no target: %" PRIu64,
                      survey->rows_without_target);
    if (survey->rows_without_weight > 0)
        listener_note(audience, "rows skipped because their weight is 0: %" PRIu64,
                      survey->rows_without_weight);
}

covey_status target_survey_conclude(const target_survey *survey, const design_request *request,
                                    arena *memory, target_encoding *target, covey_error *error)
{
    *target = (target_encoding){
        .name = survey->target->name, .kind = survey->target->kind, .deviation = 1};
    if (survey->rows == 0)
        return BAD_INPUT(error, "%s: no row has a value of the target \"%s\"%s. Check --target%s.",
                         request->source, target->name,
                         request->weight ? " and a weight above 0" : "",
                         request->weight ? " and --weight" : "");
    if (request->task == TASK_INFER ? looks_like_classes(survey) : request->task == TASK_CLASSIFY)
        TRY(encode_classes(survey, request->source, memory, target, error));
    else
        TRY(encode_scale(survey, request->source, target, error));
    announce(survey, request, target);
    return COVEY_OK;
}
