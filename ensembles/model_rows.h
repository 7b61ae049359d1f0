/* Reading a table as a model sees it: its own columns, and the features that it generates. */
#ifndef COVEY_ENSEMBLES_MODEL_ROWS_H
#define COVEY_ENSEMBLES_MODEL_ROWS_H

#include "ensembles/model.h"
#include "src/table/read/source.h"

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
