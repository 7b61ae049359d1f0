#include "src/workflow/path_guard.h"

#include "src/base/hdf5_scope.h"
#include "src/telemetry/export/database.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    char folder[PATH_MAX];
    const char *name;
} split_path;

static split_path split(const char *path)
{
    const char *slash = strrchr(path, '/');
    split_path parts = {.name = slash ? slash + 1 : path};
    snprintf(parts.folder, sizeof parts.folder, "%.*s.", (int)(parts.name - path), path);
    return parts;
}

bool paths_collide(const char *path, const char *other)
{
    if (!other)
        return false;
    split_path one = split(path), two = split(other);
    return file_is_same(path, other) ||
           (strcmp(one.name, two.name) == 0 && file_is_same(one.folder, two.folder));
}

static const char *precious_content(const char *path)
{
    if (trace_is_file(path))
        return "a trace";
    if (hdf5_has_signature(path))
        return "an HDF5 file, such as a model or a table";
    return database_is_file(path) ? "a database" : NULL;
}

/* A forgotten name makes `-o *.trace.h5` take the first trace for the output. */
covey_status path_check_replaceable(const char *path, const char *flag, covey_error *error)
{
    const char *content = precious_content(path);
    if (!content)
        return COVEY_OK;
    return BAD_INPUT(error, "%s is %s, which --%s would replace. Choose another name.", path,
                     content, flag);
}
