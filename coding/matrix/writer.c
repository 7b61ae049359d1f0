#include "coding/matrix/matrix.h"
#include "src/base/archive.h"
#include "src/base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STAGED_BYTES = 1 << 22 };

static const archive_format MATRIX_FORMAT = {"matrix", 1};

typedef enum { TO_FILE, FROM_FILE } direction;

covey_status matrix_create(matrix_writer *writer, const file *target, const char *dataset,
                           covey_error *error)
{
    if (!*dataset || dataset[strlen(dataset) - 1] == '/')
        return BAD_INPUT(error, "\"%s\" can't name the output's dataset. Write FILE.h5:/C.",
                         dataset);
    size_t items = size_product(writer->rows, writer->columns);
    if (size_product(items, precision_bytes(writer->precision)) > INT64_MAX / 2)
        return BAD_INPUT(error, "no file can hold a %zu x %zu matrix", writer->rows,
                         writer->columns);
    archive_array array = {.name = dataset,
                           .type = writer->precision == COVEY_FLOAT32 ? ITEM_F32 : ITEM_F64,
                           .dimensions = writer->is_vector ? 1 : 2,
                           .shape = {writer->rows, writer->columns}};
    TRY(archive_write(target, &MATRIX_FORMAT, NULL, &array, 1, error));
    writer->offset = array.offset;
    TRY(file_join(&writer->target, target->path, error));
    return file_check_named(target, error);
}

void matrix_writer_share(const matrix_writer *writer, buffer *setup)
{
    const uint64_t numbers[] = {writer->rows, writer->columns, writer->precision, writer->is_vector,
                                writer->offset};
    buffer_put(setup, numbers, 1, sizeof numbers);
    buffer_put_string(setup, writer->target.path);
}

covey_status matrix_writer_open_shared(matrix_writer *writer, cursor *setup, covey_error *error)
{
    writer->rows = cursor_u64(setup);
    writer->columns = cursor_u64(setup);
    writer->precision = (covey_precision)cursor_u64(setup);
    writer->is_vector = cursor_u64(setup);
    writer->offset = cursor_u64(setup);
    const char *path = cursor_string(setup);
    TRY(file_check_shared(path, error));
    return file_join(&writer->target, path, error);
}

/* `rows` has the file's precision and order. Whole rows without gaps take one system call. */
static covey_status move_rows(const matrix_writer *writer, direction way, size_t row, size_t column,
                              matrix rows, covey_error *error)
{
    size_t item = precision_bytes(writer->precision);
    bool adjacent = rows.columns == writer->columns && rows.stride == rows.columns;
    size_t together = adjacent ? rows.rows : 1, size = together * rows.columns * item;
    for (size_t i = 0; i < rows.rows; i += together) {
        uint64_t offset = writer->offset + ((row + i) * writer->columns + column) * item;
        char *bytes = (char *)rows.data + i * rows.stride * item;
        TRY(way == TO_FILE ? file_write(&writer->target, offset, bytes, size, error)
                           : file_read(&writer->target, offset, bytes, size, error));
    }
    return COVEY_OK;
}

static covey_status move_block(const matrix_writer *writer, direction way, size_t row,
                               size_t column, matrix block, covey_error *error)
{
    if (block.rows == 0 || block.columns == 0)
        return COVEY_OK;
    if (!block.transposed && block.type == writer->precision)
        return move_rows(writer, way, row, column, block, error);

    size_t row_size = block.columns * precision_bytes(writer->precision);
    size_t band = size_clamp(STAGED_BYTES / row_size, 1, block.rows);
    void *staged = malloc(band * row_size);
    covey_status status = staged ? COVEY_OK : NO_MEMORY(error);
    for (size_t done = 0; status == COVEY_OK && done < block.rows; done += band) {
        matrix part = matrix_part(block, done, 0, size_min(band, block.rows - done), block.columns);
        matrix rows = matrix_packed(staged, part.rows, part.columns, writer->precision);
        if (way == TO_FILE)
            matrix_copy(rows, part);
        status = move_rows(writer, way, row + done, column, rows, error);
        if (way == FROM_FILE && status == COVEY_OK)
            matrix_copy(part, rows);
    }
    free(staged);
    return status;
}

covey_status matrix_write(const matrix_writer *writer, size_t row, size_t column, matrix from,
                          covey_error *error)
{
    return move_block(writer, TO_FILE, row, column, from, error);
}

covey_status matrix_read_back(const matrix_writer *writer, size_t row, size_t column, matrix to,
                              covey_error *error)
{
    return move_block(writer, FROM_FILE, row, column, to, error);
}

void matrix_writer_close(matrix_writer *writer)
{
    file_release(&writer->target);
    *writer = (matrix_writer){0};
}
