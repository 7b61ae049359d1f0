/* A client's connection, whose first bytes say which version of HTTP it speaks. */
#ifndef COVEY_SERVE_CONNECTION_H
#define COVEY_SERVE_CONNECTION_H

#include "src/serve/service.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

typedef struct connection connection;

typedef enum {
    ENDING_ANNOUNCED, /* the server drains: requests that are on their way are still welcome */
    ENDING_DUE,       /* only those that have begun are answered */
    ENDING_IDLE       /* the client has taken too long */
} ending;

/* A transport never frees its connection, but sets `is_closing` or `is_broken`. */
typedef struct {
    bool (*start)(connection *self); /* false without memory */

    /* Takes from the input and adds to the output, as far as it can. */
    void (*advance)(connection *self);

    /* For an exchange that comes back from the workers. */
    void (*answer)(connection *self, exchange *answered);
    void (*end)(connection *self, ending reason);
    void (*release)(connection *self);
} transport;

extern const transport http1_transport, http2_transport;

/* All of a server's. */
typedef struct {
    service *service;
    LIST_HEAD(, connection) all;
    size_t surplus;
    struct event *arrival; /* made active when the service has requests for the workers */
} connection_list;

struct connection {
    connection_list *list;
    LIST_ENTRY(connection) among_all;
    struct bufferevent *socket;
    const transport *transport; /* NULL until the first bytes */
    void *state;                /* the transport's */

    bool is_surplus;         /* beyond the limit: it is only told so */
    bool is_closing;         /* once the output is sent */
    bool is_broken;          /* it closes at once */
    bool is_shut, has_ended; /* our side, and the client's */
    size_t working;          /* its exchanges with the workers */
    double deadline;
    size_t moved; /* bytes since that was set */
};

static inline service *service_of(const connection *self)
{
    return self->list->service;
}

/* Takes the socket. */
void connection_accept(connection_list *list, struct bufferevent *socket);

/* For a transport, in place of service_submit(). True if the exchange is answered already. */
bool connection_submit(connection *self, exchange *asked);

/* Sends what the workers have made of it, and takes it. */
void connection_deliver(connection_list *list, exchange *answered);

void connections_end(connection_list *list, ending reason);

/* Ends those whose time is up. */
void connections_expire(connection_list *list);
void connections_drop(connection_list *list);

#endif
