/* What libcovey-pblas keeps for the program's BLACS grids. Like BLACS, it is for one thread at a
 * time. Both calls are collective over the grid, though only the first of each communicates. */
#ifndef COVEY_PBLAS_GRIDS_H
#define COVEY_PBLAS_GRIDS_H

#include <covey/context.h>

/* settings_least_size() of the grid's first process, since the environments may differ. Covey's own
 * grids have NEVER_CODED, so its calls of PBLAS don't come back to it. */
int grids_least_size(MPI_Comm grid);

/* A context of the grid's processes, which lasts until MPI ends. NULL on all if one has none. */
covey_context *grids_context(MPI_Comm grid);

#endif
