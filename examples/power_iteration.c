/* The largest singular value of a matrix in an HDF5 file, by power iteration on a resident
 * operator. One rank, other than the first, may be slow or stop at any time.
 *
 *   cc power_iteration.c $(pkg-config --cflags --libs covey) -lm -o power_iteration
 *   mpiexec -n 4 ./power_iteration A.h5:/A
 */
#include <covey/covey.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_STEPS = 1000 };

typedef struct {
    size_t length;
    double *values;
    covey_matrix *matrix;
} vector;

typedef struct {
    vector right, left;
    double singular_value;
} iteration;

static void check(covey_status status, const covey_error *error)
{
    if (status == COVEY_OK)
        return;
    fprintf(stderr, "%s\n", error->message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static vector arbitrary_vector(size_t length)
{
    covey_error error;
    vector made = {length, calloc(length, sizeof(double)), NULL};
    for (size_t i = 0; made.values && i < length; i++)
        made.values[i] = sin((double)(i * i + 1));
    check(covey_matrix_wrap(made.values, COVEY_FLOAT64, COVEY_ROW_MAJOR, length, 1, 0, &made.matrix,
                            &error),
          &error);
    return made;
}

static void free_vector(vector old)
{
    covey_matrix_free(old.matrix);
    free(old.values);
}

/* Returns the length that it had. */
static double normalise(vector direction)
{
    double norm = 0;
    for (size_t i = 0; i < direction.length; i++)
        norm = hypot(norm, direction.values[i]);
    for (size_t i = 0; norm > 0 && i < direction.length; i++)
        direction.values[i] /= norm;
    return norm;
}

/* Runs on the root alone, as ordinary serial code. */
static covey_status iterate(covey_operator *a, void *user, covey_error *error)
{
    iteration *state = user;
    for (int step = 0; step < MOST_STEPS; step++) {
        covey_status status =
            covey_operator_apply(a, state->right.matrix, state->left.matrix, error);
        if (status != COVEY_OK)
            return status;
        normalise(state->left);
        status = covey_operator_apply_transpose(a, state->left.matrix, state->right.matrix, error);
        if (status != COVEY_OK)
            return status;
        double before = state->singular_value;
        state->singular_value = normalise(state->right);
        if (fabs(state->singular_value - before) <= 1e-9 * before)
            break;
    }
    return COVEY_OK;
}

static void lead(covey_context *context, const char *path)
{
    covey_error error;
    covey_matrix *matrix = NULL;
    size_t rows = 0, columns = 0;
    check(covey_matrix_open(path, &matrix, &error), &error);
    check(covey_matrix_shape(matrix, &rows, &columns, NULL, &error), &error);

    iteration state = {.right = arbitrary_vector(columns), .left = arbitrary_vector(rows)};
    check(covey_operator_run(context, matrix, NULL, iterate, &state, &error), &error);
    printf("The largest singular value is %.6g\n%s\n", state.singular_value,
           covey_context_summary(context));
    fflush(stdout);
    free_vector(state.right);
    free_vector(state.left);
    covey_matrix_free(matrix);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s FILE.h5:/dataset\n", argv[0]);
        return EXIT_FAILURE;
    }
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    covey_error error;
    covey_context *context = NULL;
    check(covey_context_create(MPI_COMM_WORLD, &context, &error), &error);
    if (rank == 0)
        lead(context, argv[1]);
    else /* the root reports any failure */
        covey_operator_run(context, NULL, NULL, NULL, NULL, NULL);

    if (covey_context_lost_ranks(context, NULL) > 0) /* MPI_Finalize would wait for them */
        MPI_Abort(MPI_COMM_WORLD, EXIT_SUCCESS);
    covey_context_free(context);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
