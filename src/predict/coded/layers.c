#include "src/predict/coded/layers.h"

#include "ensembles/dense/forward.h"
#include "src/predict/coded/coded.h"

#include <float.h>

typedef struct coded_layer {
    matrix weights; /* borrowed from the model */
    operator_shape shape;
    operator_share *share;
    resident_operator *product; /* the root's */
} coded_layer;

typedef struct coded_fold {
    coded_layer *layers[LAYER_LIMIT + 1]; /* NULL for those that are not wide */
} coded_fold;

static covey_status read_weights(void *user, size_t row, size_t column, matrix to,
                                 covey_error *error)
{
    (void)error;
    const coded_layer *layer = user;
    matrix_copy(to, matrix_part(layer->weights, row, column, to.rows, to.columns));
    return COVEY_OK;
}

static covey_status add_fold(coded_layers *self, const covey_context *context, const network *model,
                             size_t tolerance, coded_fold *fold, covey_error *error)
{
    for (size_t l = 0; l < model->shape->layer_count; l++) {
        const dense_layer *sizes = &model->shape->layers[l];
        if (!layer_is_wide(sizes))
            continue;
        coded_layer *layer = fold->layers[l] = &self->layers[self->count++];
        layer->weights = matrix_packed((void *)(model->parameters + sizes->weights), sizes->outputs,
                                       sizes->inputs, COVEY_FLOAT32);
        layer->shape = (operator_shape){.rows = sizes->outputs,
                                        .columns = sizes->inputs,
                                        .precision = coded_precision(tolerance),
                                        .tolerance = tolerance};
        operator_source source = {read_weights, layer, "a layer's weights"};
        TRY(operator_share_of(context, &layer->shape, source, &layer->share, error));
    }
    return COVEY_OK;
}

covey_status coded_layers_create(coded_layers *self, const covey_context *context,
                                 const covey_model *model, size_t tolerance, covey_error *error)
{
    *self = (coded_layers){.model = model};
    self->is_coded = ARENA_ARRAY(&self->memory, bool, model->member_count);
    self->folds = ARENA_ARRAY(&self->memory, coded_fold *, model->member_count);
    size_t folds = 0;
    for (size_t m = 0; !self->memory.failed && m < model->member_count; m++) {
        self->is_coded[m] = member_is_coded(model, m, NULL);
        size_t count = self->is_coded[m] ? model->members[m].fold_count : 0;
        self->folds[m] = ARENA_ARRAY(&self->memory, coded_fold, count);
        folds += count;
    }
    self->layers = ARENA_ARRAY(&self->memory, coded_layer, folds * (LAYER_LIMIT + 1));
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t m = 0; m < model->member_count; m++) {
        const model_member *member = &model->members[m];
        for (size_t f = 0; self->is_coded[m] && f < member->fold_count; f++)
            TRY(add_fold(self, context, member->loaded[f]->model, tolerance, &self->folds[m][f],
                         error));
    }
    return COVEY_OK;
}

covey_status coded_layers_run(coded_layers *self, const task_call *call, covey_error *error)
{
    operator_share *share = self->layers[call->task - FIRST_LAYER_TASK].share;
    covey_status status = operator_share_run(share, call, error);
    operator_share_rest(share);
    return status;
}

covey_status coded_layers_encode(coded_layers *self, rounds *series, covey_error *error)
{
    for (size_t i = 0; i < self->count; i++)
        TRY(operator_create(series, &self->layers[i].shape, FIRST_LAYER_TASK + i,
                            &self->layers[i].product, error));
    return COVEY_OK;
}

static bool are_finite(const float *values, size_t count)
{
    int finite = 1;
    for (size_t i = 0; i < count; i++)
        finite &= fabsf(values[i]) <= FLT_MAX;
    return finite;
}

/* A code would spread an overflow to other units, so inputs that hold one are multiplied here. */
static covey_status multiply(void *context, const network *model, size_t layer, const float *inputs,
                             size_t rows, float *outputs, covey_error *error)
{
    const coded_layer *coded = ((const coded_fold *)context)->layers[layer];
    const dense_layer *sizes = &model->shape->layers[layer];
    if (!coded || !are_finite(inputs, rows * sizes->inputs))
        return local_product.multiply(local_product.context, model, layer, inputs, rows, outputs,
                                      error);
    matrix x = matrix_packed((void *)inputs, rows, sizes->inputs, COVEY_FLOAT32);
    matrix y = matrix_packed(outputs, rows, sizes->outputs, COVEY_FLOAT32);
    covey_status status =
        operator_apply(coded->product, matrix_transpose(x), matrix_transpose(y), error);
    operator_rest(coded->product);
    return status;
}

covey_status coded_layers_predict(coded_layers *self, size_t member, size_t fold, const frame *rows,
                                  size_t round_rows, float *outputs, covey_error *error)
{
    dense_product product = {multiply, &self->folds[member][fold], round_rows};
    const fitted_fold *loaded = self->model->members[member].loaded[fold];
    frame seen = fold_frame(loaded, rows);
    return network_predict(loaded->model, &product, &seen, outputs, error);
}

operator_tally coded_layers_count(const coded_layers *self)
{
    operator_tally total = {0};
    for (size_t i = 0; i < self->count && self->layers[i].product; i++) {
        operator_tally tally = operator_count(self->layers[i].product);
        total.decoded_blocks += tally.decoded_blocks;
        total.recomputed_blocks += tally.recomputed_blocks;
    }
    return total;
}

void coded_layers_release(coded_layers *self)
{
    for (size_t i = 0; i < self->count; i++) {
        operator_free(self->layers[i].product);
        operator_share_free(self->layers[i].share);
    }
    arena_release(&self->memory);
    *self = (coded_layers){0};
}
