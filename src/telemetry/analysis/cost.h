/* By how much a job would have ended sooner without the ranks that are blamed. */
#ifndef COVEY_TELEMETRY_COST_H
#define COVEY_TELEMETRY_COST_H

#include "src/telemetry/analysis/study.h"

/* Call it once every rank has been judged, and before cost_of(). */
void cost_prepare(study *self);

double cost_of(const study *self, const uint32_t *ranks, size_t count);

/* The same for a root that was frozen. */
double cost_of_stall(const study *self);

#endif
