/* The HDF5 files that Covey writes: named, contiguous arrays under a format name and version.
 * docs/formats.md describes the layout. */
#ifndef COVEY_BASE_ARCHIVE_H
#define COVEY_BASE_ARCHIVE_H

#include "src/base/files.h"
#include "src/base/hdf5_scope.h"

#include <jansson.h>

typedef struct {
    const char *name; /* such as "model" */
    int version;      /* the one written, and the newest that is read */
} archive_format;

typedef enum { ITEM_U8, ITEM_U32, ITEM_I64, ITEM_F32, ITEM_F64, ITEM_TEXT } item_type;

typedef struct {
    const char *name;
    item_type type;
    size_t text_size; /* for ITEM_TEXT: the bytes of each string, padded with zeros */
    int dimensions;   /* 0 means 1 */
    hsize_t shape[3];
    const void *data; /* written with its checksum; NULL to fill the array later, at `offset` */
    uint64_t offset;  /* set by archive_write() */

    bool has_checksum; /* an array that is filled later may bring its checksum now */
    uint32_t checksum;
    bool is_constant; /* its numbers all have the bytes of `constant`, and it takes no room */
    uint64_t constant;
} archive_array;

size_t archive_item_size(const archive_array *array);

/* Makes `target` an archive of `arrays`, and of `manifest` unless that is NULL. */
covey_status archive_write(const file *target, const archive_format *format, const json_t *manifest,
                           archive_array *arrays, size_t count, covey_error *error);

uint32_t archive_checksum(uint32_t so_far, const void *bytes, size_t size);

enum { FORMAT_NAME_SIZE = 32 };

/* Gives the name of the format that `path` is marked as, which is empty for another program's HDF5
 * file. False if HDF5 can't open it. */
bool archive_identify(const char *path, char name[FORMAT_NAME_SIZE]);

/* True when `path` is marked as this format, of any version. */
bool archive_is(const char *path, const archive_format *format);

typedef struct {
    hdf5_scope scope;
    const char *path; /* borrowed */
    file source;      /* the version that is read; the caller may take it over */
    hid_t handle;
    int version;
    json_t *manifest;
    uint32_t manifest_checksum;
} archive;

/* Call archive_close() afterwards, on failure too. */
covey_status archive_open(archive *opened, const char *path, const archive_format *format,
                          covey_error *error);

/* Replaces the content of `bytes` with a whole array, after checking its checksum. */
covey_status archive_read(archive *opened, const char *name, buffer *bytes, covey_error *error);

typedef struct {
    uint64_t size;
    uint64_t offset; /* past the file's end if another tool has compressed the array */
    uint32_t checksum;
} archive_extent;

/* What is known of a checksummed array without reading it. */
covey_status archive_survey(archive *opened, const char *name, archive_extent *extent,
                            covey_error *error);

/* Fills in all but the `data` of the checksummed, one-dimensional array of that `name`. */
covey_status archive_describe(archive *opened, const char *name, archive_array *array,
                              covey_error *error);

/* Finds an array that must hold exactly `size` bytes, for mapping or reading in parts. */
covey_status archive_locate(archive *opened, const char *name, uint64_t size, uint64_t *offset,
                            covey_error *error);

#define ARCHIVE_DAMAGED(path, part, error) \
    BAD_INPUT(error, "%s is damaged: \"%s\" is missing or corrupt", path, part)

/* For the end of a reading whose outcome is `status`, which it returns unless the file changed. */
covey_status archive_confirm(const archive *opened, covey_status status, covey_error *error);

void archive_close(archive *opened);

#endif
