#include "src/base/hdf5_sources.h"

#include "src/base/hdf5_packing.h"
#include "src/base/sizes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NESTING_LIMIT = 16 };

typedef struct {
    char text[PATH_MAX];
} spelling;

typedef struct {
    const char *path, *name; /* of the dataset that the user named */
    input_set *files;
    int depth;
    covey_error *error;
} search;

/* One source of a virtual dataset. */
typedef struct {
    hid_t whole;
    const char *holder; /* the path of the file that has `whole` */
    spelling file, dataset;
    hid_t selection; /* in the source */
} mapping;

static covey_status visit(search *self, hid_t dataset);

static covey_status refuse(const search *self, const mapping *part, const char *fault)
{
    return BAD_INPUT(
        self->error,
        "%s:%s is a virtual dataset, and \"%s\" in its source %s %s. Restore the source, or "
        "make the virtual dataset anew.",
        self->path, self->name, part->dataset.text, part->file.text, fault);
}

static void join(const char *folder, size_t length, const char *name, spelling *path)
{
    const char *slash = length > 0 && folder[length - 1] != '/' ? "/" : "";
    if (snprintf(path->text, sizeof path->text, "%.*s%s%s", (int)length, folder, slash, name) >=
        PATH_MAX)
        *path->text = '\0';
}

static bool is_in_folder(const char *folder, size_t length, const char *name, spelling *found)
{
    join(folder, length, name, found);
    return hdf5_has_signature(found->text);
}

static bool is_beside(const char *path, const char *name, spelling *found)
{
    const char *slash = strrchr(path, '/');
    return is_in_folder(path, slash ? (size_t)(slash - path) + 1 : 0, name, found);
}

/* In the order in which HDF5 looks. */
static bool locate(hdf5_scope *scope, const mapping *part, spelling *found)
{
    const char *name = part->file.text;
    if (strcmp(name, ".") == 0)
        return is_in_folder("", 0, part->holder, found);
    if (*name == '/' && is_in_folder("", 0, name, found))
        return true;
    name = *name == '/' ? strrchr(name, '/') + 1 : name;
    for (const char *list = getenv("HDF5_VDS_PREFIX"); list && *list; list += strspn(list, ":")) {
        if (is_in_folder(list, strcspn(list, ":"), name, found))
            return true;
        list += strcspn(list, ":");
    }
    spelling other = {""}; /* HDF5 has replaced ${ORIGIN} in this one */
    H5Pget_virtual_prefix(hdf5_keep(scope, H5Dget_access_plist(part->whole)), other.text,
                          sizeof other.text - 1);
    return (*other.text && is_in_folder(other.text, strlen(other.text), name, found)) ||
           is_beside(part->holder, name, found) || is_in_folder("", 0, name, found) ||
           (realpath(part->holder, other.text) && is_beside(other.text, name, found));
}

/* How many of the selected cells the dataset has, as large as it is now. */
static size_t cells_within(hdf5_scope *scope, hid_t selection, hid_t dataset)
{
    hid_t space = hdf5_keep(scope, H5Dget_space(dataset));
    hsize_t shape[H5S_MAX_RANK], start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK],
        block[H5S_MAX_RANK], last[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    if (H5Sget_select_type(selection) == H5S_SEL_ALL)
        return (size_t)H5Sget_simple_extent_npoints(space);
    if (rank != H5Sget_simple_extent_ndims(selection))
        return 0;
    if (H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0) {
        bool fits = H5Sget_select_bounds(selection, start, last) >= 0;
        for (int i = 0; fits && i < rank; i++)
            fits = last[i] < shape[i];
        return fits ? (size_t)H5Sget_select_npoints(selection) : 0;
    }
    size_t cells = 1;
    for (int i = 0; i < rank; i++) {
        size_t room = shape[i] - size_min(start[i], shape[i]), step = size_max(stride[i], block[i]);
        size_t whole = size_min(count[i], room / size_max(step, 1));
        size_t rest = whole < count[i] ? size_min(room - whole * step, block[i]) : 0;
        cells = size_product(cells, whole * block[i] + rest);
    }
    return cells;
}

/* Only the attributes of the virtual dataset itself are applied. */
static covey_status check_packing(const search *self, const mapping *part, hid_t source)
{
    hdf5_packing outer, inner;
    TRY(packing_read(part->whole, self->path, self->name, &outer, self->error));
    TRY(packing_read(source, part->file.text, part->dataset.text, &inner, self->error));
    bool is_scaled = inner.scale != 1 || inner.offset != 0;
    bool differs =
        inner.wrap > outer.wrap || (is_scaled && ((float)inner.scale != (float)outer.scale ||
                                                  (float)inner.offset != (float)outer.offset));
    bool names_fills =
        H5Aexists(source, "_FillValue") > 0 || H5Aexists(source, "missing_value") > 0;
    for (size_t i = 0; names_fills && i < inner.fill_count; i++)
        differs |= !isnan(packing_undo(&outer, inner.fills[i]));
    return differs ? refuse(self, part, "has packing or fill attributes that the virtual one lacks")
                   : COVEY_OK;
}

static covey_status visit_source(search *self, hdf5_scope *scope, const mapping *part,
                                 size_t *cells)
{
    spelling path;
    hid_t handle;
    if (!locate(scope, part, &path))
        return BAD_INPUT(self->error,
                         "%s:%s is a virtual dataset, and its source %s is not there, or is not a "
                         "readable HDF5 file",
                         self->path, self->name, part->file.text);
    TRY(inputs_add(self->files, path.text, self->error));
    TRY(hdf5_open(scope, path.text, &handle, self->error));
    hid_t source = hdf5_keep(scope, H5Dopen2(handle, part->dataset.text, H5P_DEFAULT));
    if (source < 0)
        return refuse(self, part, "is not there");
    if (self->depth == NESTING_LIMIT)
        return BAD_INPUT(self->error, "%s:%s is a virtual dataset whose sources lead in a circle",
                         self->path, self->name);
    TRY(check_packing(self, part, source));
    self->depth++;
    TRY(visit(self, source));
    self->depth--;
    *cells += cells_within(scope, part->selection, source);
    return COVEY_OK;
}

/* In a name, "%b" stands for the number of a block, and "%%" for a per cent sign. True if the
 * number was used. */
static bool fill_in(const spelling *pattern, size_t block, spelling *name)
{
    bool is_numbered = false;
    size_t size = 0;
    for (const char *at = pattern->text; *at && size + 32 < sizeof name->text; at++) {
        if (*at == '%' && at[1] && *++at == 'b') {
            size += (size_t)snprintf(name->text + size, 32, "%zu", block);
            is_numbered = true;
        } else {
            name->text[size++] = *at;
        }
    }
    name->text[size] = '\0';
    return is_numbered;
}

static covey_status visit_mapping(search *self, hdf5_scope *scope, hid_t creation, size_t index,
                                  mapping *part)
{
    spelling files = {""}, datasets = {""};
    H5Pget_virtual_filename(creation, index, files.text, sizeof files.text - 1);
    H5Pget_virtual_dsetname(creation, index, datasets.text, sizeof datasets.text - 1);
    part->selection = hdf5_keep(scope, H5Pget_virtual_srcspace(creation, index));
    hid_t covered = hdf5_keep(scope, H5Pget_virtual_vspace(creation, index));
    size_t needed = cells_within(scope, covered, part->whole), found = 0, block = 0;
    bool is_series;
    do {
        is_series = fill_in(&files, block, &part->file);
        is_series |= fill_in(&datasets, block++, &part->dataset);
        TRY(visit_source(self, scope, part, &found));
    } while (is_series && found < needed);
    return found < needed ? refuse(self, part, "is too small") : COVEY_OK;
}

/* HDF5 itself complains of a file that is not there, but not of one that is too short. */
static covey_status visit_raw_files(const search *self, hdf5_scope *scope, hid_t dataset,
                                    hid_t creation)
{
    hssize_t cells = H5Sget_simple_extent_npoints(hdf5_keep(scope, H5Dget_space(dataset)));
    size_t left = size_product((size_t)cells, H5Tget_size(hdf5_keep(scope, H5Dget_type(dataset))));
    spelling folder = {""}, name = {""}, path;
    H5Pget_efile_prefix(hdf5_keep(scope, H5Dget_access_plist(dataset)), folder.text,
                        sizeof folder.text - 1);
    for (int i = 0; left > 0 && i < H5Pget_external_count(creation); i++) {
        off_t offset = 0;
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name.text - 1, name.text, &offset, &size);
        join(folder.text, *name.text == '/' ? 0 : strlen(folder.text), name.text, &path);
        TRY(inputs_add(self->files, path.text, self->error));
        size = size_min(size, left);
        left -= size;
        if (stamp_of_path(path.text).size < (uint64_t)offset + size)
            return BAD_INPUT(self->error,
                             "%s:%s keeps its values in %s, which is gone or cut short", self->path,
                             self->name, path.text);
    }
    return COVEY_OK;
}

static covey_status visit_in_scope(search *self, hdf5_scope *scope, hid_t dataset)
{
    spelling holder = {""};
    H5Fget_name(dataset, holder.text, sizeof holder.text);
    TRY(inputs_add(self->files, holder.text, self->error));
    hid_t creation = hdf5_keep(scope, H5Dget_create_plist(dataset));
    if (H5Pget_external_count(creation) > 0)
        return visit_raw_files(self, scope, dataset, creation);
    size_t count = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &count);
    covey_status status = COVEY_OK;
    for (size_t i = 0; status == COVEY_OK && i < count; i++) {
        mapping part = {.whole = dataset, .holder = holder.text};
        hdf5_scope passing; /* there may be more sources than a process can have open */
        hdf5_begin(&passing);
        status = visit_mapping(self, &passing, creation, i, &part);
        hdf5_end(&passing);
    }
    return status;
}

static covey_status visit(search *self, hid_t dataset)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    covey_status status = visit_in_scope(self, &scope, dataset);
    hdf5_end(&scope);
    return status;
}

covey_status hdf5_find_sources(hid_t dataset, const char *path, const char *name, input_set *files,
                               covey_error *error)
{
    return visit(&(search){.path = path, .name = name, .files = files, .error = error}, dataset);
}
