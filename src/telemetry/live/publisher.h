/* Keeps a file of metrics fresh for node_exporter's textfile collector.
 *
 * It has a thread of its own, so the heartbeat goes on while the root reads a large table, and a
 * slow file system never holds up the root's messages.
 */
#ifndef COVEY_TELEMETRY_LIVE_PUBLISHER_H
#define COVEY_TELEMETRY_LIVE_PUBLISHER_H

#include "src/base/files.h"
#include "src/telemetry/export/metrics.h"

/* Each new version is written under the file's name and this ending, which the collector ignores.
 */
#define PUBLISHER_ENDING ".partial.next"

typedef struct publisher publisher;

/* `claimed` and the texts of `metrics` are borrowed until the end. */
covey_status publisher_start(publisher **started, output_file *claimed, const job_metrics *metrics,
                             covey_error *error);

/* Copies `metrics` for the next refresh. Fails if the last one did; later ones are still tried. */
covey_status publisher_update(publisher *files, const job_metrics *metrics, covey_error *error);

/* Commits the file with the job's last `metrics`, and frees the publisher, on failure too. */
covey_status publisher_finish(publisher *files, const job_metrics *metrics, covey_error *error);

#endif
