/* For product_plans.py: multiplies A by B into C with each code that it reads, one to a line, and
 * prints the job's summary. So the ranks start only once. */
#include <covey/covey.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MATRIX_COUNT = 3 };

static bool multiply(covey_context *context, char **paths, const char *code, covey_error *error)
{
    covey_matrix *of[MATRIX_COUNT] = {0};
    covey_options *options = NULL;
    bool failed = covey_options_create(&options, error) ||
                  covey_options_set(options, "code", code, error) ||
                  covey_options_set(options, "threads", "1", error) ||
                  covey_options_set(options, "no-trace", "true", error);
    for (size_t i = 0; i < MATRIX_COUNT; i++)
        failed = failed || covey_matrix_open(paths[i], &of[i], error);
    failed = failed || covey_matmul(context, of[0], of[1], of[2], options, error);
    for (size_t i = 0; i < MATRIX_COUNT; i++)
        covey_matrix_free(of[i]);
    covey_options_free(options);
    return !failed;
}

static bool lead(covey_context *context, char **paths, covey_error *error)
{
    for (char code[32]; scanf("%31s", code) == 1 && strcmp(code, "end") != 0;) {
        if (!multiply(context, paths, code, error))
            return false;
        for (const char *at = covey_context_summary(context); *at; at++)
            putchar(*at == '\n' ? ' ' : *at);
        putchar('\n');
        fflush(stdout);
    }
    covey_matmul(context, NULL, NULL, NULL, NULL, NULL); /* a refusal, which ends the other ranks */
    return true;
}

int main(int argc, char **argv)
{
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    covey_error error = {.message = "run this through product_plans.py"};
    covey_context *context = NULL;
    if (argc != 1 + MATRIX_COUNT || covey_context_create(MPI_COMM_WORLD, &context, &error) ||
        (rank == 0 && !lead(context, argv + 1, &error))) {
        fprintf(stderr, "%s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    while (rank != 0 && covey_matmul(context, NULL, NULL, NULL, NULL, NULL) == COVEY_OK) {
    }
    covey_context_free(context);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
