/* Phases that go in rounds, where the last result that is needed holds up every rank. */
#ifndef COVEY_TELEMETRY_ANALYSIS_ROUNDS_H
#define COVEY_TELEMETRY_ANALYSIS_ROUNDS_H

#include "src/telemetry/analysis/study.h"

/* The first pass notes when each iteration ran. From that, rounds_recognise() tells whether they
 * were rounds. The second pass adds the results. After each, rounds_merge() brings together what
 * the parts saw, and is false if memory has run out. */
void rounds_note_span(study_part *part, const span *timed);
void rounds_measure_span(study_part *part, const span *timed, effort made, double dealt);
bool rounds_merge(study *self, job_phase which);
void rounds_recognise(phase_study *phase);
void rounds_forget(phase_study *phase);

/* Long jobs record a sample of their rounds. This sets `unrecorded`. */
void rounds_allow_for_sampling(study *self);

/* Calls `visit` for each round, of any phase, that waited for several results. */
void rounds_visit(study *self, void (*visit)(study *, const round_study *, void *user), void *user);

/* How many times slower than the others the last rank was, for its work. */
double round_straggling(const round_study *round);

/* The seconds by which the round would have been shorter if the last rank had been healthy. */
double round_delay(const study *self, const round_study *round);

#endif
