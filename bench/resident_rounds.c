/* Times each application of a resident operator, for resident.py.
 *
 *   resident_rounds FILE.h5:/A WIDTH ROUNDS TOLERATE WARM-UP-SECONDS
 *
 * Prints two lines of JSON: the seconds of each round with the last y, and the job's summary.
 */
#include "src/base/arena.h"
#include "src/base/clock.h"

#include <covey/covey.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    size_t rows, columns, width, rounds;
    double warm_up_seconds;
    double *x_values, *y_values, *seconds;
    covey_matrix *x, *y;
} timing_run;

static covey_status apply_repeatedly(covey_operator *a, void *user, covey_error *error)
{
    timing_run *run = user;
    for (double start = clock_now(); clock_now() - start < run->warm_up_seconds;)
        TRY(covey_operator_apply(a, run->x, run->y, error));
    for (size_t round = 0; round < run->rounds; round++) {
        double start = clock_now();
        TRY(covey_operator_apply(a, run->x, run->y, error));
        run->seconds[round] = clock_now() - start;
    }
    return COVEY_OK;
}

static covey_status make_arrays(timing_run *run, arena *memory, covey_error *error)
{
    run->x_values = ARENA_ARRAY(memory, double, run->columns * run->width);
    run->y_values = ARENA_ARRAY(memory, double, run->rows * run->width);
    run->seconds = ARENA_ARRAY(memory, double, run->rounds);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < run->columns * run->width; i++)
        run->x_values[i] = sin((double)i);
    TRY(covey_matrix_wrap(run->x_values, COVEY_FLOAT64, COVEY_ROW_MAJOR, run->columns, run->width,
                          0, &run->x, error));
    return covey_matrix_wrap(run->y_values, COVEY_FLOAT64, COVEY_ROW_MAJOR, run->rows, run->width,
                             0, &run->y, error);
}

static void print_list(const char *before, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf("%s%.17g", i == 0 ? before : ", ", values[i]);
}

static covey_status lead(covey_context *context, char **words, covey_error *error)
{
    timing_run run = {.width = strtoul(words[1], NULL, 10),
                      .rounds = strtoul(words[2], NULL, 10),
                      .warm_up_seconds = strtod(words[4], NULL)};
    arena memory = {0};
    covey_matrix *matrix = NULL;
    covey_options *options = NULL;
    bool failed = covey_options_create(&options, error) ||
                  covey_options_set(options, "tolerate", words[3], error) ||
                  covey_options_set(options, "threads", "1", error) ||
                  covey_matrix_open(words[0], &matrix, error) ||
                  covey_matrix_shape(matrix, &run.rows, &run.columns, NULL, error) ||
                  make_arrays(&run, &memory, error) ||
                  covey_operator_run(context, matrix, options, apply_repeatedly, &run, error);
    if (!failed) {
        print_list("{\"seconds\": [", run.seconds, run.rounds);
        print_list("], \"y\": [", run.y_values, run.rows * run.width);
        printf("]}\n%s\n", covey_context_summary(context));
    }
    covey_matrix_free(run.x);
    covey_matrix_free(run.y);
    covey_matrix_free(matrix);
    covey_options_free(options);
    arena_release(&memory);
    return failed ? error->status : COVEY_OK;
}

int main(int argc, char **argv)
{
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    covey_error error;
    covey_context *context = NULL;
    covey_status status = argc == 6 ? covey_context_create(MPI_COMM_WORLD, &context, &error)
                                    : BAD_INPUT(&error, "run this through resident.py");
    if (status == COVEY_OK)
        status = rank == 0 ? lead(context, argv + 1, &error)
                           : covey_operator_run(context, NULL, NULL, NULL, NULL, &error);
    if (status != COVEY_OK) {
        fprintf(stderr, "%s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    covey_context_free(context);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
