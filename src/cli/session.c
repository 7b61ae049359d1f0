#include "src/cli/session.h"

#include "src/cli/arguments.h"
#include "src/cli/console.h"
#include "src/cli/ending.h"
#include "src/cli/input_faults.h"
#include "src/cli/lifeline.h"
#include "src/cli/mpich_segments.h"
#include "src/cli/roll_call.h"
#include "src/cli/status_file.h"
#include "src/cli/stopping.h"
#include "src/cli/watchdog.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Launchers kill every process when one fails, perhaps before the speaker has said why. */
enum { SPEAKER_HEAD_START_SECONDS = 2 };

/* Once MPICH's mpiexec has passed a signal on, it may report 0 whatever the ranks exit with. It
 * does report the status of an abort, which srun doesn't. */
static bool launcher_would_hide(covey_status status)
{
    return status == COVEY_STOPPED && getenv("MPI_LOCALNRANKS");
}

static covey_status run_job(const command *chosen, invocation *call, covey_error *error)
{
#ifdef COVEY_WITHOUT_MPI
    covey_status status = covey_context_create_alone(&call->context, error);
#else
    covey_status status = covey_context_create(MPI_COMM_WORLD, &call->context, error);
#endif
    if (status != COVEY_OK)
        return status;
    roll_call_end();
    mpich_segments_unlink(); /* making the context has heard from every rank */
    input_faults_catch(call);
    stopping_watch(call);
    covey_status opened = call->is_root ? arguments_open_table(chosen, call, error) : COVEY_OK;
    /* The other ranks are in the job already, so it runs even if only to send them home. */
    status = chosen->run(call, NULL, opened == COVEY_OK ? error : NULL);
    stopping_stand_down();
    return opened == COVEY_OK ? status : opened;
}

/* MPI would wait for the other tasks of `srun --pty`, which never come. */
static void forget_launcher(void)
{
    for (char **variable = environ; *variable;) {
        char name[64];
        if (strncmp(*variable, "PMI", strlen("PMI")) == 0 &&
            sscanf(*variable, "%63[^=]", name) == 1 && getenv(name))
            unsetenv(name); /* moves the next one here */
        else
            variable++;
    }
    unsetenv("SLURM_NODELIST"); /* by which Open MPI takes itself for one of them */
}

/* A process that runs alone needs no network, no daemon and no map of the machine's devices, and
 * those are most of what starting MPI costs. The user's own settings stand. */
static void keep_mpi_local(void)
{
    forget_launcher();
    setenv("UCX_TLS", "self", false);
    setenv("HWLOC_PLUGINS_PATH", "", false);
#ifdef OPEN_MPI
    setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    setenv("OMPI_MCA_pml", "ob1", false);
    setenv("OMPI_MCA_btl", "self", false);
#else
    setenv("HWLOC_COMPONENTS", "no_os,stop", false);
#endif
}

bool session_streams_output(const command *chosen, const invocation *call)
{
    return chosen->can_stream && call->output && strcmp(call->output, "-") == 0;
}

int session_run(const command *chosen, invocation *call, covey_status parsed, covey_error *error)
{
    /* UCX, under MPICH, prints its warnings on standard output, which is for the result alone. */
    int result_stream = dup(STDOUT_FILENO), provided, speaker;
    dup2(STDERR_FILENO, STDOUT_FILENO);
    status_file_clear(call);
    covey_status configured = watchdog_configure(parsed == COVEY_OK ? error : NULL);
    parsed = parsed == COVEY_OK ? configured : parsed;
    if (covey_was_launched())
        roll_call_begin(call);
    else
        keep_mpi_local();
    stopping_catch_signals();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    ending_may_use_mpi();
    signal(SIGPIPE, SIG_IGN); /* a reader of the log that goes away must not cost the job */
    lifeline_hold();
    covey_status launched = covey_check_launch(&speaker, parsed == COVEY_OK ? error : NULL);
    covey_status status = parsed == COVEY_OK ? launched : parsed;
    call->is_root = speaker;
    covey_status checked = status_file_check(call, status == COVEY_OK ? error : NULL);
    status = status == COVEY_OK ? checked : status;
    bool streams = session_streams_output(chosen, call);
    if (streams)
        dup2(result_stream, STDOUT_FILENO);
    if (status == COVEY_OK)
        status = run_job(chosen, call, error);
    roll_call_end();

    if (!speaker) {
        covey_context_free(call->context);
        ending_finalize(exit_status_of(status));
        if (launched != COVEY_OK)
            sleep(SPEAKER_HEAD_START_SECONDS);
        return exit_status_of(status);
    }
    const char *summary = call->context ? covey_context_summary(call->context) : NULL;
    dup2(streams ? STDERR_FILENO : result_stream, STDOUT_FILENO);
    int exit_status = console_conclude(chosen, call, status, summary, error);
    roll_call_clear();
    status_file_write(call, exit_status);
    if (launcher_would_hide(status) ||
        (call->context && covey_context_lost_ranks(call->context, NULL) > 0))
        ending_abort(exit_status);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    covey_context_free(call->context);
    ending_finalize(exit_status);
    return exit_status;
}
