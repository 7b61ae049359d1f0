/* Importing and describing tables. */
#include "src/base/json.h"
#include "src/table/prepared.h"
#include "src/workflow/destination.h"

static covey_status describe_prepared(const char *path, char **description, covey_error *error)
{
    prepared_table table = {0};
    covey_status status = prepared_open(&table, path, error);
    if (status == COVEY_OK)
        status = json_hand_over(prepared_describe(&table), description, error);
    prepared_close(&table);
    return status;
}

static covey_status import_into(destination *files, const covey_table *table,
                                const covey_options *options, covey_error *error)
{
    if (!options->output)
        return BAD_INPUT(error, "say where the imported table goes, with -o FILE.h5");
    const char *input = source_file(table);
    TRY(destination_claim(files, options, false, (text_list){&input, 1}, error));
    size_t shard_limit = options->shard_rows ? options->shard_rows : DEFAULT_SHARD_ROWS;
    TRY(table_prepare(table, &options->reading, shard_limit, true, &files->output.partial, error));
    return output_commit(&files->output, error);
}

covey_status covey_table_import(const covey_table *table, const covey_options *options,
                                char **description, covey_error *error)
{
    destination files = {0};
    covey_status status = import_into(&files, table, options_or_defaults(options), error);
    if (status == COVEY_OK && description)
        status = describe_prepared(files.output.target, description, error);
    destination_release(&files);
    return status;
}

covey_status covey_table_describe(const covey_table *table, const covey_options *options,
                                  char **description, covey_error *error)
{
    json_t *described = NULL;
    TRY(source_describe(table, options_reading(options), &described, error));
    return json_hand_over(described, description, error);
}
