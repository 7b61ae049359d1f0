/* Finding out that the launcher and the MPI library don't belong together. */
#include "src/base/error.h"
#include "src/base/sizes.h"

#include <covey/context.h>
#include <stdlib.h>

/* Innermost first: mpiexec inside an allocation starts its own proxies with srun. */
static const struct {
    const char *size_variable, *rank_variable;
    const char *name, *advice;
} launchers[] = {
    {"PMI_SIZE", "PMI_RANK", "the launcher",
     "Use the mpiexec of the MPI that Covey was built with"},
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "Open MPI's mpiexec",
     "Use MPICH's, which Debian and Ubuntu call mpiexec.mpich"},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "srun", "Pass --mpi=pmi2 to srun"},
};

covey_status covey_check_launch(int *speaker, covey_error *error)
{
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    *speaker = rank == 0;
    for (size_t i = 0; size == 1 && i < COUNT_OF(launchers); i++) {
        const char *count = getenv(launchers[i].size_variable);
        const char *position = getenv(launchers[i].rank_variable);
        if (!count || !position)
            continue;
        if (strtol(count, NULL, 10) <= 1)
            break;
        *speaker = strtol(position, NULL, 10) == 0;
        return BAD_INPUT(error,
                         "%s started %s processes, but MPI did not join them, so each would run "
                         "the whole job alone. %s.",
                         launchers[i].name, count, launchers[i].advice);
    }
    return COVEY_OK;
}
