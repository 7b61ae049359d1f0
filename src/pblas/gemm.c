/* pdgemm and psgemm for a program that knows only ScaLAPACK. Whatever Covey doesn't take, or fails
 * at, goes to the real routine, so the program never has a new error to handle. */
#include "coding/scalapack/routines.h"
#include "src/pblas/grids.h"
#include "src/pblas/settings.h"

#include <covey/scalapack.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const void *values;
    const int *row, *column;
    const array_descriptor *layout;
} operand;

typedef struct {
    bool single;
    const char *transa, *transb;
    int m, n, k;
    double alpha, beta;
    operand a, b, c;
} gemm_call;

static const char *name_of(const gemm_call *call)
{
    return call->single ? "psgemm" : "pdgemm";
}

/* This library is linked to ScaLAPACK, so only a link order that hides it could fail here. */
static void *real_routine(const char *symbol)
{
    void *found = dlsym(RTLD_NEXT, symbol);
    if (!found) {
        fprintf(stderr, "covey-pblas: found no %s. Link a shared ScaLAPACK after -lcovey-pblas.\n",
                symbol);
        abort();
    }
    return found;
}

static void call_real(const gemm_call *call, double alpha, double beta)
{
    static __typeof__(psgemm_) *real_single;
    static __typeof__(pdgemm_) *real_double;
    if (!real_single) {
        real_double = real_routine("pdgemm_");
        real_single = real_routine("psgemm_");
    }
    const operand *a = &call->a, *b = &call->b, *c = &call->c;
    if (call->single)
        real_single(call->transa, call->transb, &call->m, &call->n, &call->k,
                    &(float){(float)alpha}, a->values, a->row, a->column, a->layout, b->values,
                    b->row, b->column, b->layout, &(float){(float)beta}, (void *)c->values, c->row,
                    c->column, c->layout);
    else
        real_double(call->transa, call->transb, &call->m, &call->n, &call->k, &alpha, a->values,
                    a->row, a->column, a->layout, b->values, b->row, b->column, b->layout, &beta,
                    (void *)c->values, c->row, c->column, c->layout);
}

static covey_status call_covey(const gemm_call *call, covey_context *context,
                               const covey_options *options, covey_error *error)
{
    const operand *a = &call->a, *b = &call->b, *c = &call->c;
    if (call->single)
        return covey_psgemm(context, *call->transa, *call->transb, call->m, call->n, call->k,
                            (float)call->alpha, a->values, *a->row, *a->column, &a->layout->type,
                            b->values, *b->row, *b->column, &b->layout->type, (float)call->beta,
                            (void *)c->values, *c->row, *c->column, &c->layout->type, options,
                            error);
    return covey_pdgemm(context, *call->transa, *call->transb, call->m, call->n, call->k,
                        call->alpha, a->values, *a->row, *a->column, &a->layout->type, b->values,
                        *b->row, *b->column, &b->layout->type, call->beta, (void *)c->values,
                        *c->row, *c->column, &c->layout->type, options, error);
}

static bool is_on_one_grid(const gemm_call *call)
{
    int grid = call->a.layout->grid, rows, columns, row, column;
    Cblacs_gridinfo(grid, &rows, &columns, &row, &column);
    return rows > 0 && call->b.layout->grid == grid && call->c.layout->grid == grid;
}

static int shortest_side(const gemm_call *call)
{
    int shorter = call->m < call->n ? call->m : call->n;
    return shorter < call->k ? shorter : call->k;
}

static void tell_outcome(const gemm_call *call, const covey_context *context,
                         const covey_error *error)
{
    char product[96];
    snprintf(product, sizeof product, "%s %dx%dx%d%s", name_of(call), call->m, call->n, call->k,
             error->status == COVEY_OK ? "" : " goes to ScaLAPACK");
    if (error->status != COVEY_OK)
        settings_warn(product, error->message);
    else if (settings_are_verbose())
        fprintf(stderr, "covey-pblas: %s: %s\n", product, covey_context_summary(context));
}

/* The same on all processes: it rests on the arguments that PBLAS wants equal, and on agreement. */
static bool multiply_by_covey(const gemm_call *call)
{
    if (shortest_side(call) <= 0 || call->alpha == 0 || !is_on_one_grid(call))
        return false;
    MPI_Comm grid = Cblacs2sys_handle(grid_system_handle(call->a.layout->grid));
    int least = grids_least_size(grid), rank;
    if (least == NEVER_CODED || shortest_side(call) < least)
        return false;
    call_real(call, 0, 1); /* PBLAS judges the arguments, and then finds nothing to do */
    covey_context *context = grids_context(grid);
    if (!context)
        return false;
    MPI_Comm_rank(grid, &rank);
    covey_error error = {0};
    error.status = call_covey(call, context, rank == 0 ? settings_options() : NULL, &error);
    if (rank == 0)
        tell_outcome(call, context, &error);
    return error.status == COVEY_OK;
}

static void multiply(const gemm_call *call)
{
    if (!multiply_by_covey(call))
        call_real(call, call->alpha, call->beta);
}

COVEY_API void pdgemm_(const char *transa, const char *transb, const int *m, const int *n,
                       const int *k, const double *alpha, const double *a, const int *ia,
                       const int *ja, const array_descriptor *desca, const double *b, const int *ib,
                       const int *jb, const array_descriptor *descb, const double *beta, double *c,
                       const int *ic, const int *jc, const array_descriptor *descc)
{
    operand left = {a, ia, ja, desca}, right = {b, ib, jb, descb}, sum = {c, ic, jc, descc};
    multiply(&(gemm_call){false, transa, transb, *m, *n, *k, *alpha, *beta, left, right, sum});
}

COVEY_API void psgemm_(const char *transa, const char *transb, const int *m, const int *n,
                       const int *k, const float *alpha, const float *a, const int *ia,
                       const int *ja, const array_descriptor *desca, const float *b, const int *ib,
                       const int *jb, const array_descriptor *descb, const float *beta, float *c,
                       const int *ic, const int *jc, const array_descriptor *descc)
{
    operand left = {a, ia, ja, desca}, right = {b, ib, jb, descb}, sum = {c, ic, jc, descc};
    multiply(&(gemm_call){true, transa, transb, *m, *n, *k, *alpha, *beta, left, right, sum});
}
