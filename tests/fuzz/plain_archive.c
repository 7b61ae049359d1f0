/* Stands in for the HDF5 side of src/base/archive.c, and so comes before the library at the link.
 * HDF5's parser is not ours to fuzz, and opening a file with it costs more than a whole trial.
 *
 * The arrays lie in the file, and their directory stays in memory. So only the archive that was
 * written last can be opened. Checksums always match. */
#include "tests/fuzz/harness.h"

#include <string.h>
#include <unistd.h>

static const char HDF5_SIGNATURE[8] = "\x89HDF\r\n\x1a\n";

static struct {
    arena memory;
    const char *path;
    archive_format format;
    json_t *manifest;
    archive_array *arrays;
    size_t count;
} latest;

static size_t bytes_of(const archive_array *array)
{
    size_t bytes = array->is_constant ? 0 : archive_item_size(array) * array->shape[0];
    for (int i = 1; i < array->dimensions; i++)
        bytes *= array->shape[i];
    return bytes;
}

static void remember(const file *target, const archive_format *format, const json_t *manifest,
                     const archive_array *arrays, size_t count)
{
    arena_release(&latest.memory);
    json_decref(latest.manifest);
    latest.path = arena_printf(&latest.memory, "%s", target->path);
    latest.format = *format;
    latest.manifest = json_deep_copy(manifest);
    latest.arrays = arena_copy(&latest.memory, arrays, count, sizeof *arrays);
    latest.count = count;
    for (size_t i = 0; i < count; i++) {
        latest.arrays[i].name = arena_printf(&latest.memory, "%s", arrays[i].name);
        latest.arrays[i].data = NULL;
    }
}

covey_status archive_write(const file *target, const archive_format *format, const json_t *manifest,
                           archive_array *arrays, size_t count, covey_error *error)
{
    uint64_t end = sizeof HDF5_SIGNATURE;
    TRY(file_write(target, 0, HDF5_SIGNATURE, end, error));
    for (archive_array *array = arrays; array && array < arrays + count; array++) {
        array->offset = end;
        end += divide_up(bytes_of(array), 8) * 8;
        if (!array->data)
            continue;
        array->checksum = archive_checksum(0, array->data, bytes_of(array));
        TRY(file_write(target, array->offset, array->data, bytes_of(array), error));
    }
    REQUIRE(ftruncate(target->descriptor, (off_t)end) == 0);
    remember(target, format, manifest, arrays, count);
    return COVEY_OK;
}

bool archive_is(const char *path, const archive_format *format)
{
    return latest.path && strcmp(path, latest.path) == 0 &&
           strcmp(format->name, latest.format.name) == 0;
}

covey_status archive_open(archive *opened, const char *path, const archive_format *format,
                          covey_error *error)
{
    *opened = (archive){.path = path, .version = latest.format.version};
    if (!archive_is(path, format) || opened->version > format->version)
        return BAD_INPUT(error, "%s is not a Covey %s that can be read", path, format->name);
    opened->manifest = json_incref(latest.manifest);
    return file_open(&opened->source, path, error);
}

covey_status archive_describe(archive *opened, const char *name, archive_array *array,
                              covey_error *error)
{
    for (size_t i = 0; i < latest.count; i++) {
        if (strcmp(latest.arrays[i].name, name) == 0) {
            *array = latest.arrays[i];
            return COVEY_OK;
        }
    }
    return ARCHIVE_DAMAGED(opened->path, name, error);
}

covey_status archive_survey(archive *opened, const char *name, archive_extent *extent,
                            covey_error *error)
{
    archive_array array;
    TRY(archive_describe(opened, name, &array, error));
    *extent = (archive_extent){
        .size = bytes_of(&array), .offset = array.offset, .checksum = array.checksum};
    return array.is_constant ? ARCHIVE_DAMAGED(opened->path, name, error) : COVEY_OK;
}

covey_status archive_read(archive *opened, const char *name, buffer *bytes, covey_error *error)
{
    archive_extent extent;
    TRY(archive_survey(opened, name, &extent, error));
    bytes->size = 0;
    file source = {0}; /* the caller may have taken the archive's own */
    REQUIRE(buffer_extend(bytes, extent.size, 1));
    REQUIRE(file_open(&source, opened->path, error) == COVEY_OK);
    REQUIRE(file_read(&source, extent.offset, bytes->data, extent.size, error) == COVEY_OK);
    file_release(&source);
    return COVEY_OK;
}

covey_status archive_locate(archive *opened, const char *name, uint64_t size, uint64_t *offset,
                            covey_error *error)
{
    archive_extent extent;
    TRY(archive_survey(opened, name, &extent, error));
    *offset = extent.offset;
    return extent.size == size ? COVEY_OK : ARCHIVE_DAMAGED(opened->path, name, error);
}

void archive_close(archive *opened)
{
    json_decref(opened->manifest);
    file_release(&opened->source);
}
