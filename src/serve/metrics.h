/* What a server counts, and that as Prometheus text. Only the main thread uses it. */
#ifndef COVEY_SERVE_METRICS_H
#define COVEY_SERVE_METRICS_H

#include "src/serve/exchange.h"

enum { LATENCY_BUCKETS = 11 };

/* Of inference on one model. */
typedef struct {
    uint64_t answers[2][ANSWER_COUNT]; /* over HTTP, and over gRPC */
    uint64_t rows, within[LATENCY_BUCKETS];
    double seconds;
} model_counts;

typedef struct {
    model_counts *models; /* for each slot, and then for the requests that reached none */
    size_t connections, held_bytes;
} server_metrics;

void metrics_count_answer(server_metrics *self, const repository *models, const exchange *answered);

/* Check `out` afterwards. */
void metrics_write(const server_metrics *self, repository *models, buffer *out);

/* {"requests", "refused", "rows"}, or NULL without memory. */
json_t *metrics_summarise(const server_metrics *self, const repository *models);

#endif
