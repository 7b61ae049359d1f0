/* What the launcher's variables say of the job. Unlike MPI, they can be asked before it starts. */
#ifndef COVEY_CLI_LAUNCHER_H
#define COVEY_CLI_LAUNCHER_H

#include <stdbool.h>

enum { NODE_BYTES = 256 };

/* False unless they give both. */
bool launcher_rank_and_size(int *rank, int *size);

/* Slurm's name for this node, or else the host's. */
void launcher_own_node(char node[NODE_BYTES]);

/* Leaves `node` empty unless the job has one node, or srun has dealt the ranks out in blocks. */
void launcher_node_of(int rank, char node[NODE_BYTES]);

#endif
