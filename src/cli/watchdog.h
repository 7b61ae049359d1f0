/* What the lifeline and the roll call share: threads that wait with a limited patience, and end the
 * job as resumable when it runs out.
 *
 * They count their own naps and read no clock. So the time for which the whole job is suspended
 * counts as one nap, and a watcher that is starved grows more patient.
 */
#ifndef COVEY_CLI_WATCHDOG_H
#define COVEY_CLI_WATCHDOG_H

#include <covey/covey.h>
#include <stdbool.h>

enum { PATIENCE_NAPS = 20 };

/* Reads COVEY_PATIENCE. After a bad value the default holds. `error` may be NULL. */
covey_status watchdog_configure(covey_error *error);

/* In seconds; 0 for no limit. */
double watchdog_patience(void);

int watchdog_nap_milliseconds(void);
void watchdog_nap(int naps);

/* The thread is detached, and takes no signals. False if it could not be started. */
bool watchdog_start(void *(*watch)(void *));

/* Says that `rank` `did` something, unless another rank has said so, and ends the job. `node` is
 * empty if it is unknown. With a negative `rank`, `did` is the whole cause. */
_Noreturn void watchdog_end_job(int rank, const char *node, const char *did);

#endif
