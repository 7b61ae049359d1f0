/* Where clients come in: the address, TLS, and the rule that only loopback may be unprotected. */
#ifndef COVEY_SERVE_ENTRANCE_H
#define COVEY_SERVE_ENTRANCE_H

#include "src/job/options.h"
#include "src/serve/connection.h"

#include <netdb.h>

/* A zeroed one is closed. */
typedef struct {
    struct addrinfo *address;
    struct ssl_ctx_st *tls; /* or NULL */
    struct evconnlistener *listener;
    connection_list *connections;
    char url[128]; /* once it is open */
} entrance;

/* Checks the options, and sets whom the service lets in. The token lives in `memory`. */
covey_status entrance_prepare(entrance *self, const covey_options *options, service *guarded,
                              arena *memory, covey_error *error);

covey_status entrance_open(entrance *self, struct event_base *loop, connection_list *connections,
                           covey_error *error);

/* It pauses when the process has no descriptor left. */
void entrance_resume(entrance *self);

/* Connections that it has let in go on. */
void entrance_close(entrance *self);

#endif
