/* When the root's main thread worked, and so competed with the root's compute threads. */
#ifndef COVEY_TELEMETRY_CHORES_H
#define COVEY_TELEMETRY_CHORES_H

#include "src/base/buffer.h"
#include "src/telemetry/span.h"

/* Add the spans in the order in which they ran. A lack of memory is noted in `chores`. */
void chores_add(buffer *chores, const span *timed);

/* The seconds of `timed` that overlap any of them. */
double chores_during(const buffer *chores, const span *timed);

#endif
