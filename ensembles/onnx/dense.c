#include "ensembles/onnx/dense.h"

#include "ensembles/dense/lbfgs.h"
#include "ensembles/dense/network.h"
#include "ensembles/fast_exp.h"

/* Double [rows, numbers]. */
static onnx_value scale_numbers(const onnx_level *level, const row_encoder *encoder)
{
    onnx_graph *graph = level->graph;
    onnx_value centres = onnx_vector(graph, ONNX_DOUBLE, encoder->centres, encoder->number_count);
    onnx_value factors = onnx_vector(graph, ONNX_DOUBLE, encoder->factors, encoder->number_count);
    onnx_value centred = ONNX_APPLY(graph, "Sub", level->columns.numbers, centres);
    onnx_value scaled = ONNX_APPLY(graph, "Mul", centred, factors);
    onnx_value missing = ONNX_APPLY(graph, "IsNaN", scaled);
    scaled = ONNX_APPLY(graph, "Where", missing, onnx_double(graph, 0), scaled);
    if (encoder->has_own_limits) {
        size_t count = encoder->number_count;
        onnx_value floors = onnx_vector(graph, ONNX_DOUBLE, encoder->floors, count);
        onnx_value ceilings = onnx_vector(graph, ONNX_DOUBLE, encoder->ceilings, count);
        return ONNX_APPLY(graph, "Min", ONNX_APPLY(graph, "Max", scaled, floors), ceilings);
    }
    onnx_value lowest = onnx_double(graph, -SCALED_LIMIT);
    return ONNX_APPLY(graph, "Clip", scaled, lowest, onnx_double(graph, SCALED_LIMIT));
}

static onnx_value take_columns(onnx_graph *graph, onnx_value matrix, const int64_t *columns,
                               size_t count)
{
    return ONNX_APPLY_WITH(graph, "Gather", "axis", 1, matrix,
                           onnx_vector(graph, ONNX_INT64, columns, count));
}

/* NULL if the encoder has no flags. */
static onnx_value flag_missing(const onnx_level *level, const row_encoder *encoder, onnx_type type)
{
    onnx_graph *graph = level->graph;
    size_t count = encoder->value_count - encoder->number_count;
    int64_t *flagged = ARENA_ARRAY(&graph->memory, int64_t, count);
    if (!flagged || count == 0)
        return NULL;
    const uint32_t *flag_features = encoder->value_features + encoder->number_count;
    for (size_t number = 0, flag = 0; flag < count; number++)
        if (encoder->value_features[number] == flag_features[flag])
            flagged[flag++] = (int64_t)number;
    onnx_value cells = take_columns(graph, level->columns.numbers, flagged, count);
    return onnx_cast(graph, ONNX_APPLY(graph, "IsNaN", cells), type);
}

/* Picks for each cell of a category among `rows`, one for each slot; zeros for NO_SLOT. */
static onnx_value pick_by_slot(const onnx_level *level, const encoded_category *category,
                               onnx_type type, const void *rows, size_t width)
{
    size_t row_size = width * (type == ONNX_FLOAT ? sizeof(float) : sizeof(double));
    size_t row_count = (size_t)category->own_slots + 2;
    void *padded = arena_alloc(&level->graph->memory, row_count, row_size);
    if (!padded)
        return NULL;
    memcpy(padded, rows, category->slot_count * row_size);
    if (category->has_rare_levels)
        memcpy((char *)padded + (row_count - 1) * row_size,
               (const char *)rows + category->own_slots * row_size, row_size);
    onnx_graph *graph = level->graph;
    onnx_value codes = level->columns.codes[category->feature];
    if (level->features->columns[category->feature].first_level_count > 0) {
        onnx_value has_slot =
            ONNX_APPLY(graph, "Less", codes, onnx_integer(graph, category->own_slots));
        codes = ONNX_APPLY(graph, "Where", has_slot, codes, onnx_integer(graph, UNSEEN_CODE));
    }
    return ONNX_APPLY(graph, "Gather", onnx_matrix(graph, type, padded, row_count, width), codes);
}

onnx_value onnx_linear(onnx_level *level, const void *loaded)
{
    const linear_model *model = loaded;
    const row_encoder *encoder = &model->layout.encoder;
    onnx_graph *graph = level->graph;
    size_t width = model->goal.width;
    const double *intercepts = model->coefficients + (model->layout.column_count - 1) * width;
    onnx_value scores = onnx_vector(graph, ONNX_DOUBLE, intercepts, width);
    if (encoder->number_count > 0) {
        if (!level->linear_values) {
            onnx_value scaled = scale_numbers(level, encoder);
            onnx_value parts[] = {scaled, flag_missing(level, encoder, ONNX_DOUBLE)};
            level->linear_values = onnx_join(graph, parts, COUNT_OF(parts));
        }
        onnx_value slopes =
            onnx_matrix(graph, ONNX_DOUBLE, model->coefficients, encoder->value_count, width);
        scores = ONNX_APPLY(graph, "Gemm", level->linear_values, slopes, scores);
    }
    for (size_t c = 0; c < encoder->category_count; c++) {
        const double *effects = model->coefficients + model->layout.first_columns[c] * width;
        onnx_value effect =
            pick_by_slot(level, &encoder->categories[c], ONNX_DOUBLE, effects, width);
        scores = onnx_accumulate(graph, scores, effect);
    }
    return onnx_link(level, onnx_cast(graph, scores, ONNX_FLOAT));
}

static onnx_value clip_smoothly(onnx_graph *graph, onnx_value scaled)
{
    onnx_value z = onnx_cast(graph, scaled, ONNX_FLOAT);
    onnx_value squares = ONNX_APPLY(graph, "Mul", z, z);
    onnx_value ninths = ONNX_APPLY(graph, "Mul", squares, onnx_float(graph, 1.0F / 9));
    onnx_value sums = ONNX_APPLY(graph, "Add", ninths, onnx_float(graph, 1));
    return ONNX_APPLY(graph, "Div", z, ONNX_APPLY(graph, "Sqrt", sums));
}

static onnx_value parameters_of(onnx_graph *graph, const network *model, parameter_group group)
{
    return onnx_vector(graph, ONNX_FLOAT, model->parameters + model->shape->group_starts[group],
                       network_group_size(model->shape, group));
}

/* NULL if the network has none. */
static onnx_value make_waves(onnx_graph *graph, const network *model, onnx_value numbers)
{
    const network_shape *shape = model->shape;
    int64_t *sources = ARENA_ARRAY(&graph->memory, int64_t, shape->wave_count);
    if (!sources || shape->wave_count == 0)
        return NULL;
    for (size_t wave = 0; wave < shape->wave_count; wave++)
        sources[wave] = (int64_t)(wave / shape->waves_per_number);
    onnx_value turns = take_columns(graph, numbers, sources, shape->wave_count);
    turns = ONNX_APPLY(graph, "Mul", turns, parameters_of(graph, model, GROUP_FREQUENCIES));
    turns = ONNX_APPLY(graph, "Add", turns, parameters_of(graph, model, GROUP_PHASES));
    turns = ONNX_APPLY(graph, "Sub", turns, ONNX_APPLY(graph, "Round", turns));
    onnx_value angles = ONNX_APPLY(graph, "Mul", turns, onnx_float(graph, 2 * (float)M_PI));
    return ONNX_APPLY(graph, "Sin", angles);
}

static onnx_value one_hot(const onnx_level *level, const encoded_category *category)
{
    float identity[ONE_HOT_LIMIT * ONE_HOT_LIMIT] = {0};
    for (size_t slot = 0; slot < category->slot_count; slot++)
        identity[slot * category->slot_count + slot] = 1;
    return pick_by_slot(level, category, ONNX_FLOAT, identity, category->slot_count);
}

/* The embeddings of the categories that have them, or the one-hots of the others; NULL if none. */
static onnx_value encode_categories(const onnx_level *level, const network *model, bool embedded)
{
    const row_encoder *encoder = &model->shape->encoder;
    onnx_value *parts = ARENA_ARRAY(&level->graph->memory, onnx_value, encoder->category_count);
    for (size_t c = 0; parts && c < encoder->category_count; c++) {
        const category_input *input = &model->shape->categories[c];
        if (input->embedded && embedded)
            parts[c] = pick_by_slot(level, &encoder->categories[c], ONNX_FLOAT,
                                    model->parameters + input->embeddings, EMBEDDING_WIDTH);
        else if (!input->embedded && !embedded)
            parts[c] = one_hot(level, &encoder->categories[c]);
    }
    return onnx_join(level->graph, parts, encoder->category_count);
}

static onnx_value network_inputs(onnx_level *level, const network *model)
{
    const network_shape *shape = model->shape;
    onnx_graph *graph = level->graph;
    if (!level->clipped_numbers && shape->encoder.number_count > 0)
        level->clipped_numbers = clip_smoothly(graph, scale_numbers(level, &shape->encoder));
    onnx_value parts[] = {
        make_waves(graph, model, level->clipped_numbers),
        encode_categories(level, model, true),
        level->clipped_numbers,
        flag_missing(level, &shape->encoder, ONNX_FLOAT),
        encode_categories(level, model, false),
    };
    size_t width = shape->layers[0].inputs;
    float *scales = ARENA_ARRAY(&graph->memory, float, width);
    for (size_t i = 0; scales && i < width; i++)
        scales[i] = fast_exp(model->parameters[shape->group_starts[GROUP_LOG_SCALES] + i]);
    onnx_value inputs = onnx_join(graph, parts, COUNT_OF(parts));
    return ONNX_APPLY(graph, "Mul", inputs, onnx_vector(graph, ONNX_FLOAT, scales, width));
}

onnx_value onnx_network(onnx_level *level, const void *loaded)
{
    const network *model = loaded;
    onnx_graph *graph = level->graph;
    onnx_value signals = network_inputs(level, model);
    for (size_t l = 0; l < model->shape->layer_count; l++) {
        const dense_layer *layer = &model->shape->layers[l];
        onnx_value weights = onnx_matrix(graph, ONNX_FLOAT, model->parameters + layer->weights,
                                         layer->outputs, layer->inputs);
        onnx_value biases =
            onnx_vector(graph, ONNX_FLOAT, model->parameters + layer->biases, layer->outputs);
        signals = ONNX_APPLY_WITH(graph, "Gemm", "transB", 1, signals, weights, biases);
        if (l + 1 < model->shape->layer_count)
            signals = ONNX_APPLY(graph, "Mul", signals, ONNX_APPLY(graph, "Sigmoid", signals));
    }
    return onnx_link(level, signals);
}
