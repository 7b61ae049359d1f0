/* Keeps the board's totals of the one thread that is recorded. */
#ifndef COVEY_PROFILE_PRELOAD_METER_H
#define COVEY_PROFILE_PRELOAD_METER_H

#include "src/profile/board.h"

/* Time starts now, in MPI_Init. */
void meter_start(board *shared, bool may_use_papi);

/* Returns the time. `untimed` polls were made since the last call that was timed. */
int64_t meter_enter(mpi_call call, int untimed);

/* Returns how many polls need not be timed now. */
int meter_leave(void);

/* Notes the call for the search for loops. `caller` is its return address. */
void meter_sign(mpi_call call, const void *caller, int peer);

/* Leaves PAPI to the program from now on. */
void meter_leave_papi(void);

/* Brings the totals up to date for the last time. */
void meter_stop(void);

#endif
