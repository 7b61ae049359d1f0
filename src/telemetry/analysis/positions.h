/* Where the ranks of an unfinished program were. */
#ifndef COVEY_TELEMETRY_ANALYSIS_POSITIONS_H
#define COVEY_TELEMETRY_ANALYSIS_POSITIONS_H

#include "src/telemetry/analysis/study.h"

/* Such as ". Last seen: rank 0 in MPI_Recv with rank 1; rank 1 outside MPI". Empty for any
 * other run. */
const char *positions_in_words(study *self);

#endif
