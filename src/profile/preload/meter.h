/* Keeps the board's totals of the one thread that is recorded. */
#ifndef COVEY_PROFILE_PRELOAD_METER_H
#define COVEY_PROFILE_PRELOAD_METER_H

#include "src/profile/board.h"

/* Time starts now, in MPI_Init. */
void meter_start(board *shared, bool may_use_papi);

/* Ends the stretch that is going on, and begins one in `call`. Returns the time. */
int64_t meter_switch(mpi_call call);

/* Notes the call for the search for loops. `caller` is its return address. */
void meter_sign(mpi_call call, const void *caller, int peer);

/* Leaves PAPI to the program from now on. */
void meter_leave_papi(void);

/* Brings the totals up to date for the last time. */
void meter_stop(void);

#endif
