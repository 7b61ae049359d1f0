/* The routines of BLACS, PBLAS and ScaLAPACK that Covey calls. The libraries ship no header. */
#ifndef COVEY_SCALAPACK_ROUTINES_H
#define COVEY_SCALAPACK_ROUTINES_H

#include <mpi.h>
#include <stddef.h>

/* An array descriptor, with its nine integers named. */
typedef struct {
    int type, grid;
    int rows, columns;
    int block_rows, block_columns;
    int first_grid_row, first_grid_column;
    int leading;
} array_descriptor;

/* PBLAS also takes the second type, with the first block's rows and columns before `block_rows`. */
enum { DENSE_DESCRIPTOR = 1, FIRST_BLOCK_DESCRIPTOR = 2, NO_GRID = -1 };

/* The name of the communicators of Covey's own grids, by which libcovey-pblas knows them. */
#define OWN_GRID_NAME "covey grid"

int Csys2blacs_handle(MPI_Comm communicator);
MPI_Comm Cblacs2sys_handle(int system);
void Cblacs_get(int grid, int what, int *value);
void Cfree_blacs_system_handle(int system);
void Cblacs_gridinit(int *system_then_grid, const char *order, int rows, int columns);
void Cblacs_gridinfo(int grid, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int grid);

/* Of the communicator that holds the grid's processes. */
static inline int grid_system_handle(int grid)
{
    enum { SYSTEM_HANDLE_OF_GRID = 10 };
    int system;
    Cblacs_get(grid, SYSTEM_HANDLE_OF_GRID, &system);
    return system;
}

void Cpdgemr2d(int rows, int columns, const double *from, int from_row, int from_column,
               const array_descriptor *from_layout, double *to, int to_row, int to_column,
               const array_descriptor *to_layout, int grid_of_all);

/* Written in C, so they take no hidden lengths of strings. */
void pdgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
             const double *alpha, const double *a, const int *ia, const int *ja,
             const array_descriptor *desca, const double *b, const int *ib, const int *jb,
             const array_descriptor *descb, const double *beta, double *c, const int *ic,
             const int *jc, const array_descriptor *descc);
void psgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
             const float *alpha, const float *a, const int *ia, const int *ja,
             const array_descriptor *desca, const float *b, const int *ib, const int *jb,
             const array_descriptor *descb, const float *beta, float *c, const int *ic,
             const int *jc, const array_descriptor *descc);
void pdsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
             const double *a, const int *ia, const int *ja, const array_descriptor *desca,
             const double *beta, double *c, const int *ic, const int *jc,
             const array_descriptor *descc);

/* Written in Fortran. */
int pilaenv_(const int *grid, const char *precision, size_t precision_length);
void pdpotrf_(const char *uplo, const int *n, double *a, const int *ia, const int *ja,
              const array_descriptor *desca, int *info, size_t uplo_length);
void pdpotrs_(const char *uplo, const int *n, const int *nrhs, const double *a, const int *ia,
              const int *ja, const array_descriptor *desca, double *b, const int *ib, const int *jb,
              const array_descriptor *descb, int *info, size_t uplo_length);

#endif
