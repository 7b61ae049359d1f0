/* The ranks that distributed jobs run on.
 *
 * A call marked collective is made by every rank of the context, in the same order, from the thread
 * that may call MPI. Rank 0, the root, leads it: only its arguments count, and the other ranks may
 * pass NULL for all but the context. Files must be on a file system that every rank sees.
 */
#ifndef COVEY_CONTEXT_H
#define COVEY_CONTEXT_H

#include <covey/core.h>

#ifdef __has_include
#if __has_include(<covey/without_mpi.h>)
#include <covey/without_mpi.h>
#endif
#endif
#ifndef COVEY_WITHOUT_MPI
#include <mpi.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct covey_context covey_context;

#ifndef COVEY_WITHOUT_MPI
/* Collective over `communicator`, which it duplicates. MPI must have been started with at least
 * MPI_THREAD_FUNNELED. This is the one call that waits for every rank. */
COVEY_API covey_status covey_context_create(MPI_Comm communicator, covey_context **context,
                                            covey_error *error);

/* The same from a communicator's Fortran handle, as mpi4py's py2f() gives it. */
COVEY_API covey_status covey_context_create_from_handle(MPI_Fint communicator,
                                                        covey_context **context,
                                                        covey_error *error);
#endif

/* A context of this process alone, on all its cores. It needs no MPI_Init, and any thread may use
 * it. ScaLAPACK can't run on it. */
COVEY_API covey_status covey_context_create_alone(covey_context **context, covey_error *error);

/* Whether a launcher started this process as a rank. It did not if the command was typed into the
 * shell of `srun --pty`, whatever variables that has. Needs no MPI_Init. */
COVEY_API int covey_was_launched(void);

/* Fails when the launcher started several processes that MPI did not join into one job, as
 * `srun --mpi=none` or another MPI's mpiexec does, or only one in a heterogeneous Slurm job. Not
 * collective. `*speaker` is set on exactly one of those processes, so that the message can be shown
 * once. */
COVEY_API covey_status covey_check_launch(int *speaker, covey_error *error);

/* On the root, what the last successful job did, as a JSON object; otherwise NULL. Borrowed until
 * the next job. Not collective. */
COVEY_API const char *covey_context_summary(const covey_context *context);

/* On the root, the number of ranks that never answered at the end of the last job. Unless `ranks`
 * is NULL it gets their numbers, borrowed until the next job. Not collective.
 *
 * MPI_Finalize would wait for those ranks for ever, so a caller that gets a count above zero saves
 * its own results and ends the job with MPI_Abort. */
COVEY_API size_t covey_context_lost_ranks(const covey_context *context, const int **ranks);

/* Asks the running job to stop, or else the next one. One rank's request is enough. Not collective,
 * and safe from any thread and from a signal handler.
 *
 * The job removes its partial and scratch files, keeps its journal, and gives COVEY_STOPPED on
 * every rank, unless it is about to finish. Either way the request is then spent. A ScaLAPACK call
 * runs to its end first. */
COVEY_API void covey_context_stop(covey_context *context);

/* For a caller that can't wait for the job to stop, and will end the process next. On the root it
 * removes the job's partial and scratch files. Not collective, and safe from any thread, but not
 * from a signal handler. */
COVEY_API void covey_context_abandon(covey_context *context);

/* Call it on every rank before MPI_Finalize. It waits for no other rank. Accepts NULL. */
COVEY_API void covey_context_free(covey_context *context);

#ifdef __cplusplus
}
#endif
#endif
