#include "coding/matrix/matrix.h"
#include "src/base/hdf5_scope.h"
#include "src/base/sizes.h"
#include "src/base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* People leave out the slash, as in "A.h5:A". That can't be told from a file's name in general, but
 * it can when what comes before the colon exists or ends as HDF5 files do. */
static char *colon_without_slash(char *path)
{
    char *colon = strrchr(path, ':');
    if (!colon || strstr(path, ":/") || access(path, F_OK) == 0)
        return NULL;
    *colon = '\0';
    bool splits =
        access(path, F_OK) == 0 || text_ends_with(path, ".h5") || text_ends_with(path, ".hdf5");
    *colon = ':';
    return splits ? colon : NULL;
}

covey_status covey_matrix_open(const char *path, covey_matrix **matrix, covey_error *error)
{
    *matrix = NULL;
    if (!path || !*path)
        return BAD_INPUT(error, "a matrix needs a path, such as A.h5:/A, but this one is empty");
    covey_matrix *made = calloc(1, sizeof *made);
    char *copy = calloc(strlen(path) + 2, 1); /* with room for a slash */
    if (!made || !copy) {
        free(made);
        free(copy);
        return NO_MEMORY(error);
    }
    memcpy(copy, path, strlen(path) + 1);
    char *colon = colon_without_slash(copy);
    if (colon) {
        memmove(colon + 2, colon + 1, strlen(colon + 1));
        colon[1] = '/';
    }
    const char *dataset = hdf5_split_path(copy);
    made->path = copy;
    made->dataset = dataset && strcmp(dataset, "/") != 0 ? dataset : NULL;
    *matrix = made;
    return COVEY_OK;
}

static covey_status check_array(matrix lines, covey_layout layout, covey_error *error)
{
    if (lines.type != COVEY_FLOAT64 && lines.type != COVEY_FLOAT32)
        return BAD_INPUT(error, "the precision must be COVEY_FLOAT64 or COVEY_FLOAT32, not %d",
                         (int)lines.type);
    if (layout != COVEY_ROW_MAJOR && layout != COVEY_COLUMN_MAJOR)
        return BAD_INPUT(error, "the layout must be COVEY_ROW_MAJOR or COVEY_COLUMN_MAJOR, not %d",
                         (int)layout);
    const char *line = layout == COVEY_ROW_MAJOR ? "row" : "column";
    if (lines.stride < lines.columns)
        return BAD_INPUT(error, "the leading dimension is %zu, but each %s has %zu numbers",
                         lines.stride, line, lines.columns);
    size_t size = size_product(size_product(lines.rows, lines.stride), sizeof(double));
    if (size > PTRDIFF_MAX)
        return BAD_INPUT(error, "no array has %zu %ss that are %zu numbers apart", lines.rows, line,
                         lines.stride);
    if (size_max(lines.rows, lines.stride) > INT_MAX)
        return BAD_INPUT(error, "BLAS takes sides and leading dimensions of up to %d, not %zu",
                         INT_MAX, size_max(lines.rows, lines.stride));
    if (!lines.data && lines.rows > 0 && lines.columns > 0)
        return BAD_INPUT(error, "the values of a matrix that is not empty can't be NULL");
    return COVEY_OK;
}

covey_status covey_matrix_wrap(void *values, covey_precision precision, covey_layout layout,
                               size_t rows, size_t columns, size_t leading, covey_matrix **wrapped,
                               covey_error *error)
{
    *wrapped = NULL;
    bool by_rows = layout == COVEY_ROW_MAJOR;
    matrix lines =
        matrix_packed(values, by_rows ? rows : columns, by_rows ? columns : rows, precision);
    lines.stride = leading ? leading : lines.columns;
    TRY(check_array(lines, layout, error));
    *wrapped = calloc(1, sizeof **wrapped);
    if (!*wrapped)
        return NO_MEMORY(error);
    (*wrapped)->array = by_rows ? lines : matrix_transpose(lines);
    return COVEY_OK;
}

covey_status covey_matrix_wrap_const(const void *values, covey_precision precision,
                                     covey_layout layout, size_t rows, size_t columns,
                                     size_t leading, covey_matrix **wrapped, covey_error *error)
{
    TRY(covey_matrix_wrap((void *)values, precision, layout, rows, columns, leading, wrapped,
                          error));
    (*wrapped)->read_only = true;
    return COVEY_OK;
}

covey_status covey_matrix_shape(const covey_matrix *matrix, size_t *rows, size_t *columns,
                                covey_precision *precision, covey_error *error)
{
    matrix_reader reader = {0};
    covey_status status = matrix_open(&reader, matrix, false, error);
    if (status == COVEY_OK && rows)
        *rows = reader.rows;
    if (status == COVEY_OK && columns)
        *columns = reader.columns;
    if (status == COVEY_OK && precision)
        *precision = reader.precision;
    matrix_close(&reader);
    return status;
}

void covey_matrix_free(covey_matrix *matrix)
{
    if (matrix)
        free(matrix->path);
    free(matrix);
}
