/* pdgemm by way of files. They hold transposes, so the job computes op(B)' op(A)', which is C'. */
#include "coding/scalapack/joint_write.h"
#include "src/job/destination.h"
#include "src/runtime/protocol.h"

#include <covey/matmul.h>
#include <covey/scalapack.h>
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

enum { A, B, C, OPERAND_COUNT = C, MATRIX_COUNT };

static const char DATASET[] = "/transpose";
static const double LONGEST_PAUSE = 2e-3;

/* What must be the same on every rank. It has no padding, so that it can be compared as bytes. */
typedef struct {
    double alpha, beta;
    int precision, transa, transb, m, n, k;
} gemm_scalars;

typedef struct {
    covey_context *context;
    gemm_scalars scalars;
    submatrix_arguments given[MATRIX_COUNT];
    covey_options options; /* borrows from the caller's */

    lockstep ranks;
    submatrix parts[MATRIX_COUNT];
    matrix_reader product;
    matrix own_product; /* this rank's numbers of it */

    /* The root's. */
    destination folder;
    file scratch[OPERAND_COUNT];
    char *product_path;
} bridge;

static covey_status check_scalars(const gemm_scalars *mine, const gemm_scalars *roots,
                                  covey_error *error)
{
    if (mine->transa == 0 || mine->transb == 0)
        return BAD_INPUT(error, "trans%c must be 'N', 'T' or 'C'", mine->transa ? 'b' : 'a');
    if (mine->m < 0 || mine->n < 0 || mine->k < 0)
        return BAD_INPUT(error, "m, n and k can't be negative, but are %d, %d and %d", mine->m,
                         mine->n, mine->k);
    if (memcmp((const char *)mine, (const char *)roots, sizeof *mine) != 0)
        return BAD_INPUT(error,
                         "the precision, transa, transb, m, n, k, alpha or beta differs from "
                         "rank 0's. Every rank must pass the same.");
    return COVEY_OK;
}

static covey_status locate_parts(bridge *self, const gemm_scalars *roots, covey_error *error)
{
    TRY(check_scalars(&self->scalars, roots, error));
    for (int i = 0; i < MATRIX_COUNT; i++)
        TRY(submatrix_locate(&self->parts[i], &self->given[i],
                             (covey_precision)self->scalars.precision, error));
    return COVEY_OK;
}

/* Blocks on a process outside the context would silently count as zeros. */
static covey_status check_coverage(const bridge *self, int matrix, covey_error *error)
{
    const submatrix *part = &self->parts[matrix];
    int64_t held = (int64_t)(part->owned.rows * part->owned.columns);
    TRY(lockstep_reduce(&self->ranks, MPI_SUM, &held, error));
    if ((size_t)held != part->place.rows * part->place.columns)
        return BAD_INPUT(error,
                         "the ranks hold %zu numbers of the %zu x %zu submatrix of %c. The context "
                         "must have all ranks of its grid, and they must describe it alike.",
                         (size_t)held, part->place.rows, part->place.columns,
                         self->given[matrix].name);
    return COVEY_OK;
}

static covey_status check_arguments(bridge *self, covey_error *error)
{
    gemm_scalars roots = self->scalars;
    TRY(lockstep_broadcast(&self->ranks, ROOT, &roots, sizeof roots, error));
    TRY(lockstep_agree(&self->ranks, locate_parts(self, &roots, error), error));
    for (int i = 0; i < MATRIX_COUNT; i++)
        TRY(check_coverage(self, i, error));
    return COVEY_OK;
}

/* Gives every rank the root's `note`, unless the root failed to write it. */
static covey_status announce(const lockstep *ranks, covey_status status, buffer *note,
                             covey_error *error)
{
    size_t size = note->size;
    TRY(lockstep_broadcast(ranks, ROOT, &size, sizeof size, error));
    if (ranks->rank != ROOT)
        buffer_extend(note, size, 1);
    TRY(lockstep_agree(ranks, status == COVEY_OK ? buffer_status(note, error) : status, error));
    return lockstep_broadcast(ranks, ROOT, note->data, size, error);
}

static covey_status create_operand(bridge *self, int operand, buffer *note, covey_error *error)
{
    const matrix_block *place = &self->parts[operand].place;
    file *scratch = &self->scratch[operand];
    TRY(destination_scratch(&self->folder, operand == A ? ".a.h5" : ".b.h5", scratch, error));
    matrix_writer writer = {.rows = place->columns,
                            .columns = place->rows,
                            .precision = (covey_precision)self->scalars.precision};
    covey_status status = matrix_create(&writer, scratch, DATASET, error);
    if (status == COVEY_OK)
        matrix_writer_share(&writer, note);
    matrix_writer_close(&writer);
    return status;
}

static covey_status create_files(bridge *self, buffer *note, covey_error *error)
{
    destination *folder = &self->folder;
    TRY(destination_claim(folder, &self->options, false, error));
    self->product_path = arena_printf(&folder->memory, "%s.c.h5", folder->scratch_stem);
    if (!self->product_path)
        return NO_MEMORY(error);
    TRY(create_operand(self, A, note, error));
    return create_operand(self, B, note, error);
}

static covey_status write_operands(bridge *self, covey_error *error)
{
    buffer note = {0};
    covey_status status = self->ranks.rank == ROOT ? create_files(self, &note, error) : COVEY_OK;
    status = announce(&self->ranks, status, &note, error);
    cursor in = cursor_over(&note);
    for (int i = 0; status == COVEY_OK && i < OPERAND_COUNT; i++) {
        matrix_writer writer = {0};
        status =
            lockstep_agree(&self->ranks, matrix_writer_open_shared(&writer, &in, error), error);
        if (status == COVEY_OK)
            status = joint_write(&self->ranks, &self->parts[i], &writer, error);
        matrix_writer_close(&writer);
    }
    buffer_release(&note);
    return status;
}

/* The job may have ended without some ranks. We can't, so the root hears them out, and then they no
 * longer count as lost. */
static void await_stragglers(covey_context *context)
{
    mailbox *mail = &context->mail;
    for (int rank = 1; rank < context->size; rank++)
        while (context->goodbyes_owed[rank] > 0 && mail->failure.status == COVEY_OK) {
            message received;
            if (mailbox_receive(mail, &received)) {
                context->goodbyes_owed[received.peer] -= received.kind == MESSAGE_GOODBYE;
                buffer_release(&received.body);
            } else {
                clock_sleep(mailbox_pause(mail, LONGEST_PAUSE));
            }
        }
    context->lost_ranks.size = 0;
}

static covey_status lead_product(bridge *self, buffer *note, covey_error *error)
{
    covey_matrix left = {.path = self->scratch[B].path, .dataset = DATASET};
    covey_matrix right = {.path = self->scratch[A].path, .dataset = DATASET};
    covey_matrix product = {.path = self->product_path, .dataset = DATASET};
    self->options.transpose_a = self->scalars.transb == 'T';
    self->options.transpose_b = self->scalars.transa == 'T';
    self->options.no_trace |= !self->options.trace;
    covey_status status =
        covey_matmul(self->context, &left, &right, &product, &self->options, error);
    await_stragglers(self->context);
    TRY(status);
    TRY(matrix_open(&self->product, &product, false, error));
    return matrix_share(&self->product, NULL, NULL, note, error);
}

static covey_status compute_product(bridge *self, covey_error *error)
{
    bool is_root = self->ranks.rank == ROOT;
    buffer note = {0};
    covey_status status = is_root ? lead_product(self, &note, error)
                                  : covey_matmul(self->context, NULL, NULL, NULL, NULL, error);
    status = announce(&self->ranks, status, &note, error);
    cursor in = cursor_over(&note);
    if (status == COVEY_OK)
        status = lockstep_agree(&self->ranks,
                                is_root ? COVEY_OK : matrix_open_shared(&self->product, &in, error),
                                error);
    buffer_release(&note);
    return status;
}

static covey_status read_product(bridge *self, covey_error *error)
{
    const matrix_block *owned = &self->parts[C].owned;
    covey_precision type = (covey_precision)self->scalars.precision;
    void *room = calloc(owned->rows * owned->columns + 1, precision_bytes(type));
    self->own_product = matrix_packed(room, owned->columns, owned->rows, type);
    return room ? submatrix_read(&self->parts[C], &self->product, self->own_product, error)
                : NO_MEMORY(error);
}

/* C changes only once nothing can fail on any rank, so a caller can still turn to pdgemm. */
static covey_status multiply(bridge *self, covey_error *error)
{
    const gemm_scalars *scalars = &self->scalars;
    TRY(lockstep_begin(&self->ranks, self->context, error));
    TRY(check_arguments(self, error));
    double alpha = scalars->m > 0 && scalars->n > 0 && scalars->k > 0 ? scalars->alpha : 0;
    if (alpha != 0) {
        TRY(write_operands(self, error));
        TRY(compute_product(self, error));
        TRY(lockstep_agree(&self->ranks, read_product(self, error), error));
    }
    submatrix_update(&self->parts[C], alpha, self->own_product, scalars->beta);
    return COVEY_OK;
}

/* 'N' or 'T', or 0 for a letter that PBLAS doesn't know. */
static int operation(int letter)
{
    int upper = toupper((unsigned char)letter);
    return upper == 'N' ? 'N' : upper == 'T' || upper == 'C' ? 'T' : 0;
}

static void set_shape(submatrix_arguments *matrix, int transposition, int rows, int columns)
{
    matrix->rows = transposition == 'T' ? columns : rows;
    matrix->columns = transposition == 'T' ? rows : columns;
}

static covey_status run_bridge(bridge *self, const covey_options *options, covey_error *error)
{
    gemm_scalars *scalars = &self->scalars;
    scalars->transa = operation(scalars->transa);
    scalars->transb = operation(scalars->transb);
    set_shape(&self->given[A], scalars->transa, scalars->m, scalars->k);
    set_shape(&self->given[B], scalars->transb, scalars->k, scalars->n);
    set_shape(&self->given[C], 'N', scalars->m, scalars->n);
    self->options = *options_or_defaults(options);
    self->options.output = NULL;

    covey_error cause = {0};
    covey_status status = multiply(self, &cause);
    if (status != COVEY_OK && error)
        *error = cause;

    lockstep_end(&self->ranks);
    free(self->own_product.data);
    matrix_close(&self->product);
    if (self->product_path)
        unlink(self->product_path);
    file_release(&self->scratch[A]);
    file_release(&self->scratch[B]);
    destination_release(&self->folder);
    return status;
}

covey_status covey_pdgemm(covey_context *context, char transa, char transb, int m, int n, int k,
                          double alpha, const double *a, int ia, int ja, const int *desca,
                          const double *b, int ib, int jb, const int *descb, double beta, double *c,
                          int ic, int jc, const int *descc, const covey_options *options,
                          covey_error *error)
{
    bridge self = {.context = context,
                   .scalars = {alpha, beta, COVEY_FLOAT64, transa, transb, m, n, k},
                   .given = {{'A', (void *)a, ia, ja, desca, 0, 0},
                             {'B', (void *)b, ib, jb, descb, 0, 0},
                             {'C', c, ic, jc, descc, 0, 0}}};
    return run_bridge(&self, options, error);
}

covey_status covey_psgemm(covey_context *context, char transa, char transb, int m, int n, int k,
                          float alpha, const float *a, int ia, int ja, const int *desca,
                          const float *b, int ib, int jb, const int *descb, float beta, float *c,
                          int ic, int jc, const int *descc, const covey_options *options,
                          covey_error *error)
{
    bridge self = {.context = context,
                   .scalars = {alpha, beta, COVEY_FLOAT32, transa, transb, m, n, k},
                   .given = {{'A', (void *)a, ia, ja, desca, 0, 0},
                             {'B', (void *)b, ib, jb, descb, 0, 0},
                             {'C', c, ic, jc, descc, 0, 0}}};
    return run_bridge(&self, options, error);
}
