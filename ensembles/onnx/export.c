#include "ensembles/onnx/export.h"

#include "src/base/json.h"

enum { METADATA_VERSION = 1 };

/* In standard deviations of the target: where inference.c holds a member's outputs. */
#define LARGEST_OUTPUT 0x1p20

static onnx_value times(onnx_graph *graph, onnx_value value, double factor)
{
    return ONNX_APPLY(graph, "Mul", value, onnx_double(graph, factor));
}

static onnx_value held_within(onnx_graph *graph, onnx_value value, double lowest, double highest)
{
    onnx_value floor = onnx_double(graph, lowest);
    return ONNX_APPLY(graph, "Clip", value, floor, onnx_double(graph, highest));
}

/* Gives the mean of the member's folds, and adds their weighted outputs to `*total`. */
static onnx_value add_member(onnx_level *level, const model_member *member, onnx_value *total)
{
    onnx_graph *graph = level->graph;
    double share = 1 / (double)member->fold_count;
    onnx_value mean = NULL;
    for (size_t fold = 0; fold < member->fold_count; fold++) {
        onnx_value outputs = member->kind->onnx(level, member->loaded[fold]);
        outputs = onnx_cast(graph, outputs, ONNX_DOUBLE);
        if (level->feeds_another)
            mean = onnx_accumulate(graph, mean, times(graph, outputs, share));
        if (member->weight == 0)
            continue;
        if (level->goal.classes == 0)
            outputs = held_within(graph, outputs, -LARGEST_OUTPUT, LARGEST_OUTPUT);
        *total = onnx_accumulate(graph, *total, times(graph, outputs, share * member->weight));
    }
    return mean;
}

/* The weighted sum of all members' outputs, as double [rows, goal.width]. */
static onnx_value add_levels(onnx_graph *graph, const covey_model *model, onnx_columns columns)
{
    onnx_value *fed = ARENA_ARRAY(&graph->memory, onnx_value, model->member_count + 1);
    if (!fed)
        return NULL;
    onnx_value total = NULL;
    size_t fed_count = 1;
    fed[0] = columns.numbers;
    for (size_t l = 0; l < model->level_count; l++) {
        columns.numbers = onnx_join(graph, fed, fed_count);
        onnx_level level = {.graph = graph,
                            .features = &model->levels[l].features,
                            .goal = model->target.goal,
                            .columns = columns,
                            .feeds_another = l + 1 < model->level_count};
        fed_count = 1;
        for (size_t i = 0; i < model->member_count; i++)
            if (model->members[i].level == l)
                fed[fed_count++] = add_member(&level, &model->members[i], &total);
    }
    return total;
}

static void give_value(onnx_graph *graph, const target_encoding *target, onnx_value total)
{
    onnx_value values = ONNX_APPLY(graph, "Squeeze", total, onnx_column_axis(graph));
    values = times(graph, values, target->deviation);
    values = ONNX_APPLY(graph, "Add", values, onnx_double(graph, target->mean));
    onnx_output(graph, PREDICTION_OUTPUT, values, ONNX_DOUBLE, 0);
}

/* As calibration_finish(). */
static onnx_value calibrate(onnx_graph *graph, const covey_model *model, onnx_value total)
{
    if (model->target.goal.width < model->target.class_count) {
        onnx_value both[] = {ONNX_APPLY(graph, "Sub", onnx_double(graph, 1), total), total};
        total = onnx_join(graph, both, COUNT_OF(both));
    }
    onnx_value shares = held_within(graph, total, SMALLEST_PROBABILITY, 1);
    if (model->temperature != 1)
        shares = ONNX_APPLY(graph, "Pow", shares, onnx_double(graph, 1 / model->temperature));
    onnx_value sums = ONNX_APPLY(graph, "ReduceSum", shares, onnx_column_axis(graph));
    return ONNX_APPLY(graph, "Div", shares, sums);
}

static onnx_value label_of(onnx_graph *graph, const target_encoding *target, onnx_value classes)
{
    size_t count = target->class_count;
    if (target->class_values)
        return ONNX_APPLY(graph, "Gather",
                          onnx_vector(graph, ONNX_DOUBLE, target->class_values, count), classes);
    int64_t indices[CLASS_LIMIT];
    for (size_t k = 0; k < count; k++)
        indices[k] = (int64_t)k;
    const onnx_attribute attributes[] = {
        {"keys_int64s", .type = ONNX_INT64, .items = indices, .count = count},
        {"values_strings", .type = ONNX_STRING, .items = target->labels, .count = count},
    };
    return onnx_apply_ml(graph, "LabelEncoder", classes, attributes, COUNT_OF(attributes));
}

static void give_classes(onnx_graph *graph, const covey_model *model, onnx_value total)
{
    const target_encoding *target = &model->target;
    onnx_value probabilities = calibrate(graph, model, total);
    onnx_value best = ONNX_APPLY_WITH(graph, "ArgMax", "axis", 1, probabilities);
    best = ONNX_APPLY(graph, "Squeeze", best, onnx_column_axis(graph));
    onnx_output(graph, PREDICTION_OUTPUT, label_of(graph, target, best),
                target->class_values ? ONNX_DOUBLE : ONNX_STRING, 0);
    onnx_output(graph, PROBABILITY_OUTPUT, probabilities, ONNX_DOUBLE, target->class_count);
}

static json_t *describe(const covey_model *model, const onnx_columns *columns)
{
    const schema *features = &model->levels[0].features;
    json_t *inputs = json_array();
    for (size_t f = 0; f < features->count; f++)
        json_push(&inputs, json_pack("{ss ss ss}", "input", columns->names[f], "column",
                                     features->columns[f].name, "kind",
                                     column_kind_name(features->columns[f].kind)));
    const target_encoding *target = &model->target;
    return json_pack("{si ss ss so so}", "version", METADATA_VERSION, "task",
                     target_task_name(target), "target", target->name, "classes",
                     target_list_classes(target), "inputs", inputs);
}

static covey_status build(onnx_graph *graph, const covey_model *model, char **metadata,
                          covey_error *error)
{
    for (size_t i = 0; i < model->member_count; i++)
        if (!model->members[i].kind->onnx)
            return BAD_INPUT(error, "the member %s has no form in ONNX. Train without it.",
                             model->members[i].spec);
    onnx_columns columns;
    TRY(onnx_read_columns(graph, &model->levels[0].features, &columns, error));
    onnx_value total = add_levels(graph, model, columns);
    if (model->target.class_count > 0)
        give_classes(graph, model, total);
    else
        give_value(graph, &model->target, total);
    return json_hand_over(describe(model, &columns), metadata, error);
}

covey_status onnx_export(const covey_model *model, const file *target, char **metadata,
                         covey_error *error)
{
    onnx_graph graph = {0};
    *metadata = NULL;
    covey_status status = build(&graph, model, metadata, error);
    if (status == COVEY_OK)
        status = onnx_write(&graph, *metadata, target, error);
    onnx_release(&graph);
    return status;
}
