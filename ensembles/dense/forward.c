#include "ensembles/dense/forward.h"

#include "ensembles/dense/kernels.h"
#include "ensembles/dense/product.h"
#include "ensembles/fast_exp.h"
#include "src/base/cpu.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/table/cells.h"
#include "src/table/chunk.h"

enum { ROWS_AHEAD = 4 };

/* Each panel has the inputs packed anew, which needs many units to pay. */
enum { PANEL_WEIGHTS = 1 << 19, PANEL_UNIT_MULTIPLE = 256 };

size_t layer_panel_units(const dense_layer *layer)
{
    size_t multiples = size_max(PANEL_WEIGHTS / PANEL_UNIT_MULTIPLE / layer->inputs, 1);
    return size_min(multiples * PANEL_UNIT_MULTIPLE, layer->outputs);
}

void layer_multiply_panel(const dense_layer *layer, size_t panel, const float *weights,
                          const float *inputs, size_t rows, float *outputs)
{
    size_t units = layer_panel_units(layer), first = panel * units;
    matrix_product product = {
        .rows = rows,
        .columns = size_min(units, layer->outputs - first),
        .depth = layer->inputs,
        .left = {inputs, layer->inputs, .transposed = false},
        .right = {weights, layer->inputs, .transposed = true},
    };
    product_compute(&product, outputs + first, layer->outputs);
}

static covey_status multiply_locally(void *context, const network *model, size_t layer,
                                     const float *inputs, size_t rows, float *outputs,
                                     covey_error *error)
{
    (void)context;
    (void)error;
    const dense_layer *sizes = &model->shape->layers[layer];
    size_t units = layer_panel_units(sizes);
    for (size_t first = 0; first < sizes->outputs; first += units)
        layer_multiply_panel(sizes, first / units,
                             model->parameters + sizes->weights + first * sizes->inputs, inputs,
                             rows, outputs);
    return COVEY_OK;
}

const dense_product local_product = {multiply_locally, NULL, CHUNK_ROW_MULTIPLE};

static covey_status create_without_slopes(const network_shape *shape, size_t rows, arena *memory,
                                          network_pass *pass, covey_error *error)
{
    *pass = (network_pass){
        .cells = ARENA_ARRAY(memory, double, shape->encoder.feature_count),
        .values = ARENA_ARRAY(memory, double, shape->encoder.value_count),
        .scales = ARENA_ARRAY(memory, float, shape->layers[0].inputs),
        .slots = ARENA_ARRAY(memory, int32_t, rows * shape->encoder.category_count),
        .wave_sources = ARENA_ARRAY(memory, float, rows * shape->wave_count),
        .wave_slopes = ARENA_ARRAY(memory, float, rows * shape->wave_count),
        .signals = {ARENA_ARRAY(memory, float, rows * shape->layers[0].inputs)},
    };
    for (size_t l = 0; l < shape->layer_count; l++)
        pass->signals[l + 1] = ARENA_ARRAY(memory, float, rows * shape->layers[l].outputs);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status network_pass_create(const network_shape *shape, size_t rows, arena *memory,
                                 network_pass *pass, covey_error *error)
{
    TRY(create_without_slopes(shape, rows, memory, pass, error));
    for (size_t l = 0; l + 1 < shape->layer_count; l++)
        pass->slopes[l] = ARENA_ARRAY(memory, float, rows * shape->layers[l].outputs);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static void find_scales(const network *model, network_pass *pass)
{
    const float *logarithms = model->parameters + model->shape->group_starts[GROUP_LOG_SCALES];
    for (size_t i = 0; i < model->shape->layers[0].inputs; i++)
        pass->scales[i] = fast_exp(logarithms[i]);
}

static void put_waves(const network *model, const float *numbers, size_t place, network_pass *pass,
                      float *inputs)
{
    const network_shape *shape = model->shape;
    float *sources = pass->wave_sources + place * shape->wave_count;
    for (size_t number = 0, wave = 0; wave < shape->wave_count; number++)
        for (size_t k = 0; k < shape->waves_per_number; k++)
            sources[wave++] = numbers[number];
    dense_kernels.waves(sources, model->parameters + shape->group_starts[GROUP_FREQUENCIES],
                        model->parameters + shape->group_starts[GROUP_PHASES], shape->wave_count,
                        inputs, pass->wave_slopes + place * shape->wave_count);
}

static void put_categories(const network *model, const int32_t *slots, float *inputs)
{
    for (size_t c = 0; c < model->shape->encoder.category_count; c++) {
        const category_input *input = &model->shape->categories[c];
        if (slots[c] == NO_SLOT)
            continue;
        size_t slot = (size_t)slots[c];
        if (input->embedded)
            memcpy(inputs + input->first_input,
                   model->parameters + input->embeddings + slot * EMBEDDING_WIDTH,
                   EMBEDDING_WIDTH * sizeof *inputs);
        else
            inputs[input->first_input + slot] = 1;
    }
}

/* As in a table of images. Such rows are read where they lie, without being widened first. */
static bool holds_only_adjacent_bytes(const row_encoder *encoder, const frame *rows)
{
    size_t count = encoder->feature_count;
    return rows->type == CELL_U8 && encoder->category_count == 0 && encoder->value_count == count &&
           rows->position[count - 1] - rows->position[0] == count - 1;
}

static void put_values(const row_encoder *encoder, const frame *rows, size_t row,
                       network_pass *pass, float *values, int32_t *slots)
{
    if (holds_only_adjacent_bytes(encoder, rows)) {
        const uint8_t *bytes =
            (const uint8_t *)rows->values + row * rows->width + rows->position[0];
        dense_kernels.scale_and_clip_bytes(bytes, encoder->centres, encoder->factors,
                                           encoder->number_count, values);
        return;
    }
    encoder_read(encoder, rows, row, pass->cells, pass->values, slots);
    dense_kernels.scale_and_clip(pass->cells, encoder->centres, encoder->factors,
                                 encoder->number_count, values);
    for (size_t flag = encoder->number_count; flag < encoder->value_count; flag++)
        values[flag] = (float)pass->values[flag];
}

/* Makes row `place` of the first layer's inputs from row `row` of the frame. */
static void put_inputs(const network *model, const frame *rows, size_t row, size_t place,
                       network_pass *pass)
{
    const network_shape *shape = model->shape;
    const row_encoder *encoder = &shape->encoder;
    size_t width = shape->layers[0].inputs;
    float *inputs = pass->signals[0] + place * width, *values = inputs + shape->learned_inputs;
    int32_t *slots = pass->slots + place * encoder->category_count;

    if (encoder->category_count > 0)
        memset(inputs, 0, width * sizeof *inputs);
    put_values(encoder, rows, row, pass, values, slots);
    put_waves(model, values, place, pass, inputs);
    put_categories(model, slots, inputs);
    dense_kernels.multiply(inputs, pass->scales, width);
}

/* Without a batch, nothing is dropped and no slopes are kept. */
static void activate_layer(const network *model, size_t layer, const network_batch *batch,
                           size_t rows, network_pass *pass)
{
    size_t width = model->shape->layers[layer].outputs;
    const float *biases = model->parameters + model->shape->layers[layer].biases;
    for (size_t r = 0; r < rows; r++) {
        float *units = pass->signals[layer + 1] + r * width;
        if (batch) {
            uint64_t key =
                random_derive(batch->seed, (uint64_t)batch->rows[r] * LAYER_LIMIT + layer);
            dense_kernels.activate_and_drop(units, biases, width, batch->dropout, (uint32_t)key,
                                            pass->slopes[layer] + r * width);
        } else {
            dense_kernels.activate(units, biases, width);
        }
    }
}

/* Scores are bounded, NaN too, so that even absurd weights give finite outputs. */
static void finish_outputs(const network *model, size_t rows, float *scores)
{
    const float bound = 1e12F;
    const dense_layer *last = &model->shape->layers[model->shape->layer_count - 1];
    const float *biases = model->parameters + last->biases;
    for (float *row = scores; row < scores + rows * last->outputs; row += last->outputs) {
        for (size_t k = 0; k < last->outputs; k++) {
            float score = row[k] + biases[k];
            score = score > -bound ? score : -bound;
            row[k] = score < bound ? score : bound;
        }
    }
    objective_link(model->shape->goal, scores, rows, scores);
}

static covey_status run_layers(const network *model, const dense_product *product,
                               const network_batch *batch, size_t rows, network_pass *pass,
                               covey_error *error)
{
    size_t layer_count = model->shape->layer_count;
    for (size_t l = 0; l < layer_count; l++) {
        TRY(product->multiply(product->context, model, l, pass->signals[l], rows,
                              pass->signals[l + 1], error));
        if (l + 1 < layer_count)
            activate_layer(model, l, batch, rows, pass);
    }
    finish_outputs(model, rows, pass->signals[layer_count]);
    return COVEY_OK;
}

/* A batch's rows are scattered over the table, where the processor can't foresee them. */
ALWAYS_INLINE void prefetch_row(const labelled_frame *source, size_t row)
{
    size_t size = source->rows.width * cell_size(source->rows.type);
    const char *cells = (const char *)source->rows.values + row * size;
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch(cells + at, 0, 2);
    __builtin_prefetch(cells + size - 1, 0, 2);
}

void network_forward(const network *model, const network_batch *batch, network_pass *pass)
{
    find_scales(model, pass);
    for (size_t r = 0; r < batch->count; r++) {
        if (r + ROWS_AHEAD < batch->count)
            prefetch_row(batch->source, batch->rows[r + ROWS_AHEAD]);
        put_inputs(model, &batch->source->rows, batch->rows[r], r, pass);
    }
    run_layers(model, &local_product, batch, batch->count, pass, NULL); /* which can't fail */
}

static covey_status predict_blocks(const network *model, const dense_product *product,
                                   const frame *rows, arena *memory, float *outputs,
                                   covey_error *error)
{
    const network_shape *shape = model->shape;
    network_pass pass;
    size_t block_rows = product->block_rows;
    TRY(create_without_slopes(shape, size_min(rows->rows, block_rows), memory, &pass, error));
    find_scales(model, &pass);
    for (size_t first = 0; first < rows->rows; first += block_rows) {
        size_t count = size_min(rows->rows - first, block_rows);
        for (size_t r = 0; r < count; r++)
            put_inputs(model, rows, first + r, r, &pass);
        TRY(run_layers(model, product, NULL, count, &pass, error));
        memcpy(outputs + first * shape->goal.width, pass.signals[shape->layer_count],
               count * shape->goal.width * sizeof *outputs);
    }
    return COVEY_OK;
}

covey_status network_predict(const network *model, const dense_product *product, const frame *rows,
                             float *outputs, covey_error *error)
{
    arena memory = rows->work;
    uint64_t mode = cpu_flush_subnormals();
    covey_status status = predict_blocks(model, product, rows, &memory, outputs, error);
    cpu_restore_mode(mode);
    arena_release(&memory);
    return status;
}
