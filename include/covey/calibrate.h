/* Teaching the time model how long tasks take on this machine. Needs no MPI. */
#ifndef COVEY_CALIBRATE_H
#define COVEY_CALIBRATE_H

#include <covey/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Times fits of varied members on one thread, and adds them to the history. Not collective.
 *
 * If `table` is NULL the fits are on generated tables. Otherwise they are on `table` and on parts
 * of it, and start with the members that covey_train() would fit with these options. The options
 * "time-limit" (three minutes by default), "history", "scratch" and "seed" apply to both.
 * Unless `summary` is NULL, the caller owns `*summary`, a JSON object, and frees it with
 * covey_free(). */
COVEY_API covey_status covey_calibrate(const covey_table *table, const covey_options *options,
                                       char **summary, covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
