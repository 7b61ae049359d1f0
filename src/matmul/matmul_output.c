#include "src/matmul/matmul_output.h"

#include "src/base/hdf5_scope.h"
#include "src/base/sizes.h"

#include <stdio.h>
#include <string.h>

static const char DEFAULT_DATASET[] = "/C";

typedef struct {
    const char *dataset;
    char other[128];
} content_search;

/* Stops at a link that is neither the dataset nor a group on the way to it. */
static herr_t find_other(hid_t group, const char *name, const H5L_info_t *link, void *user)
{
    (void)group;
    (void)link;
    content_search *search = user;
    size_t length = strlen(name);
    const char *dataset = search->dataset + strspn(search->dataset, "/");
    if (strncmp(dataset, name, length) == 0 && (!dataset[length] || dataset[length] == '/'))
        return 0;
    snprintf(search->other, sizeof search->other, "%s", name);
    return 1;
}

static covey_status check_nothing_is_lost(const char *path, const char *dataset, covey_error *error)
{
    content_search search = {.dataset = dataset};
    hdf5_scope scope;
    hid_t existing;
    hdf5_begin(&scope);
    if (hdf5_open(&scope, path, &existing, NULL) == COVEY_OK)
        H5Lvisit(existing, H5_INDEX_NAME, H5_ITER_INC, find_other, &search);
    hdf5_end(&scope);
    if (*search.other)
        return BAD_INPUT(error,
                         "%s also holds /%s, which would be lost, since the product replaces the "
                         "whole file. Write to a file of its own, such as -o product.h5:%s.",
                         path, search.other, dataset);
    return COVEY_OK;
}

static covey_status check_array(const matrix_writer *product, const covey_matrix *c,
                                covey_error *error)
{
    if (c->read_only)
        return BAD_INPUT(error, "the array for the product is read-only. Use covey_matrix_wrap().");
    if (c->array.rows != product->rows || c->array.columns != product->columns)
        return BAD_INPUT(error, "the product is %zu x %zu, but the array for it is %zu x %zu",
                         product->rows, product->columns, c->array.rows, c->array.columns);
    return COVEY_OK;
}

covey_status matmul_output_claim(matmul_output *output, job_lead *job,
                                 const product_operands *operands, const covey_matrix *c,
                                 covey_error *error)
{
    const matrix_reader *a = &operands->a, *b = &operands->b;
    bool single = a->precision == COVEY_FLOAT32 && b->precision == COVEY_FLOAT32;
    output->writer = (matrix_writer){.rows = a->rows,
                                     .columns = b->columns,
                                     .precision = single ? COVEY_FLOAT32 : COVEY_FLOAT64,
                                     .is_vector = b->is_vector && b->columns == 1};
    const char *dataset = c->dataset ? c->dataset : DEFAULT_DATASET;
    TRY(c->path ? check_nothing_is_lost(c->path, dataset, error)
                : check_array(&output->writer, c, error));

    covey_options places = *job->options;
    places.output = c->path;
    job->files.kind = FILE_MATRIX;
    job->files.mapped[0] = a->holder;
    job->files.mapped[1] = b->holder;
    TRY(inputs_add_all(&job->files.inputs, a->files, error));
    TRY(inputs_add_all(&job->files.inputs, b->files, error));
    TRY(destination_claim(&job->files, &places, true, error));
    output->target =
        (product_target){c->path ? &output->writer : NULL, &job->files.output, c->array};
    return c->path ? matrix_create(&output->writer, &job->files.output.partial, dataset, error)
                   : COVEY_OK;
}

covey_status matmul_output_need_file(matmul_output *output, job_lead *job, covey_error *error)
{
    if (output->target.file)
        return COVEY_OK;
    TRY(destination_scratch(&job->files, ".c.scratch", &output->scratch, error));
    return matrix_create(&output->writer, &output->scratch, DEFAULT_DATASET, error);
}

covey_status matmul_output_commit(matmul_output *output, job_lead *job, covey_error *error)
{
    coordinator_start_span(&job->root, PHASE_WRITE);
    /* MPI-IO, and HDF5 for the sources of a virtual dataset, open files by name in mid-job. */
    TRY(inputs_confirm(&job->files.inputs, COVEY_OK, error));
    TRY(destination_commit(&job->files, error));
    if (output->scratch.path)
        TRY(matrix_read_back(&output->writer, 0, 0, output->target.array, error));
    coordinator_end_span(&job->root);
    return COVEY_OK;
}

void matmul_output_release(matmul_output *output)
{
    matrix_writer_close(&output->writer);
    file_release(&output->scratch);
}
