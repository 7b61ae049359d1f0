/* What it takes to make a finding. docs/report.md gives the same numbers, with their reasons. */
#ifndef COVEY_TELEMETRY_THRESHOLDS_H
#define COVEY_TELEMETRY_THRESHOLDS_H

/* Times the baseline. */
#define SLOW_FACTOR 1.5
#define SLOW_TRANSFER_FACTOR 3.0
#define STRAGGLING_FACTOR 2.0 /* in one window or round, which is little evidence */

/* Seconds. */
#define LEAST_LOSS 0.5      /* of a slow rank */
#define LEAST_JOB_COST 1.0  /* of what concerns the whole job */
#define FROZEN_SILENCE 3.0  /* after which a job gives a rank up at its end */
#define POLLING_DELAY 0.007 /* that a healthy message may spend waiting to be noticed */
#define CROWDED_DELAY 0.05  /* likewise, where the thread that looks must wait for a core */

/* Shares of the time. */
#define LEAST_SLOW_SHARE 0.1 /* that a slow rank loses while it is slow */
#define QUEUED_SHARE 0.15    /* waiting for a core */
#define IMBALANCE_SHARE 0.15
#define IO_SHARE 0.25

#endif
