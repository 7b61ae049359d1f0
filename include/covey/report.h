/* What slowed a job down, from the trace that it wrote. Needs no MPI. */
#ifndef COVEY_REPORT_H
#define COVEY_REPORT_H

#include <covey/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Analyses the `count` traces at `paths`, which may be those of running or killed jobs, and writes
 * what the options ask for: "output" (an HTML page), "chrome" (one trace, for Perfetto),
 * "prometheus" (metrics) and "database" (SQLite, which is added to). Each appears whole, and none
 * if a trace or a path is refused. The option "threads" changes the time that this takes, and no
 * result.
 *
 * The caller owns the JSON object in `*report`, which has the keys "findings" and "runs", and frees
 * it with covey_free(). `report` itself may be NULL.
 */
COVEY_API covey_status covey_report(const char *const *paths, size_t count,
                                    const covey_options *options, char **report,
                                    covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
