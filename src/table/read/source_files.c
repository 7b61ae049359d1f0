#include "src/table/read/source_files.h"

#include "src/table/read/hdf5_catalogue.h"
#include "src/table/store/prepared.h"

#include <string.h>

covey_status source_find_files(const covey_table *table, input_set *files, covey_error *error)
{
    if (!table)
        return COVEY_OK;
    TRY(inputs_add(files, source_origin(table), error));
    const char *path = source_file(table), *name = source_name(table);
    if (!path || !hdf5_has_signature(path) || prepared_is_file(path))
        return COVEY_OK;
    const char *object = name[strlen(path)] ? name + strlen(path) + strlen(":") : "/";
    hdf5_catalogue found;
    covey_status status =
        catalogue_open(&found, path, object, &(reading){.source = name}, files, error);
    catalogue_close(&found);
    return status;
}
