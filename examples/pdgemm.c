/* A ScaLAPACK program in which covey_pdgemm() stands in for pdgemm.
 *
 *     cc pdgemm.c $(pkg-config --cflags --libs covey) \
 *         $(pkg-config --variable=scalapack_libs covey) -o pdgemm
 *     mpiexec -n 4 ./pdgemm [SIZE [CODE]]
 *
 * It multiplies two matrices both ways, and prints the times and the largest difference.
 * Run it in a folder that all nodes share.
 */
#include <covey/scalapack.h>
#include <stdio.h>
#include <stdlib.h>

/* ScaLAPACK has no header. */
void Cblacs_get(int grid, int what, int *value);
void Cblacs_gridinit(int *grid, const char *order, int rows, int columns);
void Cblacs_gridinfo(int grid, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int grid);
int numroc_(const int *n, const int *block, const int *process, const int *first, const int *count);
void pdgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
             const double *alpha, const double *a, const int *ia, const int *ja, const int *desca,
             const double *b, const int *ib, const int *jb, const int *descb, const double *beta,
             double *c, const int *ic, const int *jc, const int *descc);

static _Noreturn void give_up(const char *message)
{
    fprintf(stderr, "pdgemm: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

/* Fills in the descriptor of a square matrix on a new grid, and counts this rank's numbers. */
static size_t lay_out(int n, int descriptor[9])
{
    const int block = 256, zero = 0;
    int ranks, shape[2] = {0, 0}, grid, row, column;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, shape);
    Cblacs_get(-1, 0, &grid);
    Cblacs_gridinit(&grid, "Row", shape[1], shape[0]);
    Cblacs_gridinfo(grid, &shape[0], &shape[1], &row, &column);
    int rows = numroc_(&n, &block, &row, &zero, &shape[0]);
    int columns = numroc_(&n, &block, &column, &zero, &shape[1]);
    const int fields[9] = {1, grid, n, n, block, block, 0, 0, rows > 0 ? rows : 1};
    for (int i = 0; i < 9; i++)
        descriptor[i] = fields[i];
    return (size_t)rows * (size_t)columns;
}

static double largest_difference(const double *x, const double *y, size_t count)
{
    double mine = 0, largest;
    for (size_t i = 0; i < count; i++) {
        double difference = x[i] > y[i] ? x[i] - y[i] : y[i] - x[i];
        mine = difference <= mine ? mine : difference;
    }
    MPI_Allreduce(&mine, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}

static double time_when_all_arrive(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

int main(int argc, char **argv)
{
    int provided, rank, desc[9];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000, one = 1;
    const double alpha = 1, beta = 0;
    size_t count = lay_out(n, desc);
    double *a = calloc(4 * count + 1, sizeof *a);
    if (!a)
        give_up("out of memory");
    double *b = a + count, *c = b + count, *expected = c + count;
    for (size_t i = 0; i < 2 * count; i++)
        a[i] = (double)((i * 7919 + (size_t)rank) % 1009) / 1009 - 0.5;

    covey_context *context;
    covey_options *options;
    covey_error error;
    if (covey_context_create(MPI_COMM_WORLD, &context, &error) != COVEY_OK ||
        covey_options_create(&options, &error) != COVEY_OK ||
        covey_options_set(options, "code", argc > 2 ? argv[2] : "auto", &error) != COVEY_OK)
        give_up(error.message);

    double start = time_when_all_arrive();
    if (covey_pdgemm(context, 'N', 'N', n, n, n, alpha, a, 1, 1, desc, b, 1, 1, desc, beta, c, 1, 1,
                     desc, options, &error) != COVEY_OK)
        give_up(error.message);
    double middle = time_when_all_arrive();
    pdgemm_("N", "N", &n, &n, &n, &alpha, a, &one, &one, desc, b, &one, &one, desc, &beta, expected,
            &one, &one, desc);
    double end = time_when_all_arrive();

    double difference = largest_difference(c, expected, count);
    if (rank == 0)
        printf("covey_pdgemm %.2f s, pdgemm %.2f s, largest difference %.1e\n", middle - start,
               end - middle, difference);
    free(a);
    covey_options_free(options);
    covey_context_free(context);
    Cblacs_gridexit(desc[1]);
    MPI_Finalize();
    return difference < 1e-8 ? EXIT_SUCCESS : EXIT_FAILURE;
}
