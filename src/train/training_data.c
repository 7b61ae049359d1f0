#include "src/train/training_data.h"

#include "src/base/sizes.h"
#include "src/train/label_file.h"

#include <libgen.h>
#include <stdlib.h>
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
    prepared_drop_pages(&data->hold_out_table);
    return status;
}

covey_status training_data_open_labels(training_data *data, const char *path, covey_error *error)
{
    size_t size = data->table.shard_count * label_record_size(&data->table);
    char *folder = arena_printf(&data->memory, "%s", path);
    if (!folder)
        return NO_MEMORY(error);
    data->scratch_folder = dirname(folder);
    TRY(file_open(&data->label_file, path, error));
    if (file_size(&data->label_file) != size)
        return FAIL(error, COVEY_FAILED,
                    "%s does not fit the table. Did the table change during the job?", path);
    return window_open(&data->labels, &data->label_file, 0, size, false, error);
}

void training_data_write_setup(training_data *data, buffer *setup)
{
    const char *hold_out = data->hold_out_table.opened.path;
    buffer_put_string(setup, data->source);
    buffer_put_string(setup, path_for_other_ranks(data->table.opened.path, &data->memory));
    buffer_put_string(setup, hold_out ? path_for_other_ranks(hold_out, &data->memory) : "");
    buffer_put_string(setup, path_for_other_ranks(data->label_file.path, &data->memory));
    buffer_put(setup, &data->table.opened.stamp, 1, sizeof(file_stamp));
    buffer_put_u64(setup, data->forms);
    buffer_put_u64(setup, data->holding_out);
    buffer_put_u64(setup, data->folds_wanted);
    design_write(&data->design, setup);
}

covey_status training_data_read_setup(training_data *data, cursor *setup, covey_error *error)
{
    if (data->source)
        return COVEY_OK;
    data->source = arena_printf(&data->memory, "%s", cursor_string(setup));
    const char *table = cursor_string(setup), *hold_out = cursor_string(setup);
    const char *labels = cursor_string(setup);
    file_stamp version;
    cursor_copy(setup, &version, sizeof version);
    data->forms = (unsigned)cursor_u64(setup);
    data->holding_out = (hold_out_kind)cursor_u64(setup);
    data->folds_wanted = cursor_u64(setup);
    if (!data->source)
        return NO_MEMORY(error);
    TRY(file_check_shared(table, error));
    TRY(prepared_open(&data->table, table, error));
    TRY(prepared_check_version(&data->table, version, error));
    TRY(design_read(&data->design, &data->table, setup, error));
    TRY(file_check_shared(labels, error));
    TRY(training_data_open_labels(data, labels, error));
    return *hold_out ? training_data_open_hold_out(data, hold_out, data->source, error) : COVEY_OK;
}

training_shard training_data_view_shard(const training_data *data, size_t index)
{
    const uint8_t *record = data->labels.bytes + index * label_record_size(&data->table);
    training_shard shard;
    label_record_view(record, &data->table, index, &shard.labels, &shard.folds, &shard.marks);
    shard.rows = labels_attach(&data->design, &data->table, index, &shard.labels);
    return shard;
}

covey_status training_data_borrow_shard(const training_data *data, size_t index,
                                        training_shard *shard, covey_error *error)
{
    *shard = training_data_view_shard(data, index);
    return prepared_verify_shard(&data->table, index, error);
}

void training_data_drop_pages(const training_data *data)
{
    prepared_drop_pages(&data->table);
    window_drop_pages(&data->labels);
}

void training_data_vacate(training_data *data)
{
    shard_cache_vacate(data->cache, training_data_shard_bytes(data));
    training_data_drop_pages(data);
}

size_t training_data_shard_bytes(const training_data *data)
{
    return prepared_shard_bytes(&data->table, data->forms) + label_record_size(&data->table);
}

covey_status training_data_join_labels(const training_data *data, arena *memory,
                                       labelled_frame *joined, covey_error *error)
{
    float *targets = ARENA_ARRAY(memory, float, data->table.rows);
    float *weights = ARENA_ARRAY(memory, float, data->table.rows);
    if (memory->failed)
        return NO_MEMORY(error);
    *joined = (labelled_frame){.targets = targets, .weights = weights};
    for (size_t index = 0; index < data->table.shard_count; index++) {
        shard_labels labels = training_data_view_shard(data, index).labels;
        memcpy(targets + joined->rows.rows, labels.targets, labels.rows * sizeof *targets);
        memcpy(weights + joined->rows.rows, labels.weights, labels.rows * sizeof *weights);
        joined->rows.rows += labels.rows;
        window_drop_pages(&data->labels);
    }
    return COVEY_OK;
}

static covey_status keep_whole(training_data *data, covey_error *error)
{
    const training_design *design = &data->design;
    whole_table whole = {0};
    uint32_t *training = ARENA_ARRAY(&data->memory, uint32_t, data->table.rows);
    TRY(training_data_join_labels(data, &data->memory, &whole.rows, error));
    for (size_t index = 0, first = 0; index < data->table.shard_count; index++) {
        training_shard shard;
        TRY(training_data_borrow_shard(data, index, &shard, error));
        for (size_t row = 0; row < shard.labels.rows; row++)
            if (shard.labels.weights[row] > 0 && shard.folds.fold[row] != 0)
                training[whole.training_count++] = (uint32_t)(first + row);
        first += shard.labels.rows;
        window_drop_pages(&data->labels);
    }
    whole.rows.rows =
        prepared_all_values(&data->table, design->position, design->posed.features.count);
    whole.training = training;
    data->whole = whole;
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
    shard_cache_free(data->cache);
    generated_release(&data->generated);
    window_close(&data->labels);
    file_release(&data->label_file);
    design_release(&data->design);
    prepared_close(&data->hold_out_table);
    prepared_close(&data->table);
    arena_release(&data->memory);
    pthread_mutex_destroy(&data->lock);
}
