/* Turns a board's running totals into spans. Time is cut into slices, and a slice gets one span for
 * each phase, laid end to end. So the trace grows with the logarithm of the time, however many
 * calls the program makes. */
#ifndef COVEY_PROFILE_SLICER_H
#define COVEY_PROFILE_SLICER_H

#include "src/base/buffer.h"
#include "src/profile/iterations.h"
#include "src/profile/thread_watch.h"

/* Nanoseconds, bytes and counts. */
typedef struct {
    int64_t time, cpu, runnable, bytes, counts[COUNTER_COUNT];
} phase_amounts;

/* Zero it, and set the first two. */
typedef struct {
    const board *shared;
    thread_watch thread;
    buffer spans; /* of span, for the owner to take */

    double now, last_cut;
    phase_amounts given[PROGRAM_PHASES]; /* to spans so far */
    int64_t sightings_taken;
    iteration_counter iterations;

    double states[2][THREAD_STATES]; /* in which it was lately found: in MPI, and outside */

    int64_t on_core;
    double moved_at, silent_until; /* the latter is 0 unless a silence is going on */
} slicer;

/* Looks at the rank, which should happen many times in a slice, and cuts one if that is due. False
 * once the rank has ended. */
bool slicer_glance(slicer *self);

double slicer_length(const slicer *self);

/* Cuts the last slice. */
void slicer_finish(slicer *self);

#endif
