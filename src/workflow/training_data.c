#include "src/workflow/training_data.h"

#include "src/base/files.h"

#include <string.h>

static covey_status gather_hold_out(training_data *data, const char *source, arena *passing,
                                    covey_error *error)
{
    shard_labels labels;
    fold_plan one_fit;
    fold_rows usable;
    TRY(labels_read(&data->design, &data->hold_out_table, 0, source, passing, &labels, error));
    if (labels.usable_rows == 0)
        return BAD_INPUT(error, "%s has no row with a target that the training table has", source);
    TRY(folds_assign(&labels, data->design.posed.goal, 1, passing, &one_fit, error));
    TRY(folds_split(&one_fit, &labels, 0, passing, &usable, error));
    labelled_frame all = labels_attach(&data->design, &data->hold_out_table, 0, &labels);
    return labels_gather(&all, usable.training, usable.training_count, &data->memory,
                         &data->hold_out, error);
}

covey_status training_data_open_hold_out(training_data *data, const char *path, const char *source,
                                         covey_error *error)
{
    TRY(prepared_open(&data->hold_out_table, path, error));
    arena passing = {0};
    covey_status status = gather_hold_out(data, source, &passing, error);
    arena_release(&passing);
    return status;
}

void training_data_write_briefing(training_data *data, buffer *briefing)
{
    const char *hold_out = data->hold_out_table.opened.path;
    buffer_put_string(briefing, data->source);
    buffer_put_string(briefing, path_for_other_ranks(data->table.opened.path, &data->memory));
    buffer_put_string(briefing, hold_out ? path_for_other_ranks(hold_out, &data->memory) : "");
    buffer_put_u64(briefing, data->holding_out);
    buffer_put_u64(briefing, data->folds_wanted);
    design_write(&data->design, briefing);
}

covey_status training_data_read_briefing(training_data *data, cursor *briefing, covey_error *error)
{
    data->source = arena_printf(&data->memory, "%s", cursor_string(briefing));
    const char *table = cursor_string(briefing), *hold_out = cursor_string(briefing);
    data->holding_out = (hold_out_kind)cursor_u64(briefing);
    data->folds_wanted = cursor_u64(briefing);
    if (!data->source)
        return NO_MEMORY(error);
    TRY(file_check_shared(table, error));
    TRY(prepared_open(&data->table, table, error));
    TRY(design_read(&data->design, &data->table, briefing, error));
    return *hold_out ? training_data_open_hold_out(data, hold_out, data->source, error) : COVEY_OK;
}

covey_status training_data_label_shard(const training_data *data, size_t index, arena *memory,
                                       training_shard *shard, covey_error *error)
{
    const training_design *design = &data->design;
    TRY(labels_read(design, &data->table, index, data->source, memory, &shard->labels, error));
    shard->rows = labels_attach(design, &data->table, index, &shard->labels);
    if (data->holding_out == HOLD_OUT_SAMPLED)
        return folds_around_hold_out(design, &shard->labels, memory, &shard->folds, error);
    return folds_assign(&shard->labels, design->posed.goal, data->folds_wanted, memory,
                        &shard->folds, error);
}

static covey_status keep_shard(training_data *data, size_t index, covey_error *error)
{
    if (!data->shards)
        data->shards = ARENA_ARRAY(&data->memory, training_shard *, data->table.shard_count);
    if (!data->shards)
        return NO_MEMORY(error);
    if (data->shards[index])
        return COVEY_OK;
    training_shard *shard = ARENA_ARRAY(&data->memory, training_shard, 1);
    if (!shard)
        return NO_MEMORY(error);
    TRY(prepared_verify_shard(&data->table, index, error));
    TRY(training_data_label_shard(data, index, &data->memory, shard, error));
    data->shards[index] = shard;
    return COVEY_OK;
}

covey_status training_data_borrow_shard(training_data *data, size_t index,
                                        const training_shard **shard, covey_error *error)
{
    pthread_mutex_lock(&data->lock);
    covey_status status = keep_shard(data, index, error);
    *shard = status == COVEY_OK ? data->shards[index] : NULL;
    pthread_mutex_unlock(&data->lock);
    return status;
}

/* A whole_table while it is being filled. */
typedef struct {
    float *targets, *weights;
    uint32_t *training;
    size_t rows, training_count;
} joined_labels;

static covey_status join_shard(const training_data *data, size_t index, arena *passing,
                               joined_labels *joined, covey_error *error)
{
    training_shard shard;
    fold_rows split;
    TRY(prepared_verify_shard(&data->table, index, error));
    TRY(training_data_label_shard(data, index, passing, &shard, error));
    TRY(folds_split(&shard.folds, &shard.labels, 0, passing, &split, error));
    memcpy(joined->targets + joined->rows, shard.labels.targets, shard.labels.rows * sizeof(float));
    memcpy(joined->weights + joined->rows, shard.labels.weights, shard.labels.rows * sizeof(float));
    for (size_t i = 0; i < split.training_count; i++)
        joined->training[joined->training_count++] = (uint32_t)joined->rows + split.training[i];
    joined->rows += shard.labels.rows;
    return COVEY_OK;
}

static covey_status keep_whole(training_data *data, covey_error *error)
{
    const training_design *design = &data->design;
    joined_labels joined = {.targets = ARENA_ARRAY(&data->memory, float, data->table.rows),
                            .weights = ARENA_ARRAY(&data->memory, float, data->table.rows),
                            .training = ARENA_ARRAY(&data->memory, uint32_t, data->table.rows)};
    if (data->memory.failed)
        return NO_MEMORY(error);
    for (size_t index = 0; index < data->table.shard_count; index++) {
        arena passing = {0};
        covey_status status = join_shard(data, index, &passing, &joined, error);
        arena_release(&passing);
        TRY(status);
    }
    frame rows = prepared_all_values(&data->table, design->position, design->posed.features.count);
    data->whole = (whole_table){
        {rows, joined.targets, joined.weights}, joined.training, joined.training_count};
    return COVEY_OK;
}

covey_status training_data_borrow_whole(training_data *data, const whole_table **whole,
                                        covey_error *error)
{
    pthread_mutex_lock(&data->lock);
    covey_status status = data->whole.training ? COVEY_OK : keep_whole(data, error);
    pthread_mutex_unlock(&data->lock);
    *whole = &data->whole;
    return status;
}

void training_data_release(training_data *data)
{
    design_release(&data->design);
    prepared_close(&data->hold_out_table);
    prepared_close(&data->table);
    arena_release(&data->memory);
    pthread_mutex_destroy(&data->lock);
}
