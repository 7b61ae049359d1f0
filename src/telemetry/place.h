/* Where a rank runs. Plain data, which may be sent to another rank. */
#ifndef COVEY_TELEMETRY_PLACE_H
#define COVEY_TELEMETRY_PLACE_H

typedef struct {
    char path[128]; /* switches from the top down, then the node, joined by '/' */
} rank_place;

/* From an address such as "s0.s1.n3" and its pattern, "switch.switch.node", as Slurm gives them.
 * Dots beyond the pattern's belong to the node's name; a NULL pattern makes each a level. Long
 * names are shortened, and stay distinct. Of a very deep tree, the lowest switches are left out. */
rank_place place_at(const char *address, const char *pattern);

/* From Slurm's topology where there is one, and otherwise the host's name. */
rank_place place_of_this_process(void);
const char *place_node(const rank_place *place);

#endif
