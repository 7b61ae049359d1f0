/* The life of a request on the main thread: what is let in, and within which limits. */
#ifndef COVEY_SERVE_SERVICE_H
#define COVEY_SERVE_SERVICE_H

#include "src/serve/calls.h"

enum { HEADER_BYTE_LIMIT = 16 << 10, STREAM_LIMIT = 128 };

typedef struct {
    size_t body_bytes, held_bytes, connections;
    double idle_seconds;
} service_limits;

typedef struct {
    service_limits limits;
    const char *token; /* NULL if none is needed */

    /* The one name, besides localhost and addresses, that requests may call the server; NULL for
     * any. Without a token, a web page could otherwise reach it under a name of the page's own. */
    const char *own_name;

    repository *models;
    server_metrics metrics;
    exchange_queue arrived; /* for the workers */
    bool is_draining;
} service;

/* A transport makes these calls in this order, until the exchange `is_answered`. Those that follow
 * then do nothing. The first gives NULL without memory. */
exchange *service_begin(service *self, struct connection *owner);
void service_take_header(const service *self, exchange *asked, const char *name, const char *value);
void service_admit(service *self, exchange *asked, bool is_surplus);
void service_take_body(service *self, exchange *asked, const void *bytes, size_t size);

/* Answers it, or queues it in `arrived`. */
void service_submit(service *self, exchange *asked);

/* Once for each answer, before it is sent. */
void service_account(service *self, exchange *answered);

/* Frees it, or if a worker has it, leaves that for a second call. Accepts NULL. */
void service_end(service *self, exchange *ended);

typedef struct {
    const char *name; /* in small letters */
    const char *value;
} header;

/* The headers of an answer that is not gRPC's. Their values may point into the list. */
typedef struct {
    header items[5];
    size_t count;
    char length[24], json_length[24];
} header_list;

void service_list_headers(const exchange *answered, header_list *listed);

#endif
