#include "src/base/archive.h"

#include "src/base/io_clock.h"
#include "src/base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { METADATA_BYTES = 1 << 14, METADATA_BYTES_PER_ARRAY = 1 << 10 };

static const char FORMAT_PREFIX[] = "covey-";

uint32_t archive_checksum(uint32_t so_far, const void *bytes, size_t size)
{
    return size == 0 ? so_far : (uint32_t)crc32_z(so_far, bytes, size);
}

static hid_t text_type(hdf5_scope *scope, size_t size)
{
    hid_t type = hdf5_keep(scope, H5Tcopy(H5T_C_S1));
    H5Tset_size(type, size);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static hid_t type_of(hdf5_scope *scope, const archive_array *array)
{
    const hid_t numbers[] = {H5T_STD_U8LE, H5T_STD_U32LE, H5T_STD_I64LE, H5T_IEEE_F32LE,
                             H5T_IEEE_F64LE};
    return array->type == ITEM_TEXT ? text_type(scope, array->text_size) : numbers[array->type];
}

size_t archive_item_size(const archive_array *array)
{
    const size_t item_sizes[] = {1, 4, 8, 4, 8, array->text_size};
    return item_sizes[array->type];
}

static size_t bytes_of(const archive_array *array)
{
    if (array->is_constant)
        return 0;
    size_t bytes = size_product(archive_item_size(array), array->shape[0]);
    for (int i = 1; i < array->dimensions; i++)
        bytes = size_product(bytes, array->shape[i]);
    return bytes;
}

static void full_name(const archive_format *format, char name[FORMAT_NAME_SIZE])
{
    snprintf(name, FORMAT_NAME_SIZE, "%s%s", FORMAT_PREFIX, format->name);
}

static bool put_attribute(hdf5_scope *scope, hid_t owner, const char *name, hid_t type,
                          const void *value)
{
    hid_t space = hdf5_keep(scope, H5Screate(H5S_SCALAR));
    hid_t attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(hdf5_keep(scope, attribute), type, value) >= 0;
}

static bool get_attribute(hdf5_scope *scope, hid_t owner, const char *name, hid_t type, void *value)
{
    hid_t attribute = hdf5_keep(scope, H5Aopen(owner, name, H5P_DEFAULT));
    return H5Sget_simple_extent_npoints(hdf5_keep(scope, H5Aget_space(attribute))) == 1 &&
           H5Aread(attribute, type, value) >= 0;
}

/* Without times, equal content gives equal files. */
static hid_t timeless(hdf5_scope *scope, hid_t property_class)
{
    hid_t creation = hdf5_keep(scope, H5Pcreate(property_class));
    H5Pset_obj_track_times(creation, false);
    return creation;
}

static void create_groups_above(hdf5_scope *scope, hid_t handle, const char *name)
{
    char group[256];
    for (const char *slash = strchr(name + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(group, sizeof group, "%.*s", (int)(slash - name), name);
        if (H5Lexists(handle, group, H5P_DEFAULT) == 0)
            hdf5_keep(scope, H5Gcreate2(handle, group, H5P_DEFAULT,
                                        timeless(scope, H5P_GROUP_CREATE), H5P_DEFAULT));
    }
}

static bool declare_array(hid_t handle, archive_array *array)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    create_groups_above(&scope, handle, array->name);
    hid_t creation = timeless(&scope, H5P_DATASET_CREATE);
    if (array->is_constant) { /* HDF5 reads a dataset that was never written as its fill value */
        H5Pset_fill_value(creation, type_of(&scope, array), &array->constant);
    } else {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    int dimensions = array->dimensions ? array->dimensions : 1;
    hid_t space = hdf5_keep(&scope, H5Screate_simple(dimensions, array->shape, NULL));
    hid_t dataset = hdf5_keep(&scope, H5Dcreate2(handle, array->name, type_of(&scope, array), space,
                                                 H5P_DEFAULT, creation, H5P_DEFAULT));
    bool declared = dataset >= 0;
    array->offset = bytes_of(array) > 0 ? H5Dget_offset(dataset) : 0;
    if (array->data)
        array->checksum = archive_checksum(0, array->data, bytes_of(array));
    if (array->data || array->has_checksum)
        declared &= put_attribute(&scope, dataset, "crc32", H5T_STD_U32LE, &array->checksum);
    return hdf5_end(&scope) && declared;
}

static covey_status write_skeleton(const char *path, const archive_format *format,
                                   archive_array *manifest, archive_array *arrays, size_t count,
                                   covey_error *error)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t access = hdf5_unlocked_access(&scope);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18); /* has checksummed metadata */
    H5Pset_alignment(access, 1, 8);
    hid_t handle = H5Fcreate(path, H5F_ACC_TRUNC, timeless(&scope, H5P_FILE_CREATE), access);
    handle = hdf5_keep(&scope, handle);
    if (handle < 0) {
        error_format(error, COVEY_FAILED, "HDF5 could not create %s: %s", path,
                     hdf5_last_reason().text);
        hdf5_end(&scope);
        return COVEY_FAILED;
    }
    char name[FORMAT_NAME_SIZE];
    full_name(format, name);
    bool written =
        put_attribute(&scope, handle, "format", text_type(&scope, strlen(name)), name) &&
        put_attribute(&scope, handle, "format_version", H5T_NATIVE_INT, &format->version);
    if (written && manifest->data)
        written = declare_array(handle, manifest);
    for (size_t i = 0; written && i < count; i++)
        written = declare_array(handle, &arrays[i]);
    return hdf5_end(&scope) && written
               ? COVEY_OK
               : FAIL(error, COVEY_FAILED, "HDF5 could not lay out %s", path);
}

/* HDF5 doesn't recover from a write that fails: it crashes at exit. So we check that its metadata
 * and the file's length will fit, let it write only those, and write the arrays ourselves. */
static covey_status check_room(const file *target, const archive_array *manifest,
                               const archive_array *arrays, size_t count, covey_error *error)
{
    size_t metadata = METADATA_BYTES + count * METADATA_BYTES_PER_ARRAY;
    size_t total = metadata + bytes_of(manifest);
    for (size_t i = 0; i < count; i++)
        total += bytes_of(&arrays[i]);
    int cause = EINTR;
    while (cause == EINTR)
        cause = posix_fallocate(target->descriptor, 0, (off_t)metadata);
    if (cause == 0 && ftruncate(target->descriptor, (off_t)total) != 0)
        cause = errno;
    if (cause != 0)
        return FAIL(error, COVEY_FAILED, "cannot write %s: %s", target->path, strerror(cause));
    return COVEY_OK;
}

static covey_status fill_array(const file *target, const archive_array *array, covey_error *error)
{
    return file_write(target, array->offset, array->data, array->data ? bytes_of(array) : 0, error);
}

static covey_status write_archive(const file *target, const archive_format *format,
                                  const char *manifest_text, archive_array *arrays, size_t count,
                                  covey_error *error)
{
    archive_array manifest = {.name = "manifest",
                              .type = ITEM_TEXT,
                              .text_size = manifest_text ? strlen(manifest_text) : 0,
                              .shape = {1},
                              .data = manifest_text};
    TRY(check_room(target, &manifest, arrays, count, error));
    TRY(file_check_named(target, error)); /* HDF5 opens it by name, and empties it */
    TRY(write_skeleton(target->path, format, &manifest, arrays, count, error));
    TRY(fill_array(target, &manifest, error));
    for (size_t i = 0; i < count; i++)
        TRY(fill_array(target, &arrays[i], error));
    return COVEY_OK;
}

covey_status archive_write(const file *target, const archive_format *format, const json_t *manifest,
                           archive_array *arrays, size_t count, covey_error *error)
{
    char *text = manifest ? json_dumps(manifest, JSON_COMPACT) : NULL;
    if (manifest && !text)
        return NO_MEMORY(error);
    covey_status status = write_archive(target, format, text, arrays, count, error);
    free(text);
    return status;
}

/* The name of the file's format, without the prefix. Empty if it is none of Covey's. */
static const char *format_of(hdf5_scope *scope, hid_t handle, char mark[FORMAT_NAME_SIZE])
{
    memset(mark, 0, FORMAT_NAME_SIZE);
    bool is_ours =
        get_attribute(scope, handle, "format", text_type(scope, FORMAT_NAME_SIZE - 1), mark) &&
        strncmp(mark, FORMAT_PREFIX, strlen(FORMAT_PREFIX)) == 0;
    return is_ours ? mark + strlen(FORMAT_PREFIX) : "";
}

static covey_status check_format(hdf5_scope *scope, hid_t handle, const char *path,
                                 const archive_format *format, covey_error *error)
{
    char mark[FORMAT_NAME_SIZE];
    const char *found = format_of(scope, handle, mark);
    if (!*found)
        return BAD_INPUT(error, "%s is not a Covey %s", path, format->name);
    if (strcmp(found, format->name) != 0)
        return BAD_INPUT(error, "%s is not a Covey %s, but a %s file", path, format->name, found);
    return COVEY_OK;
}

bool archive_identify(const char *path, char name[FORMAT_NAME_SIZE])
{
    hdf5_scope scope;
    hid_t handle;
    char mark[FORMAT_NAME_SIZE];
    hdf5_begin(&scope);
    bool is_open = hdf5_open(&scope, path, &handle, NULL) == COVEY_OK;
    snprintf(name, FORMAT_NAME_SIZE, "%s", is_open ? format_of(&scope, handle, mark) : "");
    hdf5_end(&scope);
    return is_open;
}

bool archive_is(const char *path, const archive_format *format)
{
    char name[FORMAT_NAME_SIZE];
    return archive_identify(path, name) && strcmp(name, format->name) == 0;
}

static covey_status read_manifest(archive *opened, covey_error *error)
{
    buffer text = {0};
    covey_status status = archive_read(opened, "manifest", &text, error);
    if (status == COVEY_OK) {
        opened->manifest = json_loadb((const char *)text.data, text.size, 0, NULL);
        opened->manifest_checksum = archive_checksum(0, text.data, text.size);
    }
    buffer_release(&text);
    if (status == COVEY_OK && !json_is_object(opened->manifest))
        return ARCHIVE_DAMAGED(opened->path, "manifest", error);
    return status;
}

covey_status archive_open(archive *opened, const char *path, const archive_format *format,
                          covey_error *error)
{
    *opened = (archive){.path = path};
    hdf5_scope *scope = &opened->scope;
    hdf5_begin(scope);
    TRY(file_open(&opened->source, path, error));
    TRY(hdf5_open(scope, path, &opened->handle, error));
    if (!stamps_agree(opened->source.stamp, stamp_of_path(path)))
        return FILE_CHANGED(path, error);
    TRY(check_format(scope, opened->handle, path, format, error));
    if (!get_attribute(scope, opened->handle, "format_version", H5T_NATIVE_INT, &opened->version) ||
        opened->version < 1)
        return ARCHIVE_DAMAGED(path, "format_version", error);
    if (opened->version > format->version)
        return BAD_INPUT(error,
                         "%s is a %s of format %d, and this Covey reads up to format %d. "
                         "Use a newer Covey.",
                         path, format->name, opened->version, format->version);
    return read_manifest(opened, error);
}

/* The size that a dataset claims, or SIZE_MAX if its file can't hold that much. */
static size_t stored_size(hdf5_scope *scope, hid_t handle, hid_t dataset, hid_t type)
{
    hssize_t items = H5Sget_simple_extent_npoints(hdf5_keep(scope, H5Dget_space(dataset)));
    hsize_t file_bytes = 0;
    H5Fget_filesize(handle, &file_bytes);
    size_t size = size_product((size_t)items, H5Tget_size(type));
    return type < 0 || items < 0 || size > file_bytes ? SIZE_MAX : size;
}

covey_status archive_read(archive *opened, const char *name, buffer *bytes, covey_error *error)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t dataset = hdf5_keep(&scope, H5Dopen2(opened->handle, name, H5P_DEFAULT));
    hid_t type = hdf5_keep(&scope, H5Dget_type(dataset));
    size_t size = stored_size(&scope, opened->handle, dataset, type);
    uint32_t checksum = 0;
    bytes->size = 0;
    io_clock_start();
    bool intact = size != SIZE_MAX && buffer_extend(bytes, size, 1) &&
                  get_attribute(&scope, dataset, "crc32", H5T_NATIVE_UINT32, &checksum) &&
                  H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes->data) >= 0;
    io_clock_stop();
    intact = intact && archive_checksum(0, bytes->data, size) == checksum;
    hdf5_end(&scope);
    TRY(buffer_status(bytes, error));
    return intact ? COVEY_OK : ARCHIVE_DAMAGED(opened->path, name, error);
}

covey_status archive_survey(archive *opened, const char *name, archive_extent *extent,
                            covey_error *error)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t dataset = hdf5_keep(&scope, H5Dopen2(opened->handle, name, H5P_DEFAULT));
    hid_t type = hdf5_keep(&scope, H5Dget_type(dataset));
    extent->size = stored_size(&scope, opened->handle, dataset, type);
    extent->offset = H5Dget_offset(dataset);
    bool intact = extent->size != SIZE_MAX &&
                  get_attribute(&scope, dataset, "crc32", H5T_NATIVE_UINT32, &extent->checksum);
    hdf5_end(&scope);
    return intact ? COVEY_OK : ARCHIVE_DAMAGED(opened->path, name, error);
}

static bool describe_items(hdf5_scope *scope, hid_t dataset, archive_array *array)
{
    hid_t type = hdf5_keep(scope, H5Dget_type(dataset));
    hid_t space = hdf5_keep(scope, H5Dget_space(dataset));
    if (H5Sget_simple_extent_ndims(space) != 1 ||
        H5Sget_simple_extent_dims(space, array->shape, NULL) < 0)
        return false;
    array->text_size = H5Tget_size(type);
    for (int candidate = ITEM_U8; candidate <= ITEM_TEXT; candidate++) {
        array->type = (item_type)candidate;
        if (H5Tequal(type, type_of(scope, array)) > 0)
            return true;
    }
    return false;
}

static bool find_constant(hdf5_scope *scope, hid_t dataset, archive_array *array)
{
    hid_t creation = hdf5_keep(scope, H5Dget_create_plist(dataset));
    return array->type != ITEM_TEXT && H5Dget_storage_size(dataset) == 0 &&
           H5Pget_fill_value(creation, type_of(scope, array), &array->constant) >= 0;
}

covey_status archive_describe(archive *opened, const char *name, archive_array *array,
                              covey_error *error)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t dataset = hdf5_keep(&scope, H5Dopen2(opened->handle, name, H5P_DEFAULT));
    *array = (archive_array){.name = name, .offset = H5Dget_offset(dataset), .has_checksum = true};
    bool intact = describe_items(&scope, dataset, array) &&
                  get_attribute(&scope, dataset, "crc32", H5T_NATIVE_UINT32, &array->checksum);
    array->is_constant = intact && find_constant(&scope, dataset, array);
    hdf5_end(&scope);
    if (!intact)
        return ARCHIVE_DAMAGED(opened->path, name, error);
    if (bytes_of(array) > 0 && array->offset == HADDR_UNDEF)
        return BAD_INPUT(error,
                         "%s: another tool has compressed \"%s\". Undo it with h5repack -l CONTI.",
                         opened->path, name);
    hsize_t file_bytes = 0;
    H5Fget_filesize(opened->handle, &file_bytes);
    return bytes_of(array) <= file_bytes ? COVEY_OK : ARCHIVE_DAMAGED(opened->path, name, error);
}

covey_status archive_locate(archive *opened, const char *name, uint64_t size, uint64_t *offset,
                            covey_error *error)
{
    hdf5_scope *scope = &opened->scope;
    hid_t dataset = hdf5_keep(scope, H5Dopen2(opened->handle, name, H5P_DEFAULT));
    hid_t type = hdf5_keep(scope, H5Dget_type(dataset));
    hsize_t file_bytes = 0;
    H5Fget_filesize(opened->handle, &file_bytes);
    *offset = size > 0 ? H5Dget_offset(dataset) : 0;
    if (size > file_bytes || stored_size(scope, opened->handle, dataset, type) != size ||
        *offset > file_bytes - size || *offset % 8 != 0)
        return ARCHIVE_DAMAGED(opened->path, name, error);
    return COVEY_OK;
}

covey_status archive_confirm(const archive *opened, covey_status status, covey_error *error)
{
    if (opened->source.path)
        TRY(file_check_unchanged(&opened->source, error));
    return status;
}

void archive_close(archive *opened)
{
    file_release(&opened->source);
    json_decref(opened->manifest);
    hdf5_end(&opened->scope);
}
