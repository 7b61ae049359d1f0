/* Where a rank runs. Plain data, which may be sent to another rank. */
#ifndef COVEY_TELEMETRY_PLACE_H
#define COVEY_TELEMETRY_PLACE_H

typedef struct {
    char path[128]; /* switches from the top down, then the node, joined by '/' */
} rank_place;

/* From Slurm's topology where there is one, and otherwise the host's name. */
rank_place place_of_this_process(void);
const char *place_node(const rank_place *place);

#endif
