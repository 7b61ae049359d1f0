#include "src/cli/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *rank, *size;
    const char *local_size; /* NULL for srun, which lists its nodes */
} launcher_variables;

/* Innermost first: mpiexec inside an allocation starts its own proxies with srun. */
static const launcher_variables launchers[] = {
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL},
};

static const char *text_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? text : "";
}

static int number_in(const char *variable)
{
    return (int)strtol(text_in(variable), NULL, 10);
}

static const launcher_variables *find_launcher(void)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (getenv(launchers[i].rank) && getenv(launchers[i].size) &&
            (!launchers[i].local_size || getenv(launchers[i].local_size)))
            return &launchers[i];
    return NULL;
}

bool launcher_rank_and_size(int *rank, int *size)
{
    const launcher_variables *own = find_launcher();
    *rank = own ? number_in(own->rank) : 0;
    *size = own ? number_in(own->size) : 0;
    return *rank >= 0 && *rank < *size;
}

void launcher_own_node(char node[NODE_BYTES])
{
    const launcher_variables *own = find_launcher();
    /* An mpiexec may hand the variables of its own node on to the others. */
    const char *name = own && !own->local_size ? text_in("SLURMD_NODENAME") : "";
    memset(node, 0, NODE_BYTES);
    if (*name)
        snprintf(node, NODE_BYTES, "%s", name);
    else
        gethostname(node, NODE_BYTES - 1);
}

/* Which node has `rank`, if they take blocks of such sizes as "2(x3),1". Negative for none. */
static long block_of(long rank, const char *sizes)
{
    for (long first = 0; *sizes;) {
        char *rest;
        long tasks = strtol(sizes, &rest, 10);
        long nodes = strncmp(rest, "(x", 2) == 0 ? strtol(rest + 2, &rest, 10) : 1;
        if (tasks <= 0 || nodes <= 0)
            break;
        if (rank / tasks < nodes)
            return first + rank / tasks;
        rank -= tasks * nodes;
        first += nodes;
        sizes = rest + strspn(rest, "),");
    }
    return -1;
}

/* Picks from such a list as "gpu,node[08-10,12]". Leaves `node` as it is if there is no such. */
static void pick_node(const char *list, long index, char node[NODE_BYTES])
{
    while (*list && index >= 0) {
        const char *prefix = list;
        int length = (int)strcspn(list, "[,");
        list += length;
        if (*list != '[' && index-- == 0)
            snprintf(node, NODE_BYTES, "%.*s", length, prefix);
        for (bool in_brackets = *list == '['; in_brackets && index >= 0;) {
            char *rest;
            long first = strtol(++list, &rest, 10);
            int digits = (int)(rest - list);
            long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
            if (index <= last - first)
                snprintf(node, NODE_BYTES, "%.*s%0*ld", length, prefix, digits, first + index);
            index -= last - first + 1;
            in_brackets = *rest == ',';
            list = rest + (*rest == ']');
        }
        if (*list && *list++ != ',')
            return;
    }
}

static void slurm_node_of(int rank, char node[NODE_BYTES])
{
    *node = '\0';
    pick_node(text_in("SLURM_STEP_NODELIST"), block_of(rank, text_in("SLURM_STEP_TASKS_PER_NODE")),
              node);
}

/* A site may have another default, so this node's own ranks must bear it out. */
static bool srun_deals_blocks(void)
{
    char own[NODE_BYTES], reckoned[NODE_BYTES];
    launcher_own_node(own);
    char *rest;
    for (const char *ranks = text_in("SLURM_GTIDS"); *ranks; ranks = rest + (*rest == ',')) {
        slurm_node_of((int)strtol(ranks, &rest, 10), reckoned);
        if (rest == ranks || strcmp(own, reckoned) != 0)
            return false;
    }
    const char *way = text_in("SLURM_DISTRIBUTION");
    bool has_one_each = number_in("SLURM_STEP_NUM_NODES") == number_in("SLURM_STEP_NUM_TASKS");
    return !*way || strncmp(way, "block", strlen("block")) == 0 ||
           (has_one_each && strncmp(way, "cyclic", strlen("cyclic")) == 0);
}

void launcher_node_of(int rank, char node[NODE_BYTES])
{
    const launcher_variables *own = find_launcher();
    *node = '\0';
    if (own && own->local_size && number_in(own->local_size) == number_in(own->size))
        launcher_own_node(node);
    else if (own && !own->local_size && srun_deals_blocks())
        slurm_node_of(rank, node);
}
