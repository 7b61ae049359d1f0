/* Importing and describing tables. */
#include "src/base/json.h"
#include "src/job/shared_passes.h"
#include "src/table/read/describe.h"
#include "src/table/read/prepare.h"

#include <covey/jobs.h>

static covey_status import_into(destination *files, const covey_table *table,
                                const covey_options *options, read_options given,
                                covey_error *error)
{
    if (!options->output)
        return BAD_INPUT(error, "say where the imported table goes, with -o FILE.h5");
    files->kind = FILE_TABLE;
    TRY(source_find_files(table, &files->inputs, error));
    TRY(destination_claim(files, options, false, error));
    size_t shard_limit = options->shard_rows ? options->shard_rows : DEFAULT_SHARD_ROWS;
    given.scratch = options->scratch;
    given.memory_limit = memory_limit_asked(options->memory_limit);
    TRY(table_prepare(table, &given, shard_limit, true, &files->output.partial, error));
    return destination_commit(files, error);
}

covey_status covey_table_import(const covey_table *table, const covey_options *options,
                                char **description, covey_error *error)
{
    destination files = {0};
    json_t *described = NULL;
    covey_status status =
        import_into(&files, table, options_or_defaults(options), *options_reading(options), error);
    if (status == COVEY_OK && description)
        status = prepared_describe(files.output.target, false, &described, error);
    if (status == COVEY_OK && description)
        status = json_hand_over(described, description, error);
    destination_release(&files);
    return status;
}

typedef struct {
    const covey_table *table;
    shared_passes passes;
} import_job;

static covey_status lead_import(job_lead *job, void *user, covey_error *error)
{
    import_job *self = user;
    if (!self->table)
        return BAD_INPUT(error, "importing takes a table");
    read_options helped = job->options->reading;
    helped.helpers = shared_passes_offer(&self->passes, job);
    TRY(import_into(&job->files, self->table, job->options, helped, error));
    json_t *described = NULL;
    TRY(prepared_describe(job->files.output.target, false, &described, error));
    return lead_report(job, described, error);
}

covey_status covey_import(covey_context *context, const covey_table *table,
                          const covey_options *options, covey_error *error)
{
    import_job self = {.table = table};
    const job_stage stages[] = {{&shared_passes_stage, &self.passes}, {0}};
    return job_run(context, &(job_plan){"import", stages, lead_import, &self}, options, error);
}

covey_status covey_table_describe(const covey_table *table, const covey_options *options,
                                  char **description, covey_error *error)
{
    json_t *described = NULL;
    TRY(source_describe(table, options_reading(options), &described, error));
    return json_hand_over(described, description, error);
}
