/* Recording one rank of any MPI program, as `covey profile` does. Needs no MPI.
 *
 * A process creates a profiler and forks. The child calls covey_profiler_monitor(), and the parent
 * replaces itself with the program, which so keeps its process id, signals and exit status. */
#ifndef COVEY_PROFILE_H
#define COVEY_PROFILE_H

#include <covey/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct covey_profiler covey_profiler;

typedef struct {
    const char *path;               /* of the program, or its name on the PATH */
    const char *const *environment; /* up to a NULL */
    int is_first;                   /* not 0 on the launcher's first rank, or without a launcher */
} covey_launch;

/* Checks the program and the options "output" (the trace), "counters" and "prometheus", and changes
 * `launch` into what execve() needs, which lasts as long as the profiler. A program that can't be
 * recorded gets a warning, and is left to run.
 */
COVEY_API covey_status covey_profiler_create(covey_launch *launch, const covey_options *options,
                                             covey_profiler **created, covey_error *error);

/* Records the rank until it has ended, in the place of an earlier run's live log. Trouble is a
 * warning to the options' listener. */
COVEY_API void covey_profiler_monitor(covey_profiler *profiler);

/* Accepts NULL. */
COVEY_API void covey_profiler_free(covey_profiler *profiler);

#ifdef __cplusplus
}
#endif
#endif
