/* The finding on one place whose ranks were slow or frozen. */
#ifndef COVEY_TELEMETRY_CULPRIT_H
#define COVEY_TELEMETRY_CULPRIT_H

#include "src/telemetry/analysis/study.h"

typedef enum { LEVEL_RANK, LEVEL_NODE, LEVEL_SWITCH } place_level;

typedef struct {
    blame_kind kind;
    place_level level;
    const char *name;      /* of the switch or node; it lives in the result */
    const uint32_t *ranks; /* at least one, with those of a node together */
    size_t rank_count;
    bool has_exceptions;   /* a few ranks there were healthy */
    const char *other_end; /* of its slow links, if that may be at fault as well; else NULL */
} culprit;

void report_culprit(study *self, const culprit *found);

#endif
