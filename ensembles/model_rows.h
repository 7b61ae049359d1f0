/* Reading a table as a model sees it: its own columns, and the features that it generates. */
#ifndef COVEY_ENSEMBLES_MODEL_ROWS_H
#define COVEY_ENSEMBLES_MODEL_ROWS_H

#include "ensembles/model.h"
#include "src/table/read/source.h"

/* What to read, for source_read_as(). */
typedef struct {
    const feature_set *set;
    const column **wanted; /* the model's own columns, and then any extra one */
    size_t width;
    text_list kept; /* the caller's, and then the features whose words count */
    size_t users_kept;
    size_t *text_features; /* behind the latter, at the same places */
} model_reading;

/* Borrows the names. It lives in `memory`: check memory->failed. */
model_reading model_reading_make(const covey_model *model, text_list kept, text_list ignore,
                                 const column *extra, arena *memory);

/* Adds the generated features to rows that were read so. `wide` lives in `memory`, and has only the
 * caller's texts. */
covey_status model_widen_rows(const model_reading *how, const chunk *rows, arena *memory,
                              chunk *wide, covey_error *error);

/* As source_read_as(). Each row has a cell for every column of the model's feature_set, and then
 * one for `extra` unless that is NULL. Safe from several threads. */
covey_status model_read_rows(const covey_model *model, const covey_table *table,
                             const read_options *options, const column *extra, chunk_sink sink,
                             void *user, covey_error *error);

/* The same, and at the end the options' audience is warned of the columns that have drifted. */
covey_status model_watch_rows(const covey_model *model, const covey_table *table,
                              const read_options *options, const column *extra, chunk_sink sink,
                              void *user, covey_error *error);

#endif
