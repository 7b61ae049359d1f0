/* What can be told of a program before it runs. */
#ifndef COVEY_PROFILE_PROGRAM_H
#define COVEY_PROFILE_PROGRAM_H

#include "src/base/arena.h"

/* Finds it as a shell would. Refuses one that can't be run, and a launcher of MPI jobs. */
covey_status program_find(const char *name, arena *memory, const char **path, covey_error *error);

/* Why no library can be preloaded into it, such as "is linked statically", or NULL. */
const char *program_obstacle(const char *path);

#endif
