/* Building the heat maps of a study. */
#ifndef COVEY_TELEMETRY_HEAT_H
#define COVEY_TELEMETRY_HEAT_H

#include "src/telemetry/analysis/study.h"

/* After the first pass. A lack of memory is noted in the arenas. */
void heat_maps_open(study *self);

void heat_map_prefetch(const phase_study *phase, const span *timed);
void heat_map_add(phase_study *phase, const span *timed, effort made);

/* Turns the sums into factors. */
void heat_maps_close(study *self);

#endif
