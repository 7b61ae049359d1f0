#include "src/cli/arguments.h"
#include "src/cli/console.h"
#include "src/cli/listings.h"

#include <stdio.h>

#ifdef COVEY_WITHOUT_MPI
static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)call, (void)result;
    return usage_error(error, "matmul runs on ranks, and this Covey was built without MPI");
}
#else
enum { MATRICES = 3 };

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    const char *paths[MATRICES] = {call->operands[0], call->operands[1], call->output};
    covey_matrix *matrices[MATRICES] = {0};
    covey_status opened = COVEY_OK;
    for (size_t i = 0; i < MATRICES && call->is_root && opened == COVEY_OK; i++)
        opened = covey_matrix_open(paths[i], &matrices[i], error);
    /* The other ranks are in the job already, so it runs even if only to send them home. */
    covey_status status = covey_matmul(call->context, matrices[0], matrices[1], matrices[2],
                                       call->options, opened == COVEY_OK ? error : NULL);
    for (size_t i = 0; i < MATRICES; i++)
        covey_matrix_free(matrices[i]);
    return opened == COVEY_OK ? status : opened;
}
#endif

static void show(const invocation *call, const json_t *summary)
{
    printf("Product    %.0f x %.0f, %s, with a relative error of about %.0e\n",
           number_at(summary, "rows"), number_at(summary, "columns"), text_at(summary, "precision"),
           number_at(summary, "error_estimate"));
    printf("Code       %s, split %s; %.0f blocks decoded, %.0f recomputed\n",
           text_at(summary, "code"), text_at(summary, "split"),
           number_at(summary, "decoded_blocks"), number_at(summary, "recomputed_blocks"));
    printf("Machine    %.2f s over all ranks\n", number_at(summary, "machine_seconds"));
    show_job_ending(call, summary);
}

const command matmul_command = {
    .name = "matmul",
    .operands = "A.h5:/A B.h5:/B -o C.h5:/C",
    .purpose = "Multiply two matrices without waiting for slow ranks",
    .examples = "  mpiexec -n 6 covey matmul A.h5:/A B.h5:/B -o C.h5:/C\n"
                "  mpiexec -n 8 covey matmul X.h5 X.h5 --transpose-a -o gram.h5 --code matdot\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .distributed = true,
    .needs_output = true,
    .run = run,
    .show = show,
};
