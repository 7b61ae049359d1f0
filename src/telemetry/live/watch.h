/* The root's eye on a running job: it warns of slow and silent ranks, and can publish metrics.
 * What is slow is for analyse() to say, on the latest spans. docs/monitoring.md has the rules. */
#ifndef COVEY_TELEMETRY_LIVE_WATCH_H
#define COVEY_TELEMETRY_LIVE_WATCH_H

#include "src/base/files.h"
#include "src/telemetry/recorder.h"

/* One thread uses it, and its audience hears from that thread. */
typedef struct watch watch;

/* `about` is borrowed until the end, and its ranks may be filled in as the job goes. */
covey_status watch_create(watch **created, const trace *about, listener audience,
                          covey_error *error);

/* Keeps metrics in `claimed` from now on, which is borrowed until the end. */
covey_status watch_publish(watch *eye, output_file *claimed, covey_error *error);

/* Takes in a span whose times count from the job's start. Trouble of its own never fails a job. */
void watch_add(watch *eye, const span *timed);

/* Passes a recorder's spans to watch_add(). */
span_observer watch_observer(watch *eye);

/* Ends the warnings about ranks, once the work is over and the coordinator names those that it
 * lost. */
void watch_hush(watch *eye);

/* Publishes how the job ended, and frees the watch. Both this and the last accept NULL. */
void watch_finish(watch *eye, covey_status outcome);

#endif
