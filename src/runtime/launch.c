/* How this process was started, and whether the launcher and the MPI library belong together. */
#include "src/base/error.h"
#include "src/base/sizes.h"

#include <covey/context.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef OPEN_MPI
#define OWN_MPIEXEC \
    "the launcher of Covey's own Open MPI, which Debian and Ubuntu call mpiexec.openmpi"
#define SRUN_PLUGIN "pmix"
#else
#define OWN_MPIEXEC "the launcher of Covey's own MPICH, which Debian and Ubuntu call mpiexec.mpich"
#define SRUN_PLUGIN "pmi2"
#endif

/* Innermost first: mpiexec inside an allocation starts its own proxies with srun. */
static const struct {
    const char *size_variable, *rank_variable;
    const char *name, *advice;
} launchers[] = {
    {"PMI_SIZE", "PMI_RANK", "the launcher", "Use srun --mpi=" SRUN_PLUGIN ", or " OWN_MPIEXEC},
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "Open MPI's mpiexec", "Use " OWN_MPIEXEC},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "srun", "Pass --mpi=" SRUN_PLUGIN " to srun"},
};

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool has_terminal(long process)
{
    char path[64], line[256] = "", terminal[16];
    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    const char *after_name = fgets(line, sizeof line, stream) ? strrchr(line, ')') : NULL;
    fclose(stream);
    return after_name && sscanf(after_name, ") %*s %*s %*s %*s %15s", terminal) == 1 &&
           strcmp(terminal, "0") != 0;
}

/* The shell of `srun --pty bash` hands the variables of its step down to every command, though no
 * other task runs that command. Only an interactive shell gives its commands process groups of
 * their own, and the tasks of an srun that was typed there have no terminal. */
static bool was_typed_within_srun(void)
{
    long task = number_in("SLURM_TASK_PID");
    bool by_mpiexec = getenv("MPI_LOCALNRANKS") || getenv("OMPI_COMM_WORLD_SIZE");
    return getenv("SLURM_PTY_PORT") && !by_mpiexec && getpgrp() != task && has_terminal(task);
}

/* MPI finds its peers through PMI or PMIx, whose variables every launcher sets. */
int covey_was_launched(void)
{
    bool has_signs = getenv("SLURM_PROCID") || getenv("OMPI_COMM_WORLD_SIZE");
    for (char **variable = environ; *variable; variable++)
        has_signs |= strncmp(*variable, "PMI", strlen("PMI")) == 0;
    return has_signs && !was_typed_within_srun();
}

/* Unless it is told otherwise, srun uses the first component alone. */
static covey_status check_components(covey_error *error)
{
    long components = number_in("SLURM_HET_SIZE");
    if (components <= 1 || number_in("SLURM_STEP_NUM_TASKS") != 1)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "srun started one process in a heterogeneous job of %ld components, so the "
                     "others would stay idle. Pass --het-group=0-%ld to srun, or, if one rank is "
                     "meant, run srun env -u SLURM_HET_SIZE covey.",
                     components, components - 1);
}

covey_status covey_check_launch(int *speaker, covey_error *error)
{
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    *speaker = rank == 0;
    if (size > 1 || !covey_was_launched())
        return COVEY_OK;
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (!getenv(launchers[i].size_variable) || !getenv(launchers[i].rank_variable))
            continue;
        long count = number_in(launchers[i].size_variable);
        if (count <= 1)
            break;
        *speaker = number_in(launchers[i].rank_variable) == 0;
#ifdef COVEY_WITHOUT_MPI
        const char *advice = "This Covey was built without MPI, so start it once";
#else
        const char *advice = launchers[i].advice;
#endif
        return BAD_INPUT(error,
                         "%s started %ld processes, but MPI did not join them, so each would run "
                         "the whole job alone. %s.",
                         launchers[i].name, count, advice);
    }
    return check_components(error);
}
