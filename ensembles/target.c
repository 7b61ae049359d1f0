#include "ensembles/target.h"

#include "src/base/json.h"
#include "src/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int target_compare_labels(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

int target_class_of_text(const target_encoding *target, const char *text)
{
    const char *const *found =
        bsearch(&text, target->labels, target->class_count, sizeof text, target_compare_labels);
    return found ? (int)(found - target->labels) : -1;
}

size_t count_below(const double *values, size_t count, double value)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (values[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int target_class_of_number(const target_encoding *target, double value)
{
    size_t place = count_below(target->class_values, target->class_count, value);
    return place < target->class_count && target->class_values[place] == value ? (int)place : -1;
}

covey_status target_check_cell(const char *name, double cell, const char *source, uint64_t row,
                               covey_error *error)
{
    if (fabs(cell) > LARGEST_LABEL)
        return BAD_INPUT(error,
                         "%s: data row %" PRIu64 ": the target \"%s\" is %s, and may be at most %g "
                         "in size. Correct it, or leave it blank to skip the row.",
                         source, row + 1, name, text_from_number(cell).text, LARGEST_LABEL);
    return COVEY_OK;
}

column target_as_column(const target_encoding *target)
{
    const column *source = &target->source;
    column wanted = {.name = target->name,
                     .kind = target->kind,
                     .na = source->na,
                     .had_thousands_points = source->had_thousands_points,
                     .decimal = source->decimal,
                     .unit = source->unit,
                     .order = source->order,
                     .median = target->mean,
                     .spread = 1,
                     .deviation = 1};
    if (target->kind == COLUMN_CATEGORY) {
        wanted.levels = target->labels;
        wanted.level_count = target->class_count;
    }
    return wanted;
}

const char *target_task_name(const target_encoding *target)
{
    size_t classes = target->class_count;
    return classes == 0 ? "regression" : classes == 2 ? "binary" : "multiclass";
}

size_t target_output_of(const target_encoding *target, double share)
{
    size_t below = count_below(target->quantiles, target->quantile_count, share);
    return below < target->quantile_count && target->quantiles[below] == share ? below + 1 : 0;
}

objective target_goal_of(const target_encoding *target, size_t output)
{
    return output > 0 ? objective_of_quantile(target->quantiles[output - 1]) : target->goal;
}

const char *target_metric_name(const target_encoding *target)
{
    return target->metric ? target->metric->name : target->goal.kind->metric;
}

double target_score(const target_encoding *target, size_t output, double loss)
{
    if (output == 0 && target->metric)
        return target->metric->is_gain ? 1 - loss : loss * target->deviation;
    objective goal = target_goal_of(target, output);
    return goal.kind->score ? goal.kind->score(goal, loss, target->deviation) : loss;
}

json_t *target_list_classes(const target_encoding *target)
{
    json_t *classes = json_array();
    for (size_t i = 0; i < target->class_count; i++)
        json_push(&classes, json_string(target->labels[i]));
    return classes;
}

json_t *target_to_json(const target_encoding *target)
{
    json_t *described =
        json_pack("{ss ss so sf sf ss* ss*}", "name", target->name, "kind",
                  column_kind_name(target->kind), "classes", target_list_classes(target), "mean",
                  target->mean, "deviation", target->deviation, "objective", target->objective_text,
                  "metric", target->metric ? target->metric->name : NULL);
    int failures = !column_spelling_to_json(&target->source, described);
    if (target->is_never_negative)
        failures += json_object_set_new(described, "never_negative", json_true());
    if (target->quantile_count > 0)
        failures += json_object_set_new(described, "quantiles",
                                        json_of_numbers(target->quantiles, target->quantile_count));
    if (failures == 0)
        return described;
    json_decref(described);
    return NULL;
}

static bool read_classes(const json_t *classes, arena *memory, target_encoding *target)
{
    size_t count = json_array_size(classes);
    bool is_text = target->kind == COLUMN_CATEGORY;
    if (!json_is_array(classes) || count == 1 || count > CLASS_LIMIT || (is_text && count == 0))
        return false;
    const char **labels = ARENA_ARRAY(memory, const char *, count);
    double *values = ARENA_ARRAY(memory, double, count);
    for (size_t i = 0; i < count; i++) {
        const char *label = json_string_value(json_array_get(classes, i));
        if (!label || memory->failed || (!is_text && !text_to_number(label, &values[i])))
            return false;
        if (i > 0 && (is_text ? strcmp(labels[i - 1], label) >= 0 : values[i - 1] >= values[i]))
            return false;
        labels[i] = arena_printf(memory, "%s", label);
    }
    target->class_count = count;
    target->labels = labels;
    target->class_values = is_text ? NULL : values;
    return !memory->failed;
}

static bool read_uses(const json_t *described, target_encoding *target)
{
    const char *metric = json_string_value(json_object_get(described, "metric"));
    const json_t *quantiles = json_object_get(described, "quantiles");
    target->metric = metric ? metric_named(metric) : NULL;
    target->is_never_negative = json_is_true(json_object_get(described, "never_negative"));
    target->quantile_count = json_array_size(quantiles);
    if (target->quantile_count > (target->class_count > 0 ? 0 : QUANTILE_LIMIT) ||
        !json_to_numbers(quantiles, target->quantiles, target->quantile_count))
        return false;
    for (size_t i = 0; i < target->quantile_count; i++)
        if (target->quantiles[i] <= (i > 0 ? target->quantiles[i - 1] : 0) ||
            target->quantiles[i] >= 1)
            return false;
    return !metric || (target->metric && target->metric->of_classes == (target->class_count > 0));
}

bool target_from_json(const json_t *described, arena *memory, target_encoding *target)
{
    const char *name, *kind, *goal = NULL;
    if (json_unpack((json_t *)described, "{ss ss s?s}", "name", &name, "kind", &kind, "objective",
                    &goal) != 0)
        return false;
    *target = (target_encoding){
        .name = arena_printf(memory, "%s", name),
        .mean = json_number_or_nan(json_object_get(described, "mean")),
        .deviation = json_number_or_nan(json_object_get(described, "deviation")),
        .objective_text = goal ? arena_printf(memory, "%s", goal) : NULL,
    };
    return fabs(target->mean) <= LARGEST_LABEL && target->deviation > 0 &&
           target->deviation <= 2 * LARGEST_LABEL && column_kind_parse(kind, &target->kind) &&
           column_spelling_from_json(described, memory, &target->source) &&
           read_classes(json_object_get(described, "classes"), memory, target) &&
           objective_parse(goal, target->class_count, &target->goal) &&
           read_uses(described, target);
}
