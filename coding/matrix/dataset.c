#include "coding/matrix/dataset.h"

#include "coding/matrix/contents.h"
#include "src/base/hdf5_sources.h"
#include "src/base/sizes.h"
#include "src/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Blocks cut across chunks, and a chunk that is not cached is inflated again for each. */
enum { CHUNK_CACHE_BYTES = 1 << 27, CHUNK_CACHE_SLOTS = 10007 };

enum { STAGED_BYTES = 1 << 24 };

static covey_status find_shape(matrix_dataset *opened, hdf5_scope *scope, hid_t dataset,
                               covey_error *error)
{
    hsize_t shape[H5S_MAX_RANK] = {0, 1};
    int rank = H5Sget_simple_extent_dims(hdf5_keep(scope, H5Dget_space(dataset)), shape, NULL);
    if (rank < 0 || size_product(size_product(shape[0], shape[1]), sizeof(double)) > INT64_MAX)
        return BAD_INPUT(error, "%s is damaged: its shape can't be read", opened->place);
    if (rank == 0 || rank > 2)
        return BAD_INPUT(error, "%s has %d dimensions, but a matrix has two and a vector one",
                         opened->place, rank);
    opened->stored = matrix_packed(NULL, shape[0], shape[1], COVEY_FLOAT64);
    opened->is_vector = rank == 1;
    return COVEY_OK;
}

/* h5py stores booleans as an enum, and h5py and MATLAB store complex numbers as a pair. */
static covey_status find_precision(matrix_dataset *opened, hid_t type, covey_error *error)
{
    H5T_class_t sort = H5Tget_class(type);
    bool is_boolean = sort == H5T_ENUM && H5Tget_member_index(type, "TRUE") >= 0;
    bool is_complex =
        sort == H5T_COMPOUND && H5Tget_nmembers(type) == 2 &&
        (H5Tget_member_index(type, "i") == 1 || H5Tget_member_index(type, "imag") == 1);
    if (is_complex)
        return BAD_INPUT(error, "%s is complex. Save its real and imaginary parts apart.",
                         opened->place);
    if (sort != H5T_FLOAT && sort != H5T_INTEGER && !is_boolean)
        return BAD_INPUT(error, "%s holds %s, but a matrix holds plain numbers", opened->place,
                         sort == H5T_STRING ? "text" : "records, labels or references");
    if (sort == H5T_FLOAT && H5Tget_size(type) <= sizeof(float))
        opened->stored.type = COVEY_FLOAT32;
    return COVEY_OK;
}

/* MATLAB stores text as integers, and for an empty array its shape in place of its content. */
static covey_status heed_matlab(matrix_dataset *opened, hdf5_scope *scope, hid_t dataset,
                                covey_error *error)
{
    hid_t attribute = hdf5_keep(scope, H5Aopen(dataset, "MATLAB_class", H5P_DEFAULT));
    if (attribute < 0)
        return COVEY_OK;
    opened->column_major = !opened->is_vector;
    if (H5Aexists(dataset, "MATLAB_empty") > 0)
        return BAD_INPUT(error, "%s is an empty MATLAB array", opened->place);
    if (H5Aexists(dataset, "MATLAB_object_decode") > 0)
        return BAD_INPUT(error, "%s is a MATLAB object, such as a table. Save a plain array.",
                         opened->place);
    char class[32] = "";
    hid_t type = hdf5_keep(scope, H5Aget_type(attribute));
    if (H5Tis_variable_str(type) == 0 && H5Aget_storage_size(attribute) < sizeof class &&
        H5Aread(attribute, type, class) >= 0 && strcmp(class, "char") == 0)
        return BAD_INPUT(error, "%s holds text, but a matrix holds plain numbers", opened->place);
    return COVEY_OK;
}

static covey_status check_filters(const matrix_dataset *opened, hid_t creation, covey_error *error)
{
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[32] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return BAD_INPUT(error,
                             "%s needs the filter \"%s\" (%d), which this HDF5 lacks. Compress "
                             "with gzip instead, or set HDF5_PLUGIN_PATH to the filter's folder.",
                             opened->place, name, filter);
    }
    return COVEY_OK;
}

/* Whatever stands in the way, the dataset can still be read through HDF5. */
static void try_to_map(matrix_dataset *opened, hid_t dataset, hid_t type)
{
    matrix *stored = &opened->stored;
    size_t item = precision_bytes(stored->type), size = stored->rows * stored->columns * item;
    haddr_t offset = H5Dget_offset(dataset);
    uint64_t length = opened->holder.stamp.size;
    if (opened->packing.applies || H5Tequal(type, hdf5_type_of(stored->type)) <= 0 ||
        offset == HADDR_UNDEF || offset % item != 0 || size == 0 ||
        H5Dget_storage_size(dataset) != size || offset > length || size > length - offset)
        return;
    void *mapping = mmap(NULL, offset + size, PROT_READ, MAP_SHARED, opened->holder.descriptor, 0);
    if (mapping == MAP_FAILED)
        return;
    opened->mapping = mapping;
    opened->mapped_size = offset + size;
    stored->data = (char *)mapping + offset;
}

static covey_status open_in_scope(matrix_dataset *opened, hdf5_scope *scope, const char *path,
                                  arena *memory, covey_error *error)
{
    if (text_ends_with(path, ".mat") && access(path, R_OK) == 0 && !hdf5_has_signature(path))
        return BAD_INPUT(error, "%s is not an HDF5 file. In MATLAB, save it with -v7.3.", path);
    hid_t handle;
    TRY(hdf5_open(scope, path, &handle, error));
    TRY(contents_find(handle, path, &opened->name, memory, error));
    opened->place = arena_printf(memory, "%s:%s", path, opened->name);
    if (!opened->place)
        return NO_MEMORY(error);

    hid_t access = hdf5_keep(scope, H5Pcreate(H5P_DATASET_ACCESS));
    H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1);
    hid_t dataset = hdf5_keep(scope, H5Dopen2(handle, opened->name, access));
    hid_t type = hdf5_keep(scope, H5Dget_type(dataset));
    TRY(find_shape(opened, scope, dataset, error));
    TRY(heed_matlab(opened, scope, dataset, error));
    TRY(find_precision(opened, type, error));
    hid_t creation = hdf5_keep(scope, H5Dget_create_plist(dataset));
    TRY(check_filters(opened, creation, error));
    TRY(hdf5_find_sources(dataset, path, opened->name, &opened->files, error));
    TRY(hdf5_open_holder(dataset, &opened->holder, error));
    TRY(packing_read(dataset, path, opened->name, &opened->packing, error));
    try_to_map(opened, dataset, type);
    if (!opened->mapping && H5Iinc_ref(dataset) >= 0)
        opened->handle = dataset;
    return COVEY_OK;
}

covey_status dataset_open(matrix_dataset *opened, const char *path, const char *name, arena *memory,
                          covey_error *error)
{
    *opened = (matrix_dataset){.name = name};
    TRY(inputs_add(&opened->files, path, error));
    hdf5_scope scope;
    hdf5_begin(&scope);
    covey_status status = open_in_scope(opened, &scope, path, memory, error);
    hdf5_end(&scope);
    TRY(inputs_check(&opened->files, error));
    return status;
}

/* A hole has no product, and as NaN it would spoil whole rows and columns without a word. */
static covey_status unpack(const matrix_dataset *opened, size_t row, size_t column, matrix block,
                           covey_error *error)
{
    double run[MATRIX_RUN];
    for (size_t r = 0; r < block.rows; r++) {
        for (size_t first = 0; first < block.columns; first += MATRIX_RUN) {
            size_t count = size_min(MATRIX_RUN, block.columns - first);
            matrix_load(&block, r, first, count, run);
            for (size_t c = 0; c < count; c++) {
                double stored = run[c];
                run[c] = packing_undo(&opened->packing, stored);
                if (isnan(run[c]) && !isnan(stored))
                    return BAD_INPUT(
                        error,
                        "%s has no value at [%zu, %zu]: %s is a fill value, or outside "
                        "its valid range. Give the missing cells values first.",
                        opened->place, row + r, column + first + c, text_from_number(stored).text);
            }
            matrix_store(&block, r, first, count, run);
        }
    }
    return COVEY_OK;
}

/* `to` is not transposed. */
static covey_status read_rows(const matrix_dataset *opened, size_t row, size_t column, matrix to,
                              covey_error *error)
{
    const hsize_t start[] = {row, column}, origin[] = {0, 0}, count[] = {to.rows, to.columns};
    const hsize_t room[] = {to.rows, size_max(to.stride, to.columns)};
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t stored = hdf5_keep(&scope, H5Dget_space(opened->handle));
    hid_t wanted = hdf5_keep(&scope, H5Screate_simple(2, room, NULL));
    bool read =
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
        H5Sselect_hyperslab(wanted, H5S_SELECT_SET, origin, NULL, count, NULL) >= 0 &&
        H5Dread(opened->handle, hdf5_type_of(to.type), wanted, stored, H5P_DEFAULT, to.data) >= 0;
    hdf5_end(&scope);
    if (!read)
        return BAD_INPUT(error, "%s is damaged: its stored rows %zu to %zu can't be read",
                         opened->place, row, row + to.rows - 1);
    return opened->packing.applies ? unpack(opened, row, column, to, error) : COVEY_OK;
}

/* HDF5 can't transpose, so bands of rows pass through memory of our own. */
static covey_status read_transposing(const matrix_dataset *opened, size_t row, size_t column,
                                     matrix to, covey_error *error)
{
    size_t row_size = to.columns * precision_bytes(to.type);
    size_t band = size_clamp(STAGED_BYTES / row_size, 1, to.rows);
    void *staged = malloc(band * row_size);
    covey_status status = staged ? COVEY_OK : NO_MEMORY(error);
    for (size_t done = 0; status == COVEY_OK && done < to.rows; done += band) {
        matrix_block part = {done, 0, size_min(band, to.rows - done), to.columns};
        matrix rows = matrix_packed(staged, part.rows, part.columns, to.type);
        status = read_rows(opened, row + done, column, rows, error);
        if (status == COVEY_OK)
            matrix_copy(matrix_window(to, part), rows);
    }
    free(staged);
    return status;
}

covey_status dataset_read(const matrix_dataset *opened, size_t row, size_t column, matrix to,
                          covey_error *error)
{
    if (to.rows == 0 || to.columns == 0)
        return COVEY_OK;
    return to.transposed ? read_transposing(opened, row, column, to, error)
                         : read_rows(opened, row, column, to, error);
}

void dataset_close(matrix_dataset *opened)
{
    if (opened->mapping)
        munmap(opened->mapping, opened->mapped_size);
    if (opened->handle > 0) {
        hdf5_scope scope;
        hdf5_begin(&scope);
        H5Dclose(opened->handle);
        hdf5_end(&scope);
    }
    file_release(&opened->holder);
    inputs_release(&opened->files);
    *opened = (matrix_dataset){0};
}
