#include "tests/support/products.h"

#include "coding/matrix/matrix.h"
#include "src/base/random.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static covey_error error;

static void insist(covey_status status)
{
    if (status == COVEY_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    abort();
}

static matrix zeros(size_t rows, size_t columns, covey_precision precision, arena *memory)
{
    void *values = arena_alloc(memory, rows * columns, precision_bytes(precision));
    if (!values)
        abort();
    return matrix_packed(values, rows, columns, precision);
}

matrix random_factor(size_t rows, size_t columns, uint64_t seed, arena *memory)
{
    matrix made = zeros(rows, columns, COVEY_FLOAT64, memory);
    random_stream stream = {seed};
    for (size_t i = 0; i < rows * columns; i++)
        ((double *)made.data)[i] = (float)random_normal(&stream);
    return made;
}

matrix laid_out(matrix of, covey_precision precision, bool transposed, arena *memory)
{
    matrix room = zeros(of.rows + 3, of.columns + 3, precision, memory);
    if (transposed)
        room = matrix_transpose(matrix_packed(room.data, room.columns, room.rows, precision));
    matrix copy = matrix_part(room, 0, 0, of.rows, of.columns);
    matrix_copy(copy, of);
    return copy;
}

matrix plain_product(matrix a, matrix b, arena *memory)
{
    matrix c = zeros(a.rows, b.columns, COVEY_FLOAT64, memory);
    if (a.rows > 0 && a.columns > 0 && b.columns > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)a.rows, (int)b.columns,
                    (int)a.columns, 1, a.data, (int)a.stride, b.data, (int)b.stride, 0, c.data,
                    (int)c.stride);
    return c;
}

double worst_row_error(matrix found, matrix truth, arena *memory)
{
    if (found.rows != truth.rows || found.columns != truth.columns)
        return INFINITY;
    found = laid_out(found, COVEY_FLOAT64, false, memory);
    truth = laid_out(truth, COVEY_FLOAT64, false, memory);
    double worst = 0;
    for (size_t row = 0; row < truth.rows; row++) {
        const double *ours = (const double *)found.data + row * found.stride;
        const double *right = (const double *)truth.data + row * truth.stride;
        double off = 0, size = 0;
        for (size_t i = 0; i < truth.columns; i++) {
            if (!isnan(ours[i]) != !isnan(right[i]))
                return INFINITY;
            off += isnan(right[i]) ? 0 : (ours[i] - right[i]) * (ours[i] - right[i]);
            size += isnan(right[i]) ? 0 : right[i] * right[i];
        }
        worst = fmax(worst, off > 0 ? sqrt(off / size) : 0);
    }
    return worst;
}

void save_matrix(const char *place, matrix numbers)
{
    covey_matrix *named;
    output_file output = {0};
    matrix_writer writer = {
        .rows = numbers.rows, .columns = numbers.columns, .precision = numbers.type};
    insist(covey_matrix_open(place, &named, &error));
    insist(output_claim(&output, named->path, &error));
    insist(matrix_create(&writer, &output.partial, named->dataset, &error));
    insist(matrix_write(&writer, 0, 0, numbers, &error));
    insist(output_commit(&output, &error));
    matrix_writer_close(&writer);
    output_release(&output);
    covey_matrix_free(named);
}

matrix load_matrix(const char *place, arena *memory)
{
    covey_matrix *named;
    matrix_reader reader = {0};
    insist(covey_matrix_open(place, &named, &error));
    insist(matrix_open(&reader, named, false, &error));
    matrix loaded = zeros(reader.rows, reader.columns, COVEY_FLOAT64, memory);
    insist(matrix_read(&reader, 0, 0, loaded, &error));
    matrix_close(&reader);
    covey_matrix_free(named);
    return loaded;
}
