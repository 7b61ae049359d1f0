#include "ensembles/design_make.h"

#include "ensembles/copies.h"
#include "ensembles/design_columns.h"
#include "ensembles/folds.h"
#include "ensembles/target_order.h"
#include "src/base/order.h"
#include "src/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A word such as NA may be a class if it has a twentieth of the rows, or half those of a class. */
enum { FEWEST_OF_A_CLASS = 5, CLASS_SHARE = 20 };

/* Amounts pile up at zero if one in so many is there. */
enum { PILE_SHARE = 100 };

/* What one pass over the targets and weights finds, in bounded memory. */
typedef struct {
    const column *target;
    uint64_t rows, rows_without_target, rows_without_weight, zeros, fractions;
    double total_weight, mean, variance, lowest;
    double distinct[CLASS_LIMIT + 1]; /* ascending; no more are noted once this is full */
    size_t distinct_count;
    bool has_copies;
} target_survey;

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

static void survey_rows(target_survey *survey, const double *cells, const double *weights,
                        size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        if (isnan(cells[row])) {
            survey->rows_without_target++;
        } else if (weights[row] == 0) {
            survey->rows_without_weight++;
        } else {
            survey->lowest = survey->rows++ == 0 ? cells[row] : fmin(survey->lowest, cells[row]);
            survey->zeros += cells[row] == 0;
            survey->fractions += cells[row] != floor(cells[row]);
            note_distinct(survey, cells[row]);
            update_moments(survey, cells[row], weights[row]);
        }
    }
}

static bool may_be_labels(const target_survey *survey)
{
    size_t count = survey->distinct_count;
    for (size_t i = 0; i < count; i++)
        if (survey->distinct[i] != floor(survey->distinct[i]))
            return false;
    return survey->target->kind == COLUMN_NUMBER && !*survey->target->unit.text &&
           count <= CLASS_LIMIT && survey->rows >= 2 * count;
}

static covey_status infer_task(const target_survey *survey, const char *source,
                               const prepared_table *table, const training_design *design,
                               task_choice *task, covey_error *error)
{
    size_t count = survey->distinct_count;
    *task = survey->target->kind == COLUMN_CATEGORY || count <= 2 ? TASK_CLASSIFY : TASK_REGRESS;
    if (*task == TASK_REGRESS && may_be_labels(survey))
        TRY(target_order_judge(design, table, survey->distinct, count, task, error));
    if (*task != TASK_INFER)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: the target \"%s\" has %zu whole numbers from %s to %s, and the table "
                     "doesn't show whether their order matters. Pass --task regress if they are "
                     "amounts or ratings, or --task classify if they name classes.",
                     source, survey->target->name, count,
                     text_from_number(survey->distinct[0]).text,
                     text_from_number(survey->distinct[count - 1]).text);
}

/* As NA is among EU and AS. */
static bool is_spelled_like_classes(const char *word, const target_encoding *target)
{
    static const char capitals[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (size_t i = 0; i < target->class_count; i++)
        if (strlen(target->labels[i]) != strlen(word) ||
            target->labels[i][strspn(target->labels[i], capitals)])
            return false;
    return !word[strspn(word, capitals)];
}

static covey_status check_no_class_is_lost(const target_survey *survey, const char *source,
                                           const target_encoding *target, covey_error *error)
{
    const char *word = survey->target->missing_word;
    uint64_t rows = survey->target->missing_word_count;
    if (!word || rows < FEWEST_OF_A_CLASS ||
        (rows * size_max(CLASS_SHARE, 2 * target->class_count) < survey->rows &&
         !is_spelled_like_classes(word, target)))
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: the target \"%s\" is \"%s\" in %" PRIu64
                     " rows, which may be a class or mean that they have none. Pass --na '%s' to "
                     "skip those rows, or read the original file with --na '' to keep the class.",
                     source, target->name, word, rows, word);
}

static bool is_one_letter(const char *text)
{
    do
        text++;
    while (((unsigned char)*text & 0xc0) == 0x80);
    return !*text;
}

/* Single letters, as in handwriting, are meant to differ. */
static covey_status check_no_class_is_split(const design_request *request,
                                            const target_encoding *target, covey_error *error)
{
    for (size_t i = 0; i < request->categorical.count; i++)
        if (text_same_folded(request->categorical.items[i], target->name))
            return COVEY_OK;
    for (size_t i = 0; i < target->class_count; i++)
        for (size_t j = 0; j < i && !is_one_letter(target->labels[i]); j++)
            if (text_same_folded(target->labels[i], target->labels[j]))
                return BAD_INPUT(
                    error,
                    "%s: the target \"%s\" has both \"%.100s\" and \"%.100s\". Spell them alike, "
                    "or pass --categorical with its name if they are different classes.",
                    request->source, target->name, target->labels[j], target->labels[i]);
    return COVEY_OK;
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
        qsort(labels, count, sizeof *labels, target_compare_labels);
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
    TRY(check_no_class_is_lost(survey, source, target, error));
    if (target->class_count == 1)
        return BAD_INPUT(error,
                         "%s: the target \"%s\" is \"%s\" in every usable row, so there is nothing "
                         "to learn. Check --target, or add rows with another class or value.",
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
    target->is_never_negative =
        survey->lowest >= 0 && target->kind == COLUMN_NUMBER &&
        (survey->fractions == 0 || PILE_SHARE * survey->zeros >= survey->rows);
    target->deviation = survey->variance > 0 ? sqrt(survey->variance) : 1;
    return COVEY_OK;
}

static covey_status choose_objective(const target_survey *survey, const design_request *request,
                                     target_encoding *target, covey_error *error)
{
    target->objective_text = request->objective;
    if (!objective_parse(request->objective, target->class_count, &target->goal))
        return BAD_INPUT(error, "%s: there is no loss \"%s\" for %s \"%s\". %s", request->source,
                         request->objective,
                         target->class_count ? "the classes of" : "the numbers of", target->name,
                         target->class_count
                             ? "Drop --loss, or pass --task regress."
                             : "Only tweedie takes a number: its power, from 1.01 to 1.99.");
    if (!target->goal.kind->scale)
        return COVEY_OK;
    target->is_never_negative = true;
    if (target->goal.kind->scale(survey->lowest, &target->mean, &target->deviation))
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: --loss %s needs a target that is never below 0 and sometimes above, and "
                     "the lowest \"%s\" is %s",
                     request->source, request->objective, target->name,
                     text_from_number(survey->lowest).text);
}

static covey_status choose_metric(const design_request *request, target_encoding *target,
                                  covey_error *error)
{
    if (!request->metric || strcmp(request->metric, target->goal.kind->metric) == 0)
        return COVEY_OK;
    target->metric = metric_named(request->metric);
    if (target->metric && target->metric->of_classes == (target->class_count > 0))
        return COVEY_OK;
    return BAD_INPUT(error, "%s: --metric %s is not for %s \"%s\". Choose another, or pass --task.",
                     request->source, request->metric,
                     target->class_count ? "the classes of" : "the numbers of", target->name);
}

static covey_status choose_quantiles(const design_request *request, arena *memory,
                                     target_encoding *target, covey_error *error)
{
    if (request->quantiles && target->class_count > 0)
        return BAD_INPUT(error,
                         "%s: the classes of \"%s\" have no quantiles. Drop --quantiles, or pass "
                         "--task regress.",
                         request->source, target->name);
    char *rest = request->quantiles ? arena_printf(memory, "%s", request->quantiles) : NULL;
    while (rest) {
        double share;
        const char *text = strsep(&rest, ",");
        if (!text_to_number(text + strspn(text, " "), &share) ||
            !(share >= LEAST_QUANTILE && share <= 1 - LEAST_QUANTILE) ||
            target->quantile_count == QUANTILE_LIMIT)
            return BAD_INPUT(error,
                             "--quantiles takes up to %d numbers from 0.001 to 0.999, as in "
                             "0.1,0.5,0.9, not \"%s\"",
                             QUANTILE_LIMIT, request->quantiles);
        if (target_output_of(target, share) == 0)
            target->quantiles[target->quantile_count++] = share;
        qsort(target->quantiles, target->quantile_count, sizeof share, doubles_ascending);
    }
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static void announce(const target_survey *survey, const design_request *request,
                     const target_encoding *target)
{
    const listener *audience = &request->audience;
    if (target->class_count == 0)
        listener_note(audience, "task: regression of \"%s\"", target->name);
    else
        listener_note(audience, "task: classification of \"%s\" into %zu classes", target->name,
                      target->class_count);
    if (survey->rows_without_target > 0)
        listener_note(audience, "rows skipped because they have no target: %" PRIu64,
                      survey->rows_without_target);
    if (survey->rows_without_weight > 0)
        listener_note(audience, "rows skipped because their weight is 0: %" PRIu64,
                      survey->rows_without_weight);
}

static covey_status settle_target(const target_survey *survey, const design_request *request,
                                  const prepared_table *table, training_design *design,
                                  covey_error *error)
{
    target_encoding *target = &design->target;
    *target = (target_encoding){.name = survey->target->name,
                                .kind = survey->target->kind,
                                .source = *survey->target,
                                .deviation = 1};
    if (survey->rows == 0)
        return BAD_INPUT(error, "%s: no row has a value of the target \"%s\"%s. Check --target%s.",
                         request->source, target->name,
                         request->weight ? " and a weight above 0" : "",
                         request->weight ? " and --weight" : "");
    task_choice task = request->task;
    const metric_kind *metric = request->metric ? metric_named(request->metric) : NULL;
    if (task == TASK_INFER && target->kind != COLUMN_CATEGORY &&
        (request->objective || request->quantiles || (metric && !metric->of_classes)))
        task = TASK_REGRESS;
    if (task == TASK_INFER && metric && metric->of_classes && may_be_labels(survey))
        task = TASK_CLASSIFY;
    if (task == TASK_INFER)
        TRY(infer_task(survey, request->source, table, design, &task, error));
    if (task == TASK_CLASSIFY)
        TRY(encode_classes(survey, request->source, &design->memory, target, error));
    else
        TRY(encode_scale(survey, request->source, target, error));
    if (!request->earlier_target)
        TRY(check_no_class_is_split(request, target, error));
    TRY(choose_objective(survey, request, target, error));
    if (request->earlier_target) {
        target->mean = request->earlier_target->mean;
        target->deviation = request->earlier_target->deviation;
        target->is_never_negative =
            request->earlier_target->is_never_negative && survey->lowest >= 0;
    }
    TRY(choose_metric(request, target, error));
    TRY(choose_quantiles(request, &design->memory, target, error));
    announce(survey, request, target);
    return COVEY_OK;
}

static covey_status survey_shard(const training_design *design, const prepared_table *table,
                                 size_t shard, const char *source, target_survey *survey,
                                 covey_error *error)
{
    arena scratch = {0};
    label_cells cells;
    covey_status status = labels_read_cells(design, table, shard, source, &scratch, &cells, error);
    if (status == COVEY_OK)
        survey_rows(survey, cells.targets, cells.weights, cells.rows);
    if (status == COVEY_OK && shard == 0)
        status = copies_detect(design, table, cells.targets, &survey->has_copies, error);
    arena_release(&scratch);
    return status;
}

static void merge_surveys(target_survey *total, const target_survey *part)
{
    total->rows_without_target += part->rows_without_target;
    total->rows_without_weight += part->rows_without_weight;
    total->has_copies |= part->has_copies;
    if (part->rows == 0)
        return;
    total->lowest = total->rows == 0 ? part->lowest : fmin(total->lowest, part->lowest);
    total->rows += part->rows;
    total->zeros += part->zeros;
    total->fractions += part->fractions;
    for (size_t i = 0; i < part->distinct_count; i++)
        note_distinct(total, part->distinct[i]);
    update_moments(total, part->mean, part->total_weight);
    total->variance += part->total_weight / total->total_weight * part->variance;
}

static covey_status survey_shards(const training_design *design, const prepared_table *table,
                                  const char *source, target_survey *survey, covey_error *error)
{
    for (size_t shard = 0; shard < table->shard_count; shard++) {
        target_survey part = {0};
        TRY(survey_shard(design, table, shard, source, &part, error));
        merge_surveys(survey, &part);
    }
    return COVEY_OK;
}

void design_merge_survey(buffer *total, cursor part)
{
    if (total->size == 0)
        buffer_put(total, &(target_survey){0}, 1, sizeof(target_survey));
    if (!total->failed)
        merge_surveys(BUFFER_ITEMS(total, target_survey), (const void *)part.next);
}

covey_status design_survey(const prepared_table *table, size_t shard, const char *source,
                           cursor order, buffer *result, covey_error *error)
{
    training_design design = {0};
    design.target_column = cursor_u64(&order);
    design.weight_column = cursor_u64(&order);
    design.position = (const void *)order.next;
    target_survey survey = {0};
    covey_status status =
        design_pose(&design, &table->columns, order.left / sizeof *design.position, error);
    if (status == COVEY_OK)
        status = survey_shard(&design, table, shard, source, &survey, error);
    buffer_put(result, &survey, 1, sizeof survey);
    design_release(&design);
    return status;
}

static covey_status survey_anywhere(training_design *design, const prepared_table *table,
                                    const design_request *request, target_survey *survey,
                                    covey_error *error)
{
    buffer order = {0}, result = {0};
    buffer_put_u64(&order, design->target_column);
    buffer_put_u64(&order, design->weight_column);
    buffer_put(&order, design->position, design->posed.features.count, sizeof *design->position);
    covey_status status =
        request->delegate ? request->delegate(request->user, &order, &result, error) : COVEY_OK;
    *survey = result.size > 0 ? *BUFFER_ITEMS(&result, target_survey) : (target_survey){0};
    if (status == COVEY_OK && result.size == 0)
        status = survey_shards(design, table, request->source, survey, error);
    design->has_copies = survey->has_copies;
    survey->target = &table->columns.columns[design->target_column];
    buffer_release(&order);
    buffer_release(&result);
    return status;
}

/* Labels that are text are the first levels of the table's column. Returns how many it lacked. */
static size_t add_earlier_classes(target_survey *survey, const target_encoding *earlier)
{
    size_t present = survey->distinct_count;
    for (size_t k = 0; k < earlier->class_count; k++)
        note_distinct(survey, earlier->class_values ? earlier->class_values[k] : (double)k);
    return survey->distinct_count - present;
}

static covey_status survey_table(training_design *design, const prepared_table *table,
                                 const design_request *request, covey_error *error)
{
    target_survey survey;
    TRY(survey_anywhere(design, table, request, &survey, error));
    prepared_trust(table);
    if (request->earlier_target)
        design->absent_classes = add_earlier_classes(&survey, request->earlier_target);
    TRY(settle_target(&survey, request, table, design, error));
    design->posed.goal = design->target.goal;
    design->rows = survey.rows;
    design->mean_weight = survey.total_weight / (double)survey.rows;
    if (design->has_copies && !request->group)
        listener_note(&request->audience,
                      "rows that are copies of each other are held out together");
    return COVEY_OK;
}

covey_status design_make(training_design *design, const prepared_table *table,
                         const design_request *request, covey_error *error)
{
    *design = (training_design){.seed = request->seed};
    TRY(design_choose_columns(design, table, request, error));
    TRY(survey_table(design, table, request, error));
    if (design_has_directions(design) && design->target.class_count > 2)
        return BAD_INPUT(
            error, "--monotone needs a target of numbers or of two classes, and \"%s\" has %zu",
            design->target.name, design->target.class_count);
    return request->time ? folds_find_newest(design, table, request->source,
                                             request->earlier_features != NULL, error)
                         : COVEY_OK;
}
