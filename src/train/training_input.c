#include "src/train/training_input.h"

#include "ensembles/design_make.h"
#include "src/base/memory_limit.h"
#include "src/base/sizes.h"
#include "src/job/results/prediction_file.h"
#include "src/table/read/prepare.h"
#include "src/train/errands.h"
#include "src/train/label_file.h"
#include "src/train/member_choice.h"

#include <inttypes.h>
#include <string.h>

/* Beyond these, folds over several shards gain little, and each fit's copy of its fold is large. */
enum { FOLDED_ROWS = DEFAULT_SHARD_ROWS, FOLDED_CELLS = 1 << 25 };

/* The root passes over fewer rows than these in less time than it takes to ask another rank. */
enum { FEWEST_ERRAND_ROWS = 1 << 16 };

/* The earlier model is read whole, so the output may replace it. */
static covey_status begin_update(training_input *input, covey_error *error)
{
    const covey_options *asked = input->options;
    TRY(update_begin(&input->update, asked, error));
    input->options = &input->update.options;
    if (!asked->output || !file_is_same(asked->update, asked->output))
        return inputs_add(&input->files->inputs, asked->update, error);
    readership_limit(&input->files->inputs.readers, asked->update);
    return COVEY_OK;
}

covey_status training_input_claim(training_input *input, covey_error *error)
{
    if (!input->table)
        return BAD_INPUT(error, "there is no table to train on");
    if (input->options->update)
        TRY(begin_update(input, error));
    const covey_options *options = input->options;
    if (!options->target)
        return BAD_INPUT(error, "say which column to predict, with --target COLUMN");
    if (options->valid)
        TRY(covey_table_open(options->valid, &input->validation, error));
    if (options->oof)
        TRY(prediction_layout_for(options->oof, options->raw_text, &(prediction_layout){0}, error));
    input->files->kind = FILE_MODEL;
    TRY(source_find_files(input->table, &input->files->inputs, error));
    TRY(source_find_files(input->validation, &input->files->inputs, error));
    return destination_claim(input->files, options, true, error);
}

static covey_status add_categorical(read_options *reading, text_list more, arena *memory,
                                    covey_error *error)
{
    text_list given = reading->categorical;
    size_t count = given.count + more.count;
    reading->categorical = (text_list){ARENA_ARRAY(memory, const char *, count), count};
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        reading->categorical.items[i] =
            i < given.count ? given.items[i] : more.items[i - given.count];
    return COVEY_OK;
}

/* An option for reading must suit one of the job's tables at least. */
static covey_status check_reading(training_input *input, arena *memory, covey_error *error)
{
    input->reading = input->options->reading;
    TRY(add_categorical(&input->reading, input->options->text, memory, error));
    input->reading.memory_limit = memory_limit_asked(input->options->memory_limit);
    input->reading.are_checked = true;
    input->reading.helpers = input->helpers;
    if (input->validation &&
        source_check_options(input->validation, &input->reading, NULL) == COVEY_OK)
        return COVEY_OK;
    return source_check_options(input->table, &input->reading, error);
}

static covey_status prepare_table(training_input *input, const read_options *reading,
                                  size_t shard_limit, prepared_table *table, covey_error *error)
{
    file *scratch = &input->table_scratch;
    prepared_close(table);
    file_release(scratch);
    TRY(destination_scratch(input->files, ".table.scratch", scratch, error));
    TRY(input->update.earlier
            ? update_prepare_table(&input->update, input->table, *reading, shard_limit, scratch,
                                   error)
            : table_prepare(input->table, reading, shard_limit, false, scratch, error));
    TRY(file_publish(scratch, error));
    return prepared_open(table, scratch->path, error);
}

/* Classes such as "10 mg" must come out as they went in, so they are read again, as text. */
static covey_status keep_units_of_classes(training_input *input, training_data *data,
                                          covey_error *error)
{
    const covey_options *options = input->options;
    size_t index;
    TRY(schema_find(&data->table.columns, options->target, data->source, "--target", &index,
                    error));
    const column *target = &data->table.columns.columns[index];
    if (!*target->unit.text ||
        (options->task ? strcmp(options->task, "classify") != 0 : target->edge_count > 1))
        return COVEY_OK;
    read_options again = input->reading;
    TRY(add_categorical(&again, (text_list){&(const char *){options->target}, 1}, &data->memory,
                        error));
    again.audience = (listener){0};
    return prepare_table(input, &again, data->table.shard_limit, &data->table, error);
}

static covey_status open_table(training_input *input, training_data *data, covey_error *error)
{
    const covey_options *options = input->options;
    prepared_table *table = &data->table;
    const char *path = source_file(input->table);
    size_t shard_limit = options->shard_rows ? options->shard_rows : DEFAULT_SHARD_ROWS;
    TRY(check_reading(input, &data->memory, error));
    if (input->update.earlier)
        return prepare_table(input, &input->reading, shard_limit, table, error);
    if (!path || !prepared_is_file(path)) {
        TRY(prepare_table(input, &input->reading, shard_limit, table, error));
        return keep_units_of_classes(input, data, error);
    }
    TRY(prepared_open(table, path, error));
    if (!options->shard_rows)
        shard_limit = table->shard_limit;
    bool reinterpreted = input->reading.categorical.count + input->reading.na.count > 0;
    if (shard_limit == table->shard_limit && !reinterpreted)
        return COVEY_OK;
    return prepare_table(input, &input->reading, shard_limit, table, error);
}

static covey_status make_design(training_input *input, training_data *data, covey_error *error)
{
    const covey_options *options = input->options;
    design_request request = {.source = data->source,
                              .target = options->target,
                              .weight = options->weight,
                              .group = options->group,
                              .time = options->time,
                              .text = options->text,
                              .monotone = options->monotone,
                              .objective = options->loss,
                              .metric = options->metric,
                              .quantiles = options->quantiles,
                              .ignore = options->reading.ignore,
                              .categorical = options->reading.categorical,
                              .seed = options->seed,
                              .audience = options->reading.audience,
                              .delegate = errand_survey,
                              .user = data};
    if (options->task)
        request.task = strcmp(options->task, "classify") == 0 ? TASK_CLASSIFY : TASK_REGRESS;
    if (input->update.earlier)
        update_amend_request(&input->update, &request);
    TRY(design_make(&data->design, &data->table, &request, error));
    return input->update.earlier ? update_plan(&input->update, data, error) : COVEY_OK;
}

static covey_status write_supplied_hold_out(training_input *input, training_data *data,
                                            covey_error *error)
{
    bool *needed = ARENA_ARRAY(&data->memory, bool, data->table.columns.count);
    schema like = data->table.columns;
    column *columns = arena_copy(&data->memory, like.columns, like.count, sizeof *columns);
    if (data->memory.failed)
        return NO_MEMORY(error);
    design_mark_needed(&data->design, columns, needed);
    like.columns = columns;
    data->holding_out = HOLD_OUT_SUPPLIED;
    read_options labelled = input->reading;
    labelled.target = data->design.target.name;
    if (data->design.weight_column != NO_COLUMN)
        labelled.weight = data->table.columns.columns[data->design.weight_column].name;
    return table_prepare_like(input->validation, &labelled, &like, needed, &input->hold_out_scratch,
                              error);
}

static covey_status write_sampled_hold_out(training_input *input, training_data *data,
                                           covey_error *error)
{
    buffer chosen = {0};
    covey_status status = errand_list_hold_out(data, &chosen, error);
    size_t count = BUFFER_COUNT(&chosen, shard_row);
    if (status == COVEY_OK && count > 0 && count < data->design.rows) {
        data->holding_out = HOLD_OUT_SAMPLED;
        status = table_prepare_subset(&data->table, BUFFER_ITEMS(&chosen, shard_row), count,
                                      &input->hold_out_scratch, error);
    }
    buffer_release(&chosen);
    return status;
}

static covey_status share_hold_out(training_input *input, training_data *data, covey_error *error)
{
    const listener *audience = &input->options->reading.audience;
    file *scratch = &input->hold_out_scratch;
    TRY(destination_scratch(input->files, ".hold-out.scratch", scratch, error));
    TRY(input->validation ? write_supplied_hold_out(input, data, error)
                          : write_sampled_hold_out(input, data, error));
    if (data->holding_out == HOLD_OUT_BY_FOLD) {
        listener_note(audience, "too few rows or groups for a hold-out: members weigh the same");
        return COVEY_OK;
    }
    if (input->options->folds > 1)
        listener_note(audience, "--folds has no effect, since all members share one hold-out");
    TRY(file_publish(scratch, error));
    const char *source = input->validation ? source_name(input->validation) : data->source;
    TRY(training_data_open_hold_out(data, scratch->path, source, error));
    uint64_t skipped = data->hold_out_table.rows - data->hold_out.rows.rows;
    if (input->validation && skipped > 0)
        listener_note(audience,
                      "%s: rows skipped because they have no target, a class that training lacks, "
                      "or a weight of 0: %" PRIu64,
                      source, skipped);
    return COVEY_OK;
}

/* A member on each shard can only be judged on rows that none of them saw. One that is named with
 * span=all is fitted once, by all ranks, unless it can be a task and folds are asked for. */
static bool allows_folds(const covey_options *options, const training_data *data,
                         const preset *members)
{
    bool is_sharded = data->table.shard_count > 1;
    bool may_pool = options->members.count == 0 || options->folds > 1;
    for (size_t i = 0; i < members->member_count; i++) {
        const member_spec *spec = &members->members[i];
        if (spec->span == SPAN_SHARD
                ? is_sharded
                : spec->span == SPAN_ALL && !(spec->kind->distributes_stream && may_pool))
            return false;
    }
    return !is_sharded || (data->table.rows <= FOLDED_ROWS &&
                           data->table.rows * data->design.posed.features.count <= FOLDED_CELLS);
}

static void tell_of_sharded_members(const training_input *input, const training_data *data,
                                    const preset *members)
{
    for (size_t i = 0; data->table.shard_count > 1 && i < members->member_count; i++) {
        const member_spec *spec = &members->members[i];
        if (spec->span == SPAN_SHARD && spec->kind->streams && !strstr(spec->text, "span="))
            listener_note(&input->options->reading.audience,
                          "%s is fitted on each of the %zu shards. With span=%s it would learn "
                          "from all rows.",
                          spec->text, data->table.shard_count,
                          spec->kind->distributes_stream ? "all" : "table");
    }
}

/* Through the cache. The fold of a shard is gathered from its values and its columns of bins. */
static unsigned forms_read(const training_data *data, const preset *members)
{
    unsigned forms = 0;
    for (size_t i = 0; i < members->member_count; i++) {
        const member_spec *spec = &members->members[i];
        if (spec->span == SPAN_SHARD && data->folds_wanted > 1)
            forms |= SHARD_VALUES | SHARD_COLUMN_BINS;
        if (spec->span == SPAN_SHARD && spec->kind->reads_bins)
            forms |= SHARD_ROW_BINS | SHARD_COLUMN_BINS;
        if (spec->span != SPAN_ALL && !spec->kind->reads_bins)
            forms |= SHARD_VALUES;
    }
    return forms;
}

static covey_status label_rows(training_input *input, training_data *data, covey_error *error)
{
    file *scratch = &input->label_scratch;
    labelling rows = {
        &data->design,      &data->table, data->source, data->holding_out == HOLD_OUT_SAMPLED,
        data->folds_wanted, scratch,      NULL};
    bool are_written;
    TRY(destination_scratch(input->files, ".labels.scratch", scratch, error));
    TRY(errand_label(data, scratch, &are_written, error));
    for (size_t part = 0; !are_written && part < label_file_parts(rows.table, rows.folds_wanted);
         part++)
        TRY(label_file_write_part(&rows, part, error));
    TRY(file_publish(scratch, error));
    return training_data_open_labels(data, scratch->path, error);
}

/* Weighing comes when the other ranks' memory is taken up by the shards that they have cached. */
static void admit_helpers(const training_input *input, training_data *data)
{
    const covey_context *context = input->files->context;
    if (input->helpers && context->size > 1 && data->table.rows >= FEWEST_ERRAND_ROWS)
        data->helpers = input->helpers;
    data->helpers_may_weigh = !(input->options->memory_limit > 0);
}

covey_status training_input_prepare(training_input *input, training_data *data, preset *members,
                                    covey_error *error)
{
    const covey_options *options = input->options;
    data->source = source_name(input->table);
    TRY(open_table(input, data, error));
    if (prepared_is_imported(&data->table))
        input->files->mapped[0] = &data->table.opened;
    admit_helpers(input, data);
    TRY(make_design(input, data, error));
    TRY(member_choice_make(options, data, members, error));
    tell_of_sharded_members(input, data, members);

    bool shared = input->validation ||
                  (input->update.earlier && update_shares_hold_out(&input->update, data)) ||
                  (options->folds != 1 && (options->time || !allows_folds(options, data, members)));
    size_t folds = options->folds ? options->folds : members->folds;
    data->holding_out = HOLD_OUT_BY_FOLD;
    data->folds_wanted = shared ? 1 : folds;
    data->forms = forms_read(data, members);
    if (shared)
        TRY(share_hold_out(input, data, error));
    return label_rows(input, data, error);
}

void training_input_release(training_input *input)
{
    file_release(&input->feature_scratch);
    file_release(&input->label_scratch);
    file_release(&input->hold_out_scratch);
    file_release(&input->table_scratch);
    covey_table_free(input->validation);
    update_release(&input->update);
}

bool stacking_is_wanted(const covey_options *options)
{
    return options->stack || (options->preset && strcmp(options->preset, "best") == 0);
}
