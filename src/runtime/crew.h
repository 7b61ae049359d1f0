/* Steps that need a sum over all blocks of rows, and so can't end with the first results.
 *
 * The ranks that are present take a step together. Each has a task that sums the blocks which the
 * roster gives it, and each owner of a slice another, which gets the total. A rank that is silent,
 * or costs more time than its work saves, is declared absent, and the step begins again without it.
 * It then rehearses steps on its own blocks, and is back once it keeps up. An absent root still
 * leads, and is back at once if no other rank is left. */
#ifndef COVEY_RUNTIME_CREW_H
#define COVEY_RUNTIME_CREW_H

#include "src/runtime/crew_seat.h"
#include "src/runtime/rounds.h"

typedef struct crew crew;

/* Borrows `series`, whose ranks have been set up, and lives in `memory`. Check memory->failed. */
crew *crew_make(rounds *series, size_t blocks, size_t most_slices, arena *memory);

typedef struct {
    /* Before each attempt at the step. `regroups` if the slices may have new owners. */
    void (*begin)(void *user, bool regroups);

    void (*order)(void *user, int rank, buffer *order);

    /* Gets each result of CREW_SUM, less its crew_effort. Only some count for this attempt. */
    void (*summed)(void *user, int rank, cursor result, bool counts);
    void (*finished)(void *user, cursor result);
    void *user;
} crew_step;

covey_status crew_run(crew *self, const crew_step *step, covey_error *error);

/* Summed by a stand-in, over all steps so far. */
size_t crew_moved_blocks(const crew *self);

#endif
