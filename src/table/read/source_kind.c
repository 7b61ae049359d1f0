#include "src/table/read/source_kind.h"

#include <stdlib.h>
#include <string.h>

/* The first that claims a file reads it. Whatever is left is CSV. */
static const source_kind *const file_kinds[] = {&prepared_source, &hdf5_source, &parquet_source};

covey_status source_create(const source_kind *kind, const void *content, size_t size,
                           covey_table **table, covey_error *error)
{
    if (!table)
        return BAD_INPUT(error, "there is nowhere to put the table: `table` is NULL");
    *table = calloc(1, sizeof **table + size);
    if (!*table)
        return NO_MEMORY(error);
    **table = (covey_table){.name = "the table in memory", .kind = kind};
    memcpy((*table)->content, content, size);
    return COVEY_OK;
}

const source_kind *source_kind_of(const covey_table *table)
{
    if (table->kind)
        return table->kind;
    for (size_t i = 0; i < COUNT_OF(file_kinds); i++)
        if (file_kinds[i]->claims(table))
            return file_kinds[i];
    return &csv_source;
}

covey_status source_check_readable(const covey_table *table, covey_error *error)
{
    file readable = {0};
    TRY(file_open(&readable, table->file, error));
    file_release(&readable);
    return COVEY_OK;
}

covey_status source_refuse_csv_options(const covey_table *table, const char *phrase,
                                       const read_options *options, covey_error *error)
{
    const char *given = csv_option_given(options);
    return given ? BAD_INPUT(error, "%s is %s, and %s is for CSV. Drop it.", table->name, phrase,
                             given)
                 : COVEY_OK;
}

covey_status source_collect(const covey_table *table, collector *into, covey_error *error)
{
    TRY(collector_start_pass(into, table->name, error));
    TRY(inputs_add(&into->files, table->origin, error));
    TRY(inputs_confirm(&into->files, source_kind_of(table)->feed(table, into, error), error));
    into->context.audience = into->options->audience;
    return collector_flush(into, error);
}
