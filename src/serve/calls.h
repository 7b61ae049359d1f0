/* The calls that a server has: their paths, and the answers to all but inference. */
#ifndef COVEY_SERVE_CALLS_H
#define COVEY_SERVE_CALLS_H

#include "src/serve/metrics.h"

/* Sets the exchange's call and the model in its path, or refuses it. */
void call_find(exchange *asked);

/* Probes of health need no token. */
bool call_is_public(const struct call *found);
bool call_is_inference(const struct call *found);

typedef struct {
    repository *models;
    const server_metrics *metrics;
    bool is_ready;
} server_facts;

void call_answer(const server_facts *facts, exchange *asked);

#endif
