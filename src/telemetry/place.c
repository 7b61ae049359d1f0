#include "src/telemetry/place.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

rank_place place_of_this_process(void)
{
    rank_place place = {0};
    const char *topology = getenv("SLURM_TOPOLOGY_ADDR");
    const char *node = getenv("SLURMD_NODENAME");
    if (topology) {
        snprintf(place.path, sizeof place.path, "%s", topology);
        for (char *dot = place.path; (dot = strchr(dot, '.'));)
            *dot = '/';
    } else if (node) {
        snprintf(place.path, sizeof place.path, "%s", node);
    } else {
        gethostname(place.path, sizeof place.path - 1);
    }
    return place;
}

const char *place_node(const rank_place *place)
{
    const char *slash = strrchr(place->path, '/');
    return slash ? slash + 1 : place->path;
}
