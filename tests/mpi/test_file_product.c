#include "coding/scalapack/file_product.h"
#include "src/base/hdf5_scope.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/job/job.h"
#include "tests/support/ranks.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { LARGEST = 130 /* so that two ranks write a part of the square */ };

typedef struct {
    size_t m, n, k;
    covey_precision inputs, output;
    bool transpose_a, transpose_b;
} trial;

static double entry(uint64_t operand, size_t row, size_t column)
{
    return (double)(random_derive(operand, row * LARGEST + column) % 19) - 9; /* sums are exact */
}

static void open_operand(matrix_reader *reader, uint64_t operand, matrix room, bool transpose)
{
    static double values[LARGEST * LARGEST];
    for (size_t i = 0; i < room.rows * room.columns; i++)
        values[i] = entry(operand, i / room.columns, i % room.columns);
    matrix wanted = matrix_packed(values, room.rows, room.columns, COVEY_FLOAT64);
    if (transpose) {
        wanted = matrix_transpose(wanted);
        room = matrix_packed(room.data, room.columns, room.rows, room.type);
    }
    matrix_copy(room, wanted);
    CHECK(matrix_open(reader, &(covey_matrix){.array = room}, transpose, NULL) == COVEY_OK);
}

static void check_result(const trial *test, const matrix_writer *c)
{
    static double found[LARGEST * LARGEST];
    CHECK(matrix_read_back(c, 0, 0, matrix_packed(found, test->m, test->n, COVEY_FLOAT64), NULL) ==
          COVEY_OK);
    for (size_t i = 0; i < test->m * test->n; i++) {
        double sum = 0;
        for (size_t inner = 0; inner < test->k; inner++)
            sum += entry(0, i / test->n, inner) * entry(1, inner, i % test->n);
        CHECK(found[i] == sum);
    }
}

static void check_report(const file_product_report *report, int ranks)
{
    CHECK(report->grid_rows * report->grid_columns == ranks && report->block > 0);
    CHECK(report->multiply_seconds >= 0 && report->machine_seconds > 0);
#if defined(H5_HAVE_PARALLEL) && defined(MPICH)
    CHECK(report->collective_io == (ranks > 2));
#endif
}

static covey_status lead(job_lead *job, void *user, covey_error *error)
{
    const trial *test = user;
    static double room[2][LARGEST * LARGEST];
    matrix_reader a = {0}, b = {0};
    matrix_writer c = {
        .rows = test->m, .columns = test->n, .precision = test->output, .is_vector = test->n == 1};
    file target = {0};
    open_operand(&a, 0, matrix_packed(room[0], test->m, test->k, test->inputs), test->transpose_a);
    open_operand(&b, 1, matrix_packed(room[1], test->k, test->n, test->inputs), test->transpose_b);
    CHECK(file_create_unique(&target, ".", NULL) == COVEY_OK);
    CHECK(matrix_create(&c, &target, "/C", NULL) == COVEY_OK);

    file_product_report report;
    covey_status status =
        file_product_lead(&job->root, &(file_product){&a, &b, &c, target.path}, &report, error);
    if (status == COVEY_OK) {
        check_result(test, &c);
        check_report(&report, job->root.context->size);
    }
    matrix_close(&a);
    matrix_close(&b);
    matrix_writer_close(&c);
    file_release(&target);
    return status;
}

static covey_status multiply(covey_context *context, trial test, covey_error *error)
{
    const job_stage stages[] = {{&file_product_stage, context}, {0}};
    job_plan plan = {"matmul", stages, lead, &test};
    return job_run(context, &plan, NULL, error);
}

static void check_failure_reaches_all(covey_context *context, int resource, const char *text)
{
    struct rlimit usual;
    CHECK(getrlimit(resource, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    if (context->rank == 1)
        CHECK(setrlimit(resource, &(struct rlimit){0, usual.rlim_max}) == 0);
    covey_error error;
    covey_status status = multiply(context, (trial){.m = LARGEST, .n = LARGEST, .k = 9}, &error);
    CHECK(setrlimit(resource, &usual) == 0);
    CHECK(status != COVEY_OK && strstr(error.message, text));
    CHECK(covey_context_lost_ranks(context, NULL) == 0);
}

int main(void)
{
    const char *ranks = getenv("PMI_SIZE");
    if (ranks && strtol(ranks, NULL, 10) > 2) /* MPICH then acts as if they were on two nodes */
        setenv("MPIR_CVAR_NUM_CLIQUES", "2", 1);
#if defined(MPICH) && MPICH_NUMVERSION >= 50000000
    setenv("MPIR_CVAR_CH4_NETMOD", "ofi", 0); /* for ScaLAPACK: docs/troubleshooting.md */
#endif
    covey_context *context = ranks_begin();
    const trial trials[] = {{LARGEST, 53, 41, COVEY_FLOAT64, COVEY_FLOAT64, false, true},
                            {37, 45, LARGEST, COVEY_FLOAT32, COVEY_FLOAT32, true, false},
                            {2, LARGEST, 3, COVEY_FLOAT32, COVEY_FLOAT64, true, true},
                            {3, 1, 1, COVEY_FLOAT64, COVEY_FLOAT64, false, false},
                            {4, 5, 0, COVEY_FLOAT64, COVEY_FLOAT64, false, false},
                            {0, 5, 4, COVEY_FLOAT64, COVEY_FLOAT64, false, false}};
    for (size_t i = 0; i < COUNT_OF(trials); i++)
        CHECK(multiply(context, trials[i], NULL) == COVEY_OK);
    if (context->size == 2)
        check_failure_reaches_all(context, RLIMIT_FSIZE, "rank 1: cannot write");
    if (context->size > 1)
        check_failure_reaches_all(context, RLIMIT_NOFILE, "rank 1: cannot read");
    return ranks_end(context);
}
