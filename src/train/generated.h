/* A training job's generated features, as every rank knows them. Their values lie in a scratch
 * file: those that come from targets once for each fold, without the targets that it holds out. */
#ifndef COVEY_TRAIN_GENERATED_H
#define COVEY_TRAIN_GENERATED_H

#include "ensembles/features/view.h"
#include "ensembles/spec.h"
#include "src/base/window.h"

/* A row of the file is a slot of `shard_rows` for each shard, and then the shared hold-out. */
typedef struct {
    uint64_t shard_rows, rows;
    uint64_t folds;
} value_layout;

/* The bytes that a recipe's values take: whole pages, since ranks write them side by side. */
uint64_t value_layout_size(const value_layout *layout, const feature_recipe *recipe, size_t width);

/* Where among those the values of feature `k` start. */
uint64_t value_layout_offset(const value_layout *layout, const feature_recipe *recipe, size_t width,
                             size_t fold, size_t k);

/* A zeroed one is closed. */
typedef struct {
    arena memory;
    feature_set set; /* only the root's has what the features have learned */
    value_layout layout;
    size_t basic_columns; /* the first of the set, which no screening chose */
    const bool *is_seen;  /* with features=all, for each column in each fold */

    const feature_view *views;
    const uint64_t *offsets; /* of each entry in the file */
    file values;
    file_window mapped;
} generated_features;

/* Set `layout`, `basic_columns` and `is_seen` first, unless there are no `entries`. Borrows those
 * and the problem. `path` is that of the values. */
covey_status generated_open(generated_features *self, const problem *posed, cursor entries,
                            const char *path, covey_error *error);

void generated_write_setup(generated_features *self, buffer *setup);
covey_status generated_read_setup(generated_features *self, const problem *posed, cursor *setup,
                                  covey_error *error);

/* What the member sees in that fold, which may be no feature at all. */
const feature_view *generated_view(const generated_features *self, const member_spec *spec,
                                   size_t fold);

/* Equal for views whose fits could stand in for each other; 0 for the table's own features. */
uint64_t generated_view_hash(const feature_view *view);

/* Of a generated column, from the first row of a shard on. */
const float *generated_values(const generated_features *self, size_t index, size_t fold,
                              size_t shard);

void generated_release(generated_features *self);

#endif
