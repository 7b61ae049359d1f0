#include "src/base/hdf5_virtual.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* HDF5 looks where the name says, and then beside the file `path`. Patterns and search paths are
 * left to it. */
static bool source_is_missing(const char *source, const char *path)
{
    if (strchr(source, '%') || getenv("HDF5_VDS_PREFIX") || access(source, F_OK) == 0)
        return false;
    const char *slash = strrchr(path, '/');
    char beside[2 * PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash - path) + 1 : 0, path,
             source[0] == '/' ? strrchr(source, '/') + 1 : source);
    return access(beside, F_OK) != 0;
}

covey_status hdf5_check_sources(hid_t creation, const char *path, const char *name,
                                covey_error *error)
{
    size_t count = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++) {
        char source[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, source, sizeof source - 1);
        if (source_is_missing(source, path))
            return BAD_INPUT(error, "%s:%s is a virtual dataset, and its source %s is not there",
                             path, name, source);
    }
    return COVEY_OK;
}
