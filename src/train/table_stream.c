#include "src/train/table_stream.h"

static size_t rows_of_shard(const shard_stream *stream, size_t shard)
{
    return prepared_shard_rows(&((const table_stream *)stream)->data->table, shard);
}

static void close_range(const shard_stream *stream, row_range range)
{
    const table_stream *self = (const table_stream *)stream;
    if (range.only_labels)
        window_drop_pages(&self->data->labels);
    else if (self->caching)
        shard_cache_unpin(self->data->cache, range.shard);
    else
        training_data_drop_pages(self->data);
}

static covey_status open_range(const shard_stream *stream, row_range range, arena *memory,
                               chosen_rows *lent, covey_error *error)
{
    const table_stream *self = (const table_stream *)stream;
    uint32_t *chosen = ARENA_ARRAY(memory, uint32_t, range.count);
    if (!chosen)
        return NO_MEMORY(error);
    training_shard viewed = training_data_view_shard(self->data, range.shard);
    void *content = &viewed;
    if (!range.only_labels)
        TRY(self->caching
                ? shard_cache_pin(self->data->cache, range.shard, self->caching, &content, error)
                : prepared_verify_shard(&self->data->table, range.shard, error));
    const training_shard *shard = content;
    *lent = (chosen_rows){{frame_slice(&shard->rows.rows, range.first, range.count),
                           shard->rows.targets + range.first, shard->rows.weights + range.first},
                          chosen,
                          0};
    for (uint32_t row = 0; row < range.count; row++)
        if (lent->all.weights[row] > 0 && shard->folds.fold[range.first + row] != self->fold)
            chosen[lent->count++] = row;
    if (range.only_labels)
        return COVEY_OK;
    covey_status status = fit_view_apply(self->view, (row_origin){range.shard, range.first}, memory,
                                         &lent->all, error);
    if (status != COVEY_OK)
        close_range(stream, range);
    return status;
}

table_stream table_stream_of(const fit_view *view, task_control *caching)
{
    const training_data *data = view->data;
    return (table_stream){
        {data->table.rows, data->table.shard_count, rows_of_shard, open_range, close_range},
        data,
        view->fold,
        view,
        caching};
}

void table_stream_count(const table_stream *rows, size_t *chosen, size_t *held_out)
{
    *chosen = *held_out = 0;
    for (size_t index = 0; index < rows->stream.shard_count; index++) {
        training_shard shard = training_data_view_shard(rows->data, index);
        size_t in_fold = 0;
        for (size_t row = 0; row < shard.labels.rows; row++)
            in_fold += shard.folds.fold[row] == rows->fold;
        *held_out += in_fold;
        *chosen += shard.labels.usable_rows - in_fold;
        window_drop_pages(&rows->data->labels);
    }
}

static covey_status gather_from_shard(const table_stream *rows, size_t index, arena *passing,
                                      labelled_frame *gathered, size_t *filled, covey_error *error)
{
    training_shard shard;
    fold_rows split;
    TRY(training_data_borrow_shard(rows->data, index, &shard, error));
    TRY(folds_split(&shard.folds, &shard.labels, rows->fold, passing, &split, error));
    TRY(fit_view_copy(rows->view, (row_origin){index, 0}, &shard.rows, split.held_out,
                      split.held_out_count, gathered, *filled, error));
    *filled += split.held_out_count;
    return COVEY_OK;
}

covey_status table_stream_gather_fold(const table_stream *rows, size_t count, arena *memory,
                                      labelled_frame *gathered, covey_error *error)
{
    training_shard first = training_data_view_shard(rows->data, 0);
    TRY(fit_view_make_room(rows->view, &first.rows, count, memory, gathered, error));
    for (size_t index = 0, filled = 0; index < rows->stream.shard_count; index++) {
        arena passing = {0};
        covey_status status = gather_from_shard(rows, index, &passing, gathered, &filled, error);
        arena_release(&passing);
        training_data_drop_pages(rows->data);
        TRY(status);
    }
    return COVEY_OK;
}
