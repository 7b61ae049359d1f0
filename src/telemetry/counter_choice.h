/* The value of --counters, and warnings about what it asked for in vain. */
#ifndef COVEY_TELEMETRY_COUNTER_CHOICE_H
#define COVEY_TELEMETRY_COUNTER_CHOICE_H

#include "src/telemetry/counters.h"

/* `list` is the value of --counters, or NULL for the default counters. The names that it accepts
 * are printable ASCII without '/', and only Covey's own are plain lower-case words. */
covey_status counters_choose(const char *list, counter_choice *choice, covey_error *error);

/* Warns, once for each, of counters that the user asked for and that a rank's task lacked. */
void counters_warn_of_gaps(counter_choice *choice, const int64_t counts[COUNTER_COUNT], int rank,
                           const listener *audience);

#endif
