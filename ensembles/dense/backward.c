#include "ensembles/dense/backward.h"

#include "ensembles/dense/kernels.h"
#include "ensembles/dense/product.h"
#include "src/base/cpu.h"
#include "src/base/random.h"

#include <math.h>
#include <string.h>

/* Going backwards, each matrix of `signals` is replaced by the gradient of the loss by it (for a
 * layer's outputs, by them before the activation), once nothing needs its values. */

VECTORISED static void start_from_outputs(objective goal, const network_batch *batch,
                                          float *outputs)
{
    float ideals[CLASS_LIMIT] = {0}, gradients[CLASS_LIMIT], hessians[CLASS_LIMIT];
    for (size_t r = 0; r < batch->count; r++, outputs += goal.width) {
        float target = batch->source->targets[batch->rows[r]];
        float weight = batch->source->weights[batch->rows[r]];
        size_t own = goal.width > 1 ? (size_t)target : 0; /* the other ideals are 0 */
        ideals[own] = objective_ideal(goal, target, own);
        goal.kind->differentiate(goal, outputs, ideals, goal.width, gradients, hessians);
        ideals[own] = 0;
        for (size_t k = 0; k < goal.width; k++)
            outputs[k] = weight * gradients[k];
    }
}

/* The gradient by the first `wanted` inputs of a layer. Rows of the result are a whole input apart.
 */
static void pass_back(const network *model, size_t layer, size_t rows, size_t wanted,
                      const network_pass *pass, float *by_input)
{
    const dense_layer *sizes = &model->shape->layers[layer];
    matrix_product product = {
        .rows = rows,
        .columns = wanted,
        .depth = sizes->outputs,
        .left = {pass->signals[layer + 1], sizes->outputs, .transposed = false},
        .right = {model->parameters + sizes->weights, sizes->inputs, .transposed = false},
    };
    product_compute(&product, by_input, sizes->inputs);
}

static void pass_back_through_activation(const network *model, size_t layer, size_t rows,
                                         network_pass *pass)
{
    size_t width = model->shape->layers[layer].inputs;
    pass_back(model, layer, rows, width, pass, pass->signals[layer]);
    dense_kernels.multiply(pass->signals[layer], pass->slopes[layer - 1], rows * width);
}

static void find_layer_gradient(const dense_layer *sizes, const float *inputs,
                                const float *by_output, size_t rows, float *gradient)
{
    matrix_product product = {
        .rows = sizes->outputs,
        .columns = sizes->inputs,
        .depth = rows,
        .left = {by_output, sizes->outputs, .transposed = true},
        .right = {inputs, sizes->inputs, .transposed = false},
    };
    product_compute(&product, gradient + sizes->weights, sizes->inputs);
    for (size_t r = 0; r < rows; r++)
        dense_kernels.add(gradient + sizes->biases, by_output + r * sizes->outputs, sizes->outputs);
}

/* Scaling an input is the same as scaling its weights, so the gradient by the scale's logarithm
 * follows from theirs. That saves the product that would pass the gradient back to every input. */
static void add_scale_gradient(const network *model, float *gradient)
{
    const dense_layer *first = &model->shape->layers[0];
    for (size_t unit = 0; unit < first->outputs; unit++) {
        size_t row = first->weights + unit * first->inputs;
        dense_kernels.add_products(gradient + model->shape->group_starts[GROUP_LOG_SCALES],
                                   model->parameters + row, gradient + row, first->inputs);
    }
}

static void add_learned_input_gradients(const network_shape *shape, size_t row, network_pass *pass,
                                        float *gradient)
{
    float *by_input = pass->signals[0] + row * shape->layers[0].inputs;
    dense_kernels.multiply(by_input, pass->scales, shape->learned_inputs);
    dense_kernels.wave_gradients(by_input, pass->wave_sources + row * shape->wave_count,
                                 pass->wave_slopes + row * shape->wave_count, shape->wave_count,
                                 gradient + shape->group_starts[GROUP_FREQUENCIES],
                                 gradient + shape->group_starts[GROUP_PHASES]);
    const int32_t *slots = pass->slots + row * shape->encoder.category_count;
    for (size_t c = 0; c < shape->encoder.category_count; c++) {
        const category_input *input = &shape->categories[c];
        if (input->embedded && slots[c] != NO_SLOT)
            dense_kernels.add(gradient + input->embeddings + (size_t)slots[c] * EMBEDDING_WIDTH,
                              by_input + input->first_input, EMBEDDING_WIDTH);
    }
}

void network_gradient(const network *model, const network_batch *batch, network_pass *pass,
                      float *gradient)
{
    const network_shape *shape = model->shape;
    memset(gradient, 0, shape->group_starts[GROUP_WEIGHTS] * sizeof *gradient);
    memset(gradient + shape->group_starts[GROUP_BIASES], 0,
           network_group_size(shape, GROUP_BIASES) * sizeof *gradient);

    network_forward(model, batch, pass);
    start_from_outputs(shape->goal, batch, pass->signals[shape->layer_count]);
    for (size_t l = shape->layer_count; l-- > 0;) {
        find_layer_gradient(&shape->layers[l], pass->signals[l], pass->signals[l + 1], batch->count,
                            gradient);
        if (l > 0)
            pass_back_through_activation(model, l, batch->count, pass);
    }
    add_scale_gradient(model, gradient);
    pass_back(model, 0, batch->count, shape->learned_inputs, pass, pass->signals[0]);
    for (size_t r = 0; r < batch->count; r++)
        add_learned_input_gradients(shape, r, pass, gradient);
}

covey_status network_add_importance(const network *model, const network_batch *batch, arena *memory,
                                    double *importance, covey_error *error)
{
    const network_shape *shape = model->shape;
    size_t width = shape->layers[0].inputs, rows = batch->count;
    float *by_input = ARENA_ARRAY(memory, float, rows *width);
    float *sums = ARENA_ARRAY(memory, float, width);
    uint32_t *features = ARENA_ARRAY(memory, uint32_t, width);
    double *changes = ARENA_ARRAY(memory, double, shape->encoder.feature_count);
    network_pass pass;
    TRY(network_pass_create(shape, rows, memory, &pass, error));

    network_forward(model, batch, &pass);
    random_stream random = {batch->seed}; /* random signs let one pass stand for all the scores */
    for (size_t i = 0; i < rows * shape->goal.width; i++)
        pass.signals[shape->layer_count][i] = random_next(&random) & 1 ? 1 : -1;
    for (size_t l = shape->layer_count - 1; l > 0; l--)
        pass_back_through_activation(model, l, rows, &pass);
    pass_back(model, 0, rows, width, &pass, by_input);

    network_input_features(shape, features);
    for (size_t r = 0; r < rows; r++)
        dense_kernels.add(sums, pass.signals[0] + r * width, width);
    for (size_t r = 0; r < rows; r++) {
        const float *inputs = pass.signals[0] + r * width;
        for (size_t i = 0; i < width; i++)
            changes[features[i]] += by_input[r * width + i] * (inputs[i] - sums[i] / (double)rows);
        for (size_t f = 0; f < shape->encoder.feature_count; f++) {
            importance[f] += fabs(changes[f]);
            changes[f] = 0;
        }
    }
    return COVEY_OK;
}
