/* A rank's side of the mode "coded": networks whose wide layers are spread over the ranks, and are
 * gathered a panel at a time as rows pass through them. */
#ifndef COVEY_PREDICT_CODED_LAYERS_H
#define COVEY_PREDICT_CODED_LAYERS_H

#include "coding/erasure/spread.h"
#include "ensembles/model.h"
#include "src/runtime/context.h"

typedef struct {
    size_t tolerance;
    size_t group_ranks; /* the least in a group, which holds all the layers */
    size_t block_rows;  /* that pass through a layer at once; a multiple of CHUNK_ROW_MULTIPLE */
} layer_plan;

/* Zero it first. */
typedef struct {
    layer_plan plan;
    file source;
    spread_store panels;
    size_t panel_count;
    atomic_size_t gatherings; /* of whole layers */
} coded_layers;

/* Loads all members into `model`, an outline of `path`, which then predicts with the same bits as a
 * whole one, in tasks of the stage in force. Call coded_layers_release() afterwards, on failure
 * too.
 */
covey_status coded_layers_load(coded_layers *self, const covey_context *context, layer_plan plan,
                               covey_model *model, const char *path, covey_error *error);

/* Fails if the file is no longer the one that `model` was read from. */
covey_status coded_layers_confirm(const coded_layers *self, const covey_model *model,
                                  covey_error *error);

void coded_layers_release(coded_layers *self);

#endif
