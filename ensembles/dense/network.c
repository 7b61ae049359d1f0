#include "ensembles/dense/network.h"

#include <math.h>

enum { NETWORK_FORMAT = 1 };

static void place_parameters(network_shape *shape, size_t embedding_count)
{
    size_t sizes[GROUP_COUNT] = {
        [GROUP_FREQUENCIES] = shape->wave_count,
        [GROUP_PHASES] = shape->wave_count,
        [GROUP_EMBEDDINGS] = embedding_count,
        [GROUP_LOG_SCALES] = shape->layers[0].inputs,
    };
    for (size_t l = 0; l < shape->layer_count; l++) {
        sizes[GROUP_WEIGHTS] += shape->layers[l].inputs * shape->layers[l].outputs;
        sizes[GROUP_BIASES] += shape->layers[l].outputs;
    }
    for (size_t group = 0; group < GROUP_COUNT; group++)
        shape->group_starts[group + 1] = shape->group_starts[group] + sizes[group];
    shape->parameter_count = shape->group_starts[GROUP_COUNT];

    size_t weights = shape->group_starts[GROUP_WEIGHTS], biases = shape->group_starts[GROUP_BIASES];
    for (dense_layer *layer = shape->layers; layer < shape->layers + shape->layer_count; layer++) {
        layer->weights = weights;
        layer->biases = biases;
        weights += layer->inputs * layer->outputs;
        biases += layer->outputs;
    }
}

network_shape network_sizes(const problem *posed, const layer_list *hidden, size_t waves_per_number)
{
    network_shape shape = {.goal = posed->goal,
                           .encoder = encoder_sizes(&posed->features),
                           .waves_per_number = waves_per_number,
                           .layer_count = hidden->count + 1};
    shape.learned_inputs = shape.wave_count = shape.encoder.number_count * waves_per_number;

    size_t one_hots = 0, embedding_count = 0;
    for (size_t f = 0; f < posed->features.count; f++) {
        const column *feature = &posed->features.columns[f];
        size_t slots = feature->kind == COLUMN_CATEGORY ? encoder_slot_count(feature) : 0;
        if (slots > ONE_HOT_LIMIT) {
            shape.learned_inputs += EMBEDDING_WIDTH;
            embedding_count += slots * EMBEDDING_WIDTH;
        } else {
            one_hots += slots;
        }
    }

    size_t inputs = shape.learned_inputs + shape.encoder.value_count + one_hots;
    for (size_t l = 0; l < shape.layer_count; l++) {
        size_t outputs = l < hidden->count ? hidden->widths[l] : posed->goal.width;
        shape.layers[l] = (dense_layer){.inputs = inputs, .outputs = outputs};
        inputs = outputs;
    }
    place_parameters(&shape, embedding_count);
    return shape;
}

static void place_categories(const network_shape *shape, category_input *categories)
{
    size_t embedded_input = shape->wave_count;
    size_t one_hot_input = shape->learned_inputs + shape->encoder.value_count;
    size_t embeddings = shape->group_starts[GROUP_EMBEDDINGS];
    for (size_t c = 0; c < shape->encoder.category_count; c++) {
        size_t slots = shape->encoder.categories[c].slot_count;
        if (slots > ONE_HOT_LIMIT) {
            categories[c] = (category_input){true, embedded_input, embeddings};
            embedded_input += EMBEDDING_WIDTH;
            embeddings += slots * EMBEDDING_WIDTH;
        } else {
            categories[c] = (category_input){.first_input = one_hot_input};
            one_hot_input += slots;
        }
    }
}

covey_status network_shape_create(const problem *posed, const layer_list *hidden,
                                  size_t waves_per_number, arena *memory, network_shape *shape,
                                  covey_error *error)
{
    *shape = network_sizes(posed, hidden, waves_per_number);
    if (shape->layers[0].inputs == 0)
        return BAD_INPUT(error, "an MLP needs a feature that holds a number or a level");
    TRY(encoder_create(&posed->features, SCALE_BY_QUARTILES, memory, &shape->encoder, error));
    category_input *categories = ARENA_ARRAY(memory, category_input, shape->encoder.category_count);
    if (!categories)
        return NO_MEMORY(error);
    place_categories(shape, categories);
    shape->categories = categories;
    return COVEY_OK;
}

void network_input_features(const network_shape *shape, uint32_t *features)
{
    const row_encoder *encoder = &shape->encoder;
    for (size_t i = 0; i < shape->wave_count; i++)
        features[i] = encoder->value_features[i / shape->waves_per_number];
    for (size_t i = 0; i < encoder->value_count; i++)
        features[shape->learned_inputs + i] = encoder->value_features[i];
    for (size_t c = 0; c < encoder->category_count; c++) {
        const category_input *input = &shape->categories[c];
        size_t width = input->embedded ? EMBEDDING_WIDTH : encoder->categories[c].slot_count;
        for (size_t i = 0; i < width; i++)
            features[input->first_input + i] = encoder->categories[c].feature;
    }
}

bool network_is_finite(const network *model)
{
    for (size_t i = 0; i < model->shape->parameter_count; i++)
        if (!isfinite(model->parameters[i]))
            return false;
    return true;
}

covey_status network_store(const network *model, buffer *fitted, covey_error *error)
{
    const network_shape *shape = model->shape;
    buffer_put_u32(fitted, NETWORK_FORMAT);
    buffer_put_u32(fitted, (uint32_t)shape->waves_per_number);
    buffer_put_u32(fitted, (uint32_t)shape->layer_count - 1);
    for (size_t l = 0; l + 1 < shape->layer_count; l++)
        buffer_put_u32(fitted, (uint32_t)shape->layers[l].outputs);
    buffer_put(fitted, model->parameters, shape->parameter_count, sizeof(float));
    return buffer_status(fitted, error);
}

static bool read_hidden_layers(cursor *fitted, layer_list *hidden)
{
    hidden->count = cursor_u32(fitted);
    if (hidden->count < 1 || hidden->count > LAYER_LIMIT)
        return false;
    for (size_t l = 0; l < hidden->count; l++) {
        hidden->widths[l] = cursor_u32(fitted);
        if (hidden->widths[l] < 1 || hidden->widths[l] > LAYER_WIDTH_LIMIT)
            return false;
    }
    return true;
}

covey_status network_take_shape(const problem *posed, cursor *fitted, arena *memory,
                                network_shape *shape)
{
    uint32_t format = cursor_u32(fitted);
    uint32_t waves_per_number = cursor_u32(fitted);
    layer_list hidden;
    if (format != NETWORK_FORMAT || waves_per_number > WAVE_LIMIT ||
        !read_hidden_layers(fitted, &hidden))
        return COVEY_BAD_INPUT;
    return network_shape_create(posed, &hidden, waves_per_number, memory, shape, NULL);
}

covey_status network_load(const problem *posed, cursor fitted, arena *memory, const void **model)
{
    network *loaded = ARENA_ARRAY(memory, network, 1);
    network_shape *shape = ARENA_ARRAY(memory, network_shape, 1);
    if (memory->failed)
        return COVEY_NO_MEMORY;
    TRY(network_take_shape(posed, &fitted, memory, shape));
    *loaded = (network){shape, cursor_take(&fitted, shape->parameter_count, sizeof(float))};
    if (!cursor_finished(&fitted) || !network_is_finite(loaded))
        return COVEY_BAD_INPUT;
    *model = loaded;
    return COVEY_OK;
}
