#include "ensembles/onnx/export.h"

#include "ensembles/onnx/generated.h"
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

/* A level for each different view, so that its bins and scaled numbers are made once. */
typedef struct {
    const feature_view *view;
    onnx_level level;
} viewed_level;

typedef struct {
    const covey_model *model;
    onnx_level level;
    const onnx_value *cells; /* of the model's feature_set */
    buffer viewed;
    onnx_value totals[1 + QUANTILE_LIMIT]; /* double [rows, goal.width] for each output */
} translation;

/* NULL without memory. */
static onnx_level *level_for(translation *self, const feature_view *view)
{
    size_t count = view->posed.features.count;
    if (!view->position)
        return &self->level;
    for (size_t i = 0; i < BUFFER_COUNT(&self->viewed, viewed_level); i++) {
        viewed_level *known = BUFFER_ITEMS(&self->viewed, viewed_level) + i;
        if (known->view->posed.features.count == count &&
            memcmp(known->view->position, view->position, count * sizeof *view->position) == 0)
            return &known->level;
    }
    viewed_level *added = buffer_extend(&self->viewed, 1, sizeof *added);
    if (added)
        *added = (viewed_level){view, onnx_level_of_view(&self->level, view, self->cells)};
    self->level.graph->memory.failed |= !added;
    return self->level.graph->memory.failed ? NULL : &added->level;
}

static onnx_value both_classes(onnx_graph *graph, onnx_value second)
{
    onnx_value both[] = {ONNX_APPLY(graph, "Sub", onnx_double(graph, 1), second), second};
    return onnx_join(graph, both, COUNT_OF(both));
}

/* As fold_predict() does. */
static onnx_value spread_classes(onnx_graph *graph, const fitted_fold *fold, onnx_value outputs)
{
    size_t count = fold->classes.count;
    double *places = ARENA_ARRAY(&graph->memory, double, count * fold->width);
    if (!places)
        return NULL;
    for (size_t k = 0; k < count; k++)
        places[k * fold->width + fold->classes.places[k]] = 1;
    outputs = count == 2 ? both_classes(graph, outputs) : outputs;
    return ONNX_APPLY(graph, "MatMul", outputs,
                      onnx_matrix(graph, ONNX_DOUBLE, places, count, fold->width));
}

/* Gives the mean of the member's folds, and adds their weighted outputs to the totals. */
static onnx_value add_member(translation *self, const model_member *member)
{
    onnx_graph *graph = self->level.graph;
    double share = 1 / (double)member->fold_count;
    onnx_value mean = NULL, *total = &self->totals[member->output];
    for (size_t fold = 0; fold < member->fold_count; fold++) {
        onnx_level *level = level_for(self, &member->loaded[fold]->view);
        if (!level)
            return NULL;
        level->goal = member->loaded[fold]->view.posed.goal;
        onnx_value outputs = member->kind->onnx(level, member->loaded[fold]->model);
        outputs = onnx_cast(graph, outputs, ONNX_DOUBLE);
        if (member->classes.count > 0)
            outputs = spread_classes(graph, member->loaded[fold], outputs);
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

static void add_levels(translation *self, onnx_graph *graph, onnx_columns columns)
{
    const covey_model *model = self->model;
    onnx_value *fed = ARENA_ARRAY(&graph->memory, onnx_value, model->member_count + 1);
    if (!fed)
        return;
    size_t fed_count = 1;
    fed[0] = columns.numbers;
    for (size_t l = 0; l < model->level_count; l++) {
        columns.numbers = onnx_join(graph, fed, fed_count);
        self->level = (onnx_level){.graph = graph,
                                   .features = &model->levels[l].features,
                                   .columns = columns,
                                   .feeds_another = l + 1 < model->level_count};
        fed_count = 1;
        for (size_t i = 0; i < model->member_count; i++)
            if (model->members[i].level == l)
                fed[fed_count++] = add_member(self, &model->members[i]);
    }
}

static onnx_value in_target_unit(onnx_graph *graph, const target_encoding *target,
                                 onnx_value values)
{
    values = ONNX_APPLY(graph, "Add", times(graph, values, target->deviation),
                        onnx_double(graph, target->mean));
    return target->is_never_negative ? ONNX_APPLY(graph, "Max", values, onnx_double(graph, 0))
                                     : values;
}

static void give_values(onnx_graph *graph, const covey_model *model, onnx_value *totals)
{
    const target_encoding *target = &model->target;
    onnx_value values = ONNX_APPLY(graph, "Squeeze", totals[0], onnx_column_axis(graph));
    onnx_output(graph, PREDICTION_OUTPUT, in_target_unit(graph, target, values), ONNX_DOUBLE, 0);
    onnx_value *sorted = totals + 1;
    for (size_t k = 0; k < target->quantile_count; k++) {
        sorted[k] = ONNX_APPLY(graph, "Add", sorted[k], onnx_double(graph, model->offsets[k]));
        for (size_t place = k; place > 0; place--) {
            onnx_value lower = ONNX_APPLY(graph, "Min", sorted[place - 1], sorted[place]);
            sorted[place] = ONNX_APPLY(graph, "Max", sorted[place - 1], sorted[place]);
            sorted[place - 1] = lower;
        }
    }
    if (target->quantile_count > 0)
        onnx_output(graph, QUANTILE_OUTPUT,
                    in_target_unit(graph, target, onnx_join(graph, sorted, target->quantile_count)),
                    ONNX_DOUBLE, target->quantile_count);
}

/* As inference_finish_row() does. */
static onnx_value cover_classes(onnx_graph *graph, const covey_model *model, onnx_value total)
{
    size_t count = model->target.class_count;
    double factors[2][CLASS_LIMIT];
    for (size_t k = 0; k < count; k++) {
        factors[0][k] = model->coverage[k] == 1;
        factors[1][k] = model->coverage[k] == 1 ? 0 : 1 / model->coverage[k];
    }
    onnx_value early =
        ONNX_APPLY(graph, "Mul", total, onnx_vector(graph, ONNX_DOUBLE, factors[0], count));
    onnx_value late =
        ONNX_APPLY(graph, "Mul", total, onnx_vector(graph, ONNX_DOUBLE, factors[1], count));
    onnx_value taken = ONNX_APPLY(graph, "ReduceSum", late, onnx_column_axis(graph));
    onnx_value left =
        held_within(graph, ONNX_APPLY(graph, "Sub", onnx_double(graph, 1), taken), 0, 1);
    onnx_value had = ONNX_APPLY(graph, "ReduceSum", early, onnx_column_axis(graph));
    onnx_value scale =
        ONNX_APPLY(graph, "Div", left, held_within(graph, had, SMALLEST_PROBABILITY, 2));
    return ONNX_APPLY(graph, "Add", late, ONNX_APPLY(graph, "Mul", early, scale));
}

/* As calibration_finish(). */
static onnx_value calibrate(onnx_graph *graph, const covey_model *model, onnx_value total)
{
    if (model->target.goal.width < model->target.class_count)
        total = both_classes(graph, total);
    if (model->coverage)
        total = cover_classes(graph, model, total);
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
    onnx_value best = probabilities;
    if (model->factors)
        best = ONNX_APPLY(graph, "Mul", best,
                          onnx_vector(graph, ONNX_DOUBLE, model->factors, target->class_count));
    best = ONNX_APPLY_WITH(graph, "ArgMax", "axis", 1, best);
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
    return json_pack("{si ss ss so so so*}", "version", METADATA_VERSION, "task",
                     target_task_name(target), "target", target->name, "classes",
                     target_list_classes(target), "inputs", inputs, "quantiles",
                     target->quantile_count > 0
                         ? json_of_numbers(target->quantiles, target->quantile_count)
                         : NULL);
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
    translation whole = {.model = model};
    TRY(onnx_generate(graph, &model->generated, &columns, &whole.cells, error));
    add_levels(&whole, graph, columns);
    buffer_release(&whole.viewed);
    if (model->target.class_count > 0)
        give_classes(graph, model, whole.totals[0]);
    else
        give_values(graph, model, whole.totals);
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
