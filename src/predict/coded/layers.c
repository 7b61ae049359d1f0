#include "src/predict/coded/layers.h"

#include "ensembles/dense/forward.h"
#include "ensembles/fold_file.h"
#include "predictor/inference/workload.h"
#include "src/table/chunk.h"

#include <stdlib.h>

/* Beside a fold's list of columns, its bytes have no more than this before the parameters. */
enum { MOST_HEAD_BYTES = 128 };

typedef struct {
    coded_layers *owner;
    network_shape shape; /* as stored, and then with the wide layers' weights left out */
    network model;
    size_t unread_head; /* bytes that followed the shape, of those that were read for it */
    spread_part first_panels[LAYER_LIMIT + 1]; /* of the wide layers */
} spread_network;

static size_t panel_count(const dense_layer *layer)
{
    return divide_up(layer->outputs, layer_panel_units(layer));
}

static spread_part panel_of(const spread_network *self, size_t layer, size_t panel)
{
    const dense_layer *sizes = &self->shape.layers[layer];
    spread_part first = self->first_panels[layer];
    size_t before = panel * first.size, all = sizes->outputs * sizes->inputs * sizeof(float);
    return (spread_part){first.number + panel, first.offset + before,
                         size_min(first.size, all - before)};
}

/* While one panel is multiplied, the next is on its way. */
typedef struct {
    spread_request requests[2];
    float weights[];
} gathering;

static covey_status multiply_by_panels(const spread_network *self, size_t layer, gathering *room,
                                       const float *inputs, size_t rows, float *outputs,
                                       covey_error *error)
{
    const dense_layer *sizes = &self->shape.layers[layer];
    spread_store *store = &self->owner->panels;
    TRY(spread_ask(store, panel_of(self, layer, 0), &room->requests[0], error));
    for (size_t panel = 0; panel < panel_count(sizes); panel++) {
        spread_request *request = &room->requests[panel % 2];
        TRY(spread_gather(store, request, room->weights, error));
        spread_withdraw(store, request);
        if (panel + 1 < panel_count(sizes))
            TRY(spread_ask(store, panel_of(self, layer, panel + 1),
                           &room->requests[(panel + 1) % 2], error));
        for (size_t row = 0; row < rows; row += CHUNK_ROW_MULTIPLE)
            layer_multiply_panel(sizes, panel, room->weights, inputs + row * sizes->inputs,
                                 size_min(rows - row, CHUNK_ROW_MULTIPLE),
                                 outputs + row * sizes->outputs);
    }
    return COVEY_OK;
}

/* Rounding depends on the rows in a product, so those are as many as in any other mode. */
static covey_status multiply(void *context, const network *model, size_t layer, const float *inputs,
                             size_t rows, float *outputs, covey_error *error)
{
    const spread_network *self = context;
    const dense_layer *sizes = &self->shape.layers[layer];
    if (!layer_is_wide(sizes)) {
        for (size_t row = 0; row < rows; row += CHUNK_ROW_MULTIPLE)
            TRY(local_product.multiply(NULL, model, layer, inputs + row * sizes->inputs,
                                       size_min(rows - row, CHUNK_ROW_MULTIPLE),
                                       outputs + row * sizes->outputs, error));
        return COVEY_OK;
    }
    const spread_store *store = &self->owner->panels;
    gathering *room =
        malloc(sizeof *room + spread_room_bytes(store->group, self->first_panels[layer].size));
    if (!room)
        return NO_MEMORY(error);
    memset(room, 0, sizeof *room);
    atomic_fetch_add(&self->owner->gatherings, 1);
    covey_status status = multiply_by_panels(self, layer, room, inputs, rows, outputs, error);
    for (size_t i = 0; i < COUNT_OF(room->requests); i++)
        spread_withdraw(store, &room->requests[i]);
    free(room);
    return status;
}

static covey_status predict(const void *model, const frame *rows, float *outputs,
                            covey_error *error)
{
    const spread_network *self = model;
    dense_product product = {multiply, (void *)self, self->owner->plan.block_rows};
    return network_predict(&self->model, &product, rows, outputs, error);
}

static covey_status load_shape(const problem *posed, cursor head, arena *memory, const void **model)
{
    spread_network *self = ARENA_ARRAY(memory, spread_network, 1);
    if (!self)
        return COVEY_NO_MEMORY;
    TRY(network_take_shape(posed, &head, memory, &self->shape));
    self->unread_head = head.left;
    *model = self;
    return COVEY_OK;
}

/* For the folds alone: the member keeps its own kind. */
static const learner_kind spread_kind = {.name = "mlp", .load = load_shape, .predict = predict};

static covey_status hold_layer(spread_network *self, size_t layer, uint64_t offset,
                               covey_error *error)
{
    const dense_layer *sizes = &self->shape.layers[layer];
    coded_layers *owner = self->owner;
    size_t size = layer_panel_units(sizes) * sizes->inputs * sizeof(float);
    self->first_panels[layer] = (spread_part){owner->panel_count, offset, size};
    owner->panel_count += panel_count(sizes);
    void *room = malloc(spread_room_bytes(owner->panels.group, size));
    covey_status status = room ? COVEY_OK : NO_MEMORY(error);
    for (size_t panel = 0; status == COVEY_OK && panel < panel_count(sizes); panel++)
        status = spread_hold(&owner->panels, panel_of(self, layer, panel), room, error);
    free(room);
    return status;
}

/* Appends stored parameters to those that are kept, and changes their place to that among those. */
static covey_status keep(const file *source, uint64_t offset, size_t *place, size_t count,
                         buffer *kept, covey_error *error)
{
    uint64_t from = offset + *place * sizeof(float);
    *place = BUFFER_COUNT(kept, float);
    float *room = buffer_extend(kept, count, sizeof *room);
    return room ? file_read(source, from, room, count * sizeof *room, error) : NO_MEMORY(error);
}

/* `offset` is that of the parameters in the file. */
static covey_status load_parameters(spread_network *self, uint64_t offset, arena *memory,
                                    covey_error *error)
{
    network_shape *shape = &self->shape;
    const file *source = &self->owner->source;
    size_t count = shape->parameter_count;
    for (const dense_layer *layer = shape->layers; layer < shape->layers + shape->layer_count;
         layer++)
        count -= layer_is_wide(layer) ? layer->inputs * layer->outputs : 0;
    buffer kept = {.data = arena_alloc(memory, count, sizeof(float)),
                   .capacity = count * sizeof(float)};
    if (!kept.data)
        return NO_MEMORY(error);
    self->model = (network){shape, BUFFER_ITEMS(&kept, float)};
    TRY(keep(source, offset, &(size_t){0}, shape->group_starts[GROUP_WEIGHTS], &kept, error));
    for (size_t l = 0; l < shape->layer_count; l++) {
        dense_layer *layer = &shape->layers[l];
        TRY(keep(source, offset, &layer->biases, layer->outputs, &kept, error));
        TRY(layer_is_wide(layer)
                ? hold_layer(self, l, offset + layer->weights * sizeof(float), error)
                : keep(source, offset, &layer->weights, layer->inputs * layer->outputs, &kept,
                       error));
    }
    return COVEY_OK;
}

static covey_status load_fold(coded_layers *self, covey_model *model, size_t member,
                              fold_extent stored, const fitted_fold **loaded, covey_error *error)
{
    size_t columns = model->generated.columns.count;
    fold_extent head = {stored.offset,
                        size_min(stored.size, columns * sizeof(uint32_t) + MOST_HEAD_BYTES)};
    TRY(fold_file_load_as(&spread_kind, model, member, &self->source, head, &model->memory, loaded,
                          error));
    spread_network *made = (spread_network *)(*loaded)->model;
    made->owner = self;
    size_t before = head.size - made->unread_head;
    if (before + made->shape.parameter_count * sizeof(float) != stored.size)
        return fold_file_damaged(&self->source, member, error);
    return load_parameters(made, stored.offset + before, &model->memory, error);
}

static covey_status load_member(coded_layers *self, covey_model *model, size_t member,
                                covey_error *error)
{
    size_t folds = model->members[member].fold_count;
    fold_extent *extents = ARENA_ARRAY(&model->memory, fold_extent, folds);
    const fitted_fold **loaded = ARENA_ARRAY(&model->memory, const fitted_fold *, folds);
    if (model->memory.failed)
        return NO_MEMORY(error);
    TRY(fold_file_locate(model, member, &self->source, extents, error));
    TRY(fold_file_check(model, member, &self->source, error));
    for (size_t fold = 0; fold < folds; fold++)
        TRY(load_fold(self, model, member, extents[fold], &loaded[fold], error));
    model->members[member].loaded = loaded;
    return COVEY_OK;
}

covey_status coded_layers_confirm(const coded_layers *self, const covey_model *model,
                                  covey_error *error)
{
    return stamps_agree(model->stamp, stamp_of_descriptor(self->source.descriptor))
               ? COVEY_OK
               : FILE_CHANGED(self->source.path, error);
}

covey_status coded_layers_load(coded_layers *self, const covey_context *context, layer_plan plan,
                               covey_model *model, const char *path, covey_error *error)
{
    self->plan = plan;
    self->panels.own = context->depot;
    self->panels.rank = (size_t)context->rank;
    self->panels.group =
        spread_group_of(self->panels.rank, (size_t)context->size, plan.group_ranks, plan.tolerance);
    self->panels.source = &self->source;
    TRY(file_open(&self->source, path, error));
    covey_status status = COVEY_OK;
    for (size_t member = 0; status == COVEY_OK && member < model->member_count; member++)
        if (member_is_coded(model, member, NULL))
            status = load_member(self, model, member, error);
    TRY(coded_layers_confirm(self, model, error));
    return status == COVEY_OK ? model_read_members(model, path, NULL, error) : status;
}

void coded_layers_release(coded_layers *self)
{
    file_release(&self->source);
}
