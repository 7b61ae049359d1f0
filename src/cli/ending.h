/* Ending the MPI job in bounded time, although a rank may freeze at any moment. */
#ifndef COVEY_CLI_ENDING_H
#define COVEY_CLI_ENDING_H

#include <stdbool.h>

/* Call it once MPI has started. */
void ending_may_use_mpi(void);

/* Collective, and the last use of MPI. The other ranks wait for the root as long as it takes, so
 * none exits before it has had its say. If one doesn't come, the root aborts with `exit_status`. */
void ending_finalize(int exit_status);

/* True once all ranks have come to ending_finalize(), after which any may exit. Safe from any
 * thread. */
bool ending_is_under_way(void);

/* Ends every rank, once the launcher has had time to pass on what was printed.
 *
 * With MPI_THREAD_FUNNELED, MPI promises nothing of a call from another thread than the main one.
 * So that is a last resort, and the process is killed if the call gets stuck. */
_Noreturn void ending_abort(int exit_status);

#endif
