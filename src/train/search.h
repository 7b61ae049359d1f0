/* Searching for better members, in waves, once the first ones are fitted and weighed. */
#ifndef COVEY_TRAIN_SEARCH_H
#define COVEY_TRAIN_SEARCH_H

#include "src/train/fitting.h"

/* Without a time limit, a search has this many waves, each as costly as so many first ones. */
enum { SEARCH_WAVES = 5, WAVE_COST = 3 };

/* Adds members from the preset's spaces to the list of `first`, and weighs it again. Their specs
 * live in `memory`. Without a time limit the result is the same on any ranks. */
covey_status search_run(const fitting *first, const preset *members, arena *memory,
                        covey_error *error);

#endif
