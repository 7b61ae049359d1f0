/* Times a sample of messages on both sides, so that the time on their way can later be told from
 * the wait for a late peer. Nothing is added to them: both sides count their messages, and draw the
 * same ones by their numbers. Meetings of all ranks are sampled likewise, to compare the clocks. */
#ifndef COVEY_PROFILE_PRELOAD_SAMPLER_H
#define COVEY_PROFILE_PRELOAD_SAMPLER_H

#include "src/profile/board.h"
#include "src/profile/preload/binding.h"

/* MPI_Init has just returned, which is the first meeting. */
void sampler_start(board *shared);

/* Makes the call, which began at `now`, or does what comes to the same. */
int sampler_call(const call_kind *kind, mpi_function *real, const word *arguments, int64_t now);

/* For any thread: a message has gone uncounted, so the numbers no longer match the peers'. */
void sampler_lose_count(void);

#endif
