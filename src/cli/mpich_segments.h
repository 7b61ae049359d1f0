/* The shared memory through which MPICH joins the ranks of a node. */
#ifndef COVEY_CLI_MPICH_SEGMENTS_H
#define COVEY_CLI_MPICH_SEGMENTS_H

/* MPICH 5 keeps its segments' names until MPI_Finalize, so a job that is killed or aborts would
 * leave them on every node. This removes the names of those that this process maps, and the memory
 * then ends with the last rank. Every rank must have left MPI_Init, which opens them by name. */
void mpich_segments_unlink(void);

#endif
