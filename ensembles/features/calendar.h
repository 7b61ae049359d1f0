/* The parts of a date that are worth a feature. */
#ifndef COVEY_ENSEMBLES_FEATURES_CALENDAR_H
#define COVEY_ENSEMBLES_FEATURES_CALENDAR_H

#include "ensembles/features/generator.h"

/* Appends to `recipes` one for each cycle that the column's dates go round more than once. */
void calendar_propose(const column *dates, uint32_t feature, buffer *recipes);

/* False for whole days. */
bool calendar_has_times(const column *dates);

#endif
