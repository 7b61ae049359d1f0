/* The sampled messages of a program, by the two ends that they went between. An end is a node, or
 * in a job on one node a rank, and goes by the number of its first rank. */
#ifndef COVEY_TELEMETRY_ANALYSIS_LINKS_H
#define COVEY_TELEMETRY_ANALYSIS_LINKS_H

#include "src/telemetry/analysis/study.h"

enum { SIZE_CLASSES = 32 };

/* One direction between two ends. */
typedef struct {
    uint32_t sender, receiver;
    effort windows[WINDOWS]; /* for each rank of the receiver */
    double bytes;            /* of those messages whose whole way was seen */
    float last_factor;
    blame blamed;
    bool counts, is_explained;
} link_account;

struct link_study {
    uint32_t *end_of, *size_of; /* by rank: its end, and that of an end how many ranks it has */
    size_t end_count;
    bool ends_are_ranks;
    pace_book index; /* an account's position is that of its link */
    buffer links;    /* of link_account */
    bookmark latest; /* among the paces of transfers */
    float paces[SIZE_CLASSES];
    bool has_paces;
};

/* These three are false if memory runs out. The second and third take the messages of each pass,
 * on the first part's thread, and so change nothing in the study of a rank. */
bool links_begin(study *self);
bool links_survey(study *self, const span *message);
bool links_measure(study *self, const span *message);

void links_release(study *self);

#endif
