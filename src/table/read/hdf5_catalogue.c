#include "src/table/read/hdf5_catalogue.h"

#include "src/base/archive.h"
#include "src/base/hdf5_sources.h"
#include "src/base/sizes.h"
#include "src/base/text.h"

#include <string.h>

enum { CHUNK_CACHE_LIMIT = 1 << 28, CHUNK_CACHE_SLOTS = 10007 };

typedef struct {
    hdf5_catalogue *found;
    hdf5_scope scope;
    const char *path; /* of the file */
    const reading *context;
    input_set *files;
    covey_status status;
    covey_error *error;
} explorer;

static hid_t keep(explorer *walk, hid_t handle)
{
    return hdf5_keep(&walk->scope, handle);
}

static hid_t keep_until_closed(explorer *walk, hid_t kept)
{
    buffer_put(&walk->found->handles, &kept, kept >= 0, sizeof kept);
    return !walk->found->handles.failed && H5Iinc_ref(kept) >= 0 ? kept : H5I_INVALID_HID;
}

static const char *member_name(explorer *walk, hid_t type, unsigned index)
{
    char *name = H5Tget_member_name(type, index);
    const char *copy = arena_printf(&walk->found->memory, "%s", name ? name : "");
    H5free_memory(name);
    return copy ? copy : "";
}

/* h5py stores booleans as an enum of FALSE and TRUE; they get Python's spelling. */
static hid_t plan_enum(explorer *walk, hid_t stored, hdf5_slab *slab)
{
    int count = H5Tget_nmembers(stored);
    hid_t base = keep(walk, H5Tget_super(stored));
    slab->held = HELD_ENUM;
    slab->enum_names = ARENA_ARRAY(&walk->found->memory, const char *, (size_t)count);
    slab->enum_values = ARENA_ARRAY(&walk->found->memory, int64_t, (size_t)count);
    if (walk->found->memory.failed || H5Tget_size(base) > sizeof(int64_t))
        return H5I_INVALID_HID;
    for (unsigned i = 0; i < (unsigned)count; i++) {
        const char *name = member_name(walk, stored, i);
        int truth = notation_truth(name);
        slab->enum_names[i] = truth < 0 ? name : truth ? "True" : "False";
        H5Tget_member_value(stored, i, &slab->enum_values[i]);
        H5Tconvert(base, H5T_NATIVE_INT64, 1, &slab->enum_values[i], NULL, H5P_DEFAULT);
    }
    slab->enum_count = (size_t)count;
    return H5T_NATIVE_INT64;
}

static hid_t plan_text(explorer *walk, hid_t stored, hdf5_slab *slab)
{
    hid_t type = keep(walk, H5Tcopy(stored));
    slab->held = H5Tis_variable_str(stored) > 0 ? HELD_VARIABLE_TEXT : HELD_FIXED_TEXT;
    return H5Tget_size(stored) <= FIELD_BYTE_LIMIT ? type : H5I_INVALID_HID;
}

/* The two commonest types are read as they are: we widen them faster than HDF5 does. */
static hid_t plan_number(hid_t stored, hdf5_slab *slab)
{
    const hid_t native[] = {H5T_NATIVE_UINT8, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    slab->held = HELD_NUMBER;
    slab->number_type = CELL_U8;
    while (slab->number_type < CELL_F64 && H5Tequal(stored, native[slab->number_type]) <= 0)
        slab->number_type++;
    if (H5Tget_class(stored) != H5T_INTEGER || H5Tget_size(stored) != sizeof(int64_t))
        return native[slab->number_type];
    slab->integers = H5Tget_sign(stored) == H5T_SGN_NONE ? LONG_UNSIGNED : LONG_SIGNED;
    return slab->integers == LONG_SIGNED ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
}

/* The type to read one item as; negative for what a column can't hold. */
static hid_t plan_item(explorer *walk, hid_t stored, hdf5_slab *slab)
{
    switch (H5Tget_class(stored)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
        return plan_number(stored, slab);
    case H5T_ENUM:
        return plan_enum(walk, stored, slab);
    case H5T_STRING:
        return plan_text(walk, stored, slab);
    default:
        return H5I_INVALID_HID;
    }
}

static void add_axis(explorer *walk, hdf5_slab *slab, size_t length)
{
    const char *before = slab->array_shape;
    slab->columns = size_product(slab->columns, length);
    if (length > 1)
        slab->array_shape = arena_printf(&walk->found->memory, "%s%s%zu", before ? before : "",
                                         before ? "x" : "", length);
}

static hid_t plan_element(explorer *walk, hid_t stored, hdf5_slab *slab)
{
    bool is_array = H5Tget_class(stored) == H5T_ARRAY;
    hid_t stored_item = is_array ? keep(walk, H5Tget_super(stored)) : stored;
    hid_t item = plan_item(walk, stored_item, slab);
    slab->item_size = H5Tget_size(item);
    if (!is_array || item < 0)
        return item;
    hsize_t shape[H5S_MAX_RANK];
    int rank = H5Tget_array_dims2(stored, shape);
    for (int i = 0; i < rank; i++)
        add_axis(walk, slab, shape[i]);
    return keep(walk, H5Tarray_create2(item, (unsigned)rank, shape));
}

static covey_status list_columns(explorer *walk, hdf5_slab *slab)
{
    hdf5_catalogue *found = walk->found;
    slab->first_column = BUFFER_COUNT(&found->columns, source_column);
    if (slab->columns > COLUMN_LIMIT - slab->first_column)
        return BAD_INPUT(walk->error, "%s: with \"%s\" it has more than %d columns, the limit",
                         walk->context->source, slab->name, COLUMN_LIMIT);
    for (size_t i = 0; i < slab->columns; i++) {
        source_column added = {.name = slab->name,
                               .array_shape = slab->array_shape,
                               .is_typed = slab->held == HELD_NUMBER};
        if (added.is_typed && slab->is_time)
            added.kind = COLUMN_DATE;
        if (slab->columns > 1)
            added.name = arena_printf(&found->memory, "%s_%zu", slab->name, i);
        buffer_put(&found->columns, &added, 1, sizeof added);
    }
    buffer_put(&found->slabs, slab, slab->columns > 0, sizeof *slab);
    bool failed = found->memory.failed || found->columns.failed || found->slabs.failed;
    return failed ? NO_MEMORY(walk->error) : COVEY_OK;
}

static covey_status add_slab(explorer *walk, hdf5_slab slab, hid_t stored, bool is_member)
{
    const reading *context = walk->context;
    if (!text_is_utf8(slab.name))
        return BAD_INPUT(walk->error, "%s has a name that is not UTF-8", context->source);
    hid_t type = plan_element(walk, stored, &slab);
    if (type < 0) {
        listener_warn(&context->audience, "%s: \"%s\" is left out: %s", context->source, slab.name,
                      slab.held == HELD_FIXED_TEXT ? "its strings are wider than the limit of 1 MiB"
                                                   : "it holds neither numbers nor text");
        return walk->found->memory.failed ? NO_MEMORY(walk->error) : COVEY_OK;
    }
    hid_t whole =
        keep(walk, is_member ? H5Tcreate(H5T_COMPOUND, H5Tget_size(type)) : H5Tcopy(type));
    if (is_member)
        H5Tinsert(whole, slab.name, 0, type);
    slab.memory_type = keep_until_closed(walk, whole);
    return list_columns(walk, &slab);
}

/* Of MATLAB's arrays, only those of plain numbers are understood. */
static bool is_matlabs(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    H5T_class_t sort = H5Tget_class(type);
    H5Tclose(type);
    return (sort == H5T_INTEGER || sort == H5T_FLOAT) && H5Aexists(dataset, "MATLAB_class") > 0;
}

/* Rows are read a few at a time, so the cache must hold every chunk that one row touches. */
static hid_t open_with_cache(explorer *walk, hid_t group, const char *name)
{
    hdf5_scope probe;
    hdf5_begin(&probe);
    hid_t dataset = hdf5_keep(&probe, H5Dopen2(group, name, H5P_DEFAULT));
    hid_t space = hdf5_keep(&probe, H5Dget_space(dataset));
    hsize_t shape[H5S_MAX_RANK] = {0}, chunk_shape[H5S_MAX_RANK] = {0};
    H5Sget_simple_extent_dims(space, shape, NULL);
    int rank =
        H5Pget_chunk(hdf5_keep(&probe, H5Dget_create_plist(dataset)), H5S_MAX_RANK, chunk_shape);
    size_t band = H5Tget_size(hdf5_keep(&probe, H5Dget_type(dataset)));
    int row_axis = is_matlabs(dataset) ? rank - 1 : 0;
    for (int i = 0; i < rank; i++)
        band = size_product(band, chunk_shape[i] + (i == row_axis ? chunk_shape[i] : shape[i]));
    hdf5_end(&probe);
    hid_t access = keep(walk, H5Pcreate(H5P_DATASET_ACCESS));
    if (rank > 0)
        H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, size_min(band, CHUNK_CACHE_LIMIT), 1);
    return keep_until_closed(walk, keep(walk, H5Dopen2(group, name, access)));
}

static covey_status add_dataset(explorer *walk, hid_t group, const char *path)
{
    const char *slash = strrchr(path, '/');
    hdf5_slab slab = {.name = arena_printf(&walk->found->memory, "%s", slash ? slash + 1 : path),
                      .dataset = open_with_cache(walk, group, path),
                      .columns = 1};
    hid_t stored = keep(walk, H5Dget_type(slab.dataset));
    hsize_t shape[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(keep(walk, H5Dget_space(slab.dataset)), shape, NULL);
    if (!slab.name)
        return NO_MEMORY(walk->error);
    if (rank < 0 || stored < 0)
        return ARCHIVE_DAMAGED(walk->context->source, path, walk->error);
    if (rank == 0 || hdf5_is_bare_dimension(slab.dataset))
        return COVEY_OK;
    slab.is_matlabs = is_matlabs(slab.dataset);
    slab.rows = shape[slab.is_matlabs ? rank - 1 : 0];
    for (int i = 1; i < rank; i++)
        add_axis(walk, &slab, shape[slab.is_matlabs ? i - 1 : i]);
    TRY(hdf5_find_sources(slab.dataset, walk->path, path, walk->files, walk->error));
    TRY(packing_read(slab.dataset, walk->path, path, &slab.packing, walk->error));
    slab.is_time = packing_add_time(slab.dataset, &slab.packing);
    if (H5Tget_class(stored) != H5T_COMPOUND)
        return add_slab(walk, slab, stored, false);
    for (int i = 0; i < H5Tget_nmembers(stored); i++) {
        slab.name = member_name(walk, stored, (unsigned)i);
        TRY(add_slab(walk, slab, keep(walk, H5Tget_member_type(stored, (unsigned)i)), true));
    }
    return COVEY_OK;
}

/* H5I_BADID for a link that leads nowhere. */
static H5I_type_t sort_of_object(hid_t group, const char *name)
{
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    H5I_type_t sort = H5Iget_type(object);
    H5Oclose(object);
    return sort;
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *user)
{
    explorer *walk = user;
    H5I_type_t sort = sort_of_object(group, name);
    if (sort == H5I_DATASET)
        walk->status = add_dataset(walk, group, name);
    else if (sort == H5I_BADID && link->type != H5L_TYPE_HARD)
        walk->status =
            BAD_INPUT(walk->error, "%s: \"%s\" is a link to a dataset or a file that is not there",
                      walk->context->source, name);
    else if (sort == H5I_BADID)
        walk->status = ARCHIVE_DAMAGED(walk->context->source, name, walk->error);
    return walk->status != COVEY_OK;
}

static covey_status add_group(explorer *walk, hid_t group)
{
    const char *source = walk->context->source;
    if (H5Aexists(group, "PYTABLES_FORMAT_VERSION") > 0 || H5Aexists(group, "pandas_type") > 0)
        return BAD_INPUT(
            walk->error,
            "%s is in the format of pandas or PyTables. Save it with to_csv() or h5py, "
            "or name one dataset, as in FILE:/table.",
            source);
    unsigned tracking = 0;
    H5Pget_link_creation_order(keep(walk, H5Gget_create_plist(group)), &tracking);
    H5_index_t order = tracking ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME;
    if (H5Literate(group, order, H5_ITER_INC, NULL, visit, walk) < 0)
        return ARCHIVE_DAMAGED(source, "the list of datasets", walk->error);
    return walk->status;
}

static covey_status explore(explorer *walk, const char *path, const char *object)
{
    hid_t opened;
    TRY(hdf5_open(&walk->scope, path, &opened, walk->error));
    if (archive_is(path, &(archive_format){.name = "model"}))
        return BAD_INPUT(walk->error, "%s is a model, where a table is expected", path);
    if (strcmp(object, "/") == 0 && archive_is(path, &(archive_format){.name = "trace"}))
        return BAD_INPUT(walk->error, "%s is a trace, where a table is expected", path);
    keep_until_closed(walk, opened);
    H5I_type_t sort = sort_of_object(opened, object);
    if (sort == H5I_DATASET)
        TRY(add_dataset(walk, opened, object));
    else if (sort == H5I_GROUP)
        TRY(add_group(walk, keep(walk, H5Gopen2(opened, object, H5P_DEFAULT))));
    if (walk->found->slabs.size > 0)
        return COVEY_OK;
    return BAD_INPUT(walk->error,
                     "%s has no arrays of numbers or text at \"%s\". Name the group that holds "
                     "them, as in %s:/train; `h5ls -r` lists the groups.",
                     path, object, path);
}

covey_status catalogue_open(hdf5_catalogue *found, const char *path, const char *object,
                            const reading *context, input_set *files, covey_error *error)
{
    *found = (hdf5_catalogue){0};
    explorer walk = {
        .found = found, .path = path, .context = context, .files = files, .error = error};
    hdf5_begin(&walk.scope);
    covey_status status = explore(&walk, path, object ? object : "/");
    hdf5_end(&walk.scope);
    return status;
}

void catalogue_close(hdf5_catalogue *found)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    for (size_t i = 0; i < BUFFER_COUNT(&found->handles, hid_t); i++)
        hdf5_keep(&scope, BUFFER_ITEMS(&found->handles, hid_t)[i]);
    hdf5_end(&scope);
    buffer_release(&found->handles);
    buffer_release(&found->slabs);
    buffer_release(&found->columns);
    arena_release(&found->memory);
}
