#include "src/table/read/source.h"

#include "src/base/hdf5_scope.h"
#include "src/table/parse/diagnosis.h"
#include "src/table/read/source_kind.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static covey_status locate(covey_table *table, const char *path, covey_error *error)
{
    if (!path)
        return BAD_INPUT(error, "covey_table_open needs a path");
    if (strcmp(path, "-") == 0) {
        *table = (covey_table){.name = "standard input",
                               .origin = "/dev/stdin",
                               .kind = &csv_source,
                               .is_stream = true};
        return COVEY_OK;
    }
    char *parts = arena_printf(&table->memory, "%s", path);
    table->name = arena_printf(&table->memory, "%s", path);
    if (table->memory.failed)
        return NO_MEMORY(error);
    table->object = hdf5_split_path(parts);
    table->file = table->origin = parts;
    return COVEY_OK;
}

static covey_status open_located(covey_table **table, covey_error *error)
{
    covey_table *located = *table;
    struct stat found;
    if (located->is_stream)
        return COVEY_OK;
    if (stat(located->file, &found) != 0 || !S_ISDIR(found.st_mode)) {
        const source_kind *kind = source_kind_of(located);
        return kind->check_path ? kind->check_path(located, error) : COVEY_OK;
    }
    covey_status status = folder_open(located, table, error);
    covey_table_free(located);
    return status;
}

covey_status covey_table_open(const char *path, covey_table **table, covey_error *error)
{
    TRY(source_create(NULL, "", 0, table, error));
    covey_status status = locate(*table, path, error);
    if (status == COVEY_OK)
        status = open_located(table, error);
    if (status != COVEY_OK) {
        covey_table_free(*table);
        *table = NULL;
    }
    return status;
}

void covey_table_free(covey_table *table)
{
    if (!table)
        return;
    if (table->kind && table->kind->release)
        table->kind->release(table->content);
    arena_release(&table->memory);
    free(table);
}

const char *source_name(const covey_table *table)
{
    return table->name;
}

const char *source_file(const covey_table *table)
{
    return table->file;
}

bool source_is_stream(const covey_table *table)
{
    return table->is_stream;
}

covey_status source_find_files(const covey_table *table, input_set *files, covey_error *error)
{
    if (!table)
        return COVEY_OK;
    TRY(inputs_add(files, table->origin, error));
    const source_kind *kind = source_kind_of(table);
    return kind->find_files ? kind->find_files(table, files, error) : COVEY_OK;
}

covey_status source_check_options(const covey_table *table, const read_options *options,
                                  covey_error *error)
{
    const source_kind *kind = source_kind_of(table);
    return kind->check_options ? kind->check_options(table, options, error) : COVEY_OK;
}

covey_status source_read_as(const covey_table *table, const read_options *options,
                            const column *const *wanted, size_t width, chunk_sink sink, void *user,
                            covey_error *error)
{
    static const column *const nothing[1];
    if (!options->are_checked)
        TRY(source_check_options(table, options, error));
    collector into = {.options = options,
                      .wanted = width > 0 ? wanted : nothing,
                      .width = width,
                      .sink = sink,
                      .user = user,
                      .parked = sink == spill_append ? user : NULL,
                      .kept.names = options->kept};
    covey_status status = source_collect(table, &into, error);
    if (status == COVEY_OK && !options->takes_new_levels)
        diagnose_doubts(into.readers, width, &into.context);
    collector_release(&into);
    return status;
}
