#include "src/serve/connection.h"

#include "src/base/clock.h"

#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <nghttp2/nghttp2.h>
#include <openssl/ssl.h>
#include <stdlib.h>

/* A client earns more time with a whole request or so many bytes, so a trickle doesn't. */
enum { PROGRESS_BYTES = 4 << 10 };

enum { UNREAD_BYTE_LIMIT = 64 << 10, SURPLUS_LIMIT = 64 };

/* Closing a socket with unread bytes resets it, and the client may lose our last answer. So we shut
 * our side, and discard what comes for this long. */
static const double LINGER_SECONDS = 2;

static void extend(connection *self)
{
    double idle_seconds = self->list->service->limits.idle_seconds;
    if (!self->is_shut && (!self->is_surplus || self->deadline == 0))
        self->deadline = clock_now() + (self->is_surplus ? LINGER_SECONDS : idle_seconds);
    self->moved = 0;
}

static void count_traffic(struct evbuffer *changed, const struct evbuffer_cb_info *change,
                          void *user)
{
    (void)changed;
    connection *self = user;
    self->moved += change->n_deleted;
    if (self->moved >= PROGRESS_BYTES)
        extend(self);
}

static void drop(connection *self)
{
    if (self->transport)
        self->transport->release(self);
    LIST_REMOVE(self, among_all);
    --*(self->is_surplus ? &self->list->surplus : &self->list->service->metrics.connections);
    evbuffer_remove_cb(bufferevent_get_input(self->socket), count_traffic, self);
    evbuffer_remove_cb(bufferevent_get_output(self->socket), count_traffic, self);
    bufferevent_free(self->socket);
    free(self);
}

static void shut(connection *self)
{
    SSL *tls = bufferevent_openssl_get_ssl(self->socket);
    if (tls && SSL_is_init_finished(tls))
        SSL_shutdown(tls);
    shutdown(bufferevent_getfd(self->socket), SHUT_WR);
    self->is_shut = true;
    self->deadline = clock_now() + LINGER_SECONDS;
}

/* Ends every event of a connection, and may free it. */
static void settle(connection *self)
{
    struct evbuffer *input = bufferevent_get_input(self->socket);
    bool is_sent = evbuffer_get_length(bufferevent_get_output(self->socket)) == 0;
    if (self->is_broken || (self->has_ended && is_sent && self->working == 0)) {
        drop(self);
        return;
    }
    if (self->is_closing)
        evbuffer_drain(input, evbuffer_get_length(input));
    if (self->is_closing && is_sent && !self->is_shut)
        shut(self);
    bool reads = !self->has_ended && evbuffer_get_length(input) < UNREAD_BYTE_LIMIT;
    if (reads != ((bufferevent_get_enabled(self->socket) & EV_READ) != 0))
        (reads ? bufferevent_enable : bufferevent_disable)(self->socket, EV_READ);
}

static void choose_transport(connection *self)
{
    char start[NGHTTP2_CLIENT_MAGIC_LEN];
    ev_ssize_t length = evbuffer_copyout(bufferevent_get_input(self->socket), start, sizeof start);
    bool may_be_http2 = length <= 0 || memcmp(start, NGHTTP2_CLIENT_MAGIC, (size_t)length) == 0;
    if (may_be_http2 && length < NGHTTP2_CLIENT_MAGIC_LEN)
        return;
    self->transport = may_be_http2 ? &http2_transport : &http1_transport;
    self->is_broken = !self->transport->start(self);
}

static void advance(struct bufferevent *socket, void *user)
{
    (void)socket;
    connection *self = user;
    if (!self->transport && !self->is_closing)
        choose_transport(self);
    if (self->transport && !self->is_broken && !self->is_closing)
        self->transport->advance(self);
    settle(self);
}

/* A client that has only finished sending still gets its answers. */
static void notice(struct bufferevent *socket, short what, void *user)
{
    (void)socket;
    connection *self = user;
    self->has_ended |= (what & BEV_EVENT_EOF) != 0;
    self->is_broken |= (what & BEV_EVENT_ERROR) != 0;
    settle(self);
}

void connection_accept(connection_list *list, struct bufferevent *socket)
{
    service *owner = list->service;
    bool is_surplus = owner->metrics.connections >= owner->limits.connections;
    connection *made =
        is_surplus && list->surplus >= SURPLUS_LIMIT ? NULL : calloc(1, sizeof *made);
    if (!made) {
        bufferevent_free(socket);
        return;
    }
    *made = (connection){.list = list, .socket = socket, .is_surplus = is_surplus};
    LIST_INSERT_HEAD(&list->all, made, among_all);
    ++*(is_surplus ? &list->surplus : &owner->metrics.connections);
    extend(made);
    bufferevent_setcb(socket, advance, advance, notice, made);
    made->is_broken = !evbuffer_add_cb(bufferevent_get_input(socket), count_traffic, made) ||
                      !evbuffer_add_cb(bufferevent_get_output(socket), count_traffic, made);
    settle(made);
}

bool connection_submit(connection *self, exchange *asked)
{
    service_submit(self->list->service, asked);
    extend(self);
    if (!asked->is_working)
        return true;
    self->working++;
    event_active(self->list->arrival, 0, 0);
    return false;
}

void connection_deliver(connection_list *list, exchange *answered)
{
    connection *self = answered->connection;
    answered->is_working = false;
    if (!self) {
        service_end(list->service, answered);
        return;
    }
    self->working--;
    extend(self);
    if (!self->is_closing)
        self->transport->answer(self, answered);
    settle(self);
}

static void end_one(connection *self, ending reason)
{
    if (self->is_closing)
        self->is_broken |= reason == ENDING_IDLE;
    else if (self->transport)
        self->transport->end(self, reason);
    else
        self->is_broken |= reason != ENDING_ANNOUNCED;
    if (reason == ENDING_IDLE)
        self->deadline = clock_now() + LINGER_SECONDS;
    settle(self);
}

void connections_end(connection_list *list, ending reason)
{
    for (connection *each = LIST_FIRST(&list->all), *next; each; each = next) {
        next = LIST_NEXT(each, among_all);
        end_one(each, reason);
    }
}

void connections_expire(connection_list *list)
{
    double now = clock_now();
    for (connection *each = LIST_FIRST(&list->all), *next; each; each = next) {
        next = LIST_NEXT(each, among_all);
        if (now > each->deadline && (each->working == 0 || each->is_closing))
            end_one(each, ENDING_IDLE);
    }
}

void connections_drop(connection_list *list)
{
    for (connection *each = LIST_FIRST(&list->all), *next; each; each = next) {
        next = LIST_NEXT(each, among_all);
        drop(each);
    }
}
