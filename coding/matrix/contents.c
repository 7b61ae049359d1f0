#include "coding/matrix/contents.h"

#include "src/base/hdf5_packing.h"
#include "src/base/text.h"

enum { LISTED_AT_MOST = 12 };

typedef struct {
    arena *memory;
    size_t count;
    const char *first, *list;
    suggestion meant;
} census;

static H5I_type_t object_sort(hid_t handle, const char *name, bool *is_sparse)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t object = hdf5_keep(&scope, H5Oopen(handle, name, H5P_DEFAULT));
    H5I_type_t sort = H5Iget_type(object);
    if (sort == H5I_DATASET && hdf5_is_bare_dimension(object))
        sort = H5I_DATASPACE;
    if (is_sparse) /* as MATLAB saves one, and as AnnData and others save SciPy's */
        *is_sparse = sort == H5I_GROUP && (H5Aexists(object, "MATLAB_sparse") > 0 ||
                                           H5Lexists(object, "indptr", H5P_DEFAULT) > 0);
    hdf5_end(&scope);
    return sort;
}

static herr_t count_dataset(hid_t handle, const char *name, const H5L_info_t *link, void *user)
{
    (void)link;
    census *found = user;
    bool is_matlabs_own = name[0] == '#'; /* "#refs#" and "#subsystem#" */
    if (is_matlabs_own || object_sort(handle, name, NULL) != H5I_DATASET)
        return 0;
    const char *path = arena_printf(found->memory, "/%s", name);
    if (!path)
        return -1;
    if (found->meant.typed)
        suggestion_offer(&found->meant, path);
    if (found->count++ == 0)
        found->first = found->list = path;
    else if (found->count <= LISTED_AT_MOST)
        found->list = arena_printf(found->memory, "%s, %s", found->list, path);
    return found->list ? 0 : -1;
}

covey_status contents_find(hid_t handle, const char *path, const char **name, arena *memory,
                           covey_error *error)
{
    bool is_sparse = false;
    H5I_type_t sort = *name ? object_sort(handle, *name, &is_sparse) : H5I_BADID;
    if (sort == H5I_DATASET)
        return COVEY_OK;
    if (is_sparse)
        return BAD_INPUT(error,
                         "%s:%s is a sparse matrix. Save it as a dense one: full() in MATLAB, "
                         "toarray() in SciPy.",
                         path, *name);

    if (*name && sort == H5I_BADID && H5Lexists(handle, *name, H5P_DEFAULT) > 0)
        return BAD_INPUT(error, "%s:%s is a link to a dataset or a file that is not there", path,
                         *name);

    census found = {.memory = memory, .meant = {.typed = *name}};
    herr_t walked = H5Lvisit(handle, H5_INDEX_NAME, H5_ITER_INC, count_dataset, &found);
    if (found.count > LISTED_AT_MOST && !memory->failed)
        found.list =
            arena_printf(memory, "%s and %zu more", found.list, found.count - LISTED_AT_MOST);
    if (memory->failed)
        return NO_MEMORY(error);
    if (walked < 0)
        return BAD_INPUT(error, "%s is damaged: its datasets can't be listed", path);
    if (found.count == 0)
        return BAD_INPUT(error, "%s has no datasets", path);
    if (*name)
        return BAD_INPUT(error, "%s has no dataset %s. It has %s.%s", path, *name, found.list,
                         found.meant.hint);
    if (found.count > 1)
        return BAD_INPUT(error, "%s has several datasets: %s. Name one, as in %s:%s.", path,
                         found.list, path, found.first);
    *name = found.first;
    return COVEY_OK;
}
