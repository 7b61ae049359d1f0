/* HTTP/2, through libnghttp2: gRPC, and REST for clients that prefer it. */
#include "src/protocol/grpc.h"
#include "src/serve/connection.h"

#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>

/* Wide enough that a distant client is not held up by waiting for its window. */
enum { STREAM_WINDOW = 4 << 20, CONNECTION_WINDOW = 16 << 20 };

enum { UNSENT_BYTE_LIMIT = 256 << 10 };

typedef struct {
    nghttp2_session *session;
    LIST_HEAD(, exchange) streams;
} http2_state;

static nghttp2_session *session_of(const connection *self)
{
    return ((http2_state *)self->state)->session;
}

static nghttp2_nv pair(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}

static ssize_t read_reply(nghttp2_session *session, int32_t stream, uint8_t *room, size_t length,
                          uint32_t *flags, nghttp2_data_source *source, void *user)
{
    (void)user;
    exchange *answered = source->ptr;
    length = size_min(length, answered->reply.size - answered->sent);
    if (length > 0)
        memcpy(room, answered->reply.data + answered->sent, length);
    answered->sent += length;
    if (answered->sent < answered->reply.size)
        return (ssize_t)length;
    *flags |= NGHTTP2_DATA_FLAG_EOF | (answered->is_grpc ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0);
    nghttp2_nv success = pair("grpc-status", "0");
    if (answered->is_grpc && nghttp2_submit_trailer(session, stream, &success, 1) != 0)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    return (ssize_t)length;
}

/* A gRPC call that fails has trailers alone. */
static void submit_answer(connection *self, exchange *answered)
{
    header_list listed = {.items = {{"content-type", GRPC_CONTENT_TYPE}}, .count = 1};
    answer_status statuses = status_of_answer(answered->code);
    bool has_failed_call = answered->is_grpc && answered->code != ANSWER_OK;
    char http[8], grpc[8];
    snprintf(http, sizeof http, "%d", answered->is_grpc ? 200 : statuses.http);
    snprintf(grpc, sizeof grpc, "%d", statuses.grpc);
    service_account(service_of(self), answered);
    if (!answered->is_grpc)
        service_list_headers(answered, &listed);
    if (has_failed_call) {
        listed.items[listed.count++] = (header){"grpc-status", grpc};
        listed.items[listed.count++] = (header){
            "grpc-message", answered->reply.size > 0 ? BUFFER_ITEMS(&answered->reply, char) : ""};
    }
    nghttp2_nv pairs[1 + COUNT_OF(listed.items)] = {pair(":status", http)};
    for (size_t i = 0; i < listed.count; i++)
        pairs[1 + i] = pair(listed.items[i].name, listed.items[i].value);
    nghttp2_data_provider reply = {{.ptr = answered}, read_reply};
    bool has_body = !has_failed_call && strcmp(answered->method, "HEAD") != 0;
    self->is_broken |= nghttp2_submit_response(session_of(self), answered->stream, pairs,
                                               1 + listed.count, has_body ? &reply : NULL) != 0;
}

static bool opens_request(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int begin_request(nghttp2_session *session, const nghttp2_frame *frame, void *user)
{
    connection *self = user;
    if (!opens_request(frame))
        return 0;
    exchange *asked = service_begin(service_of(self), self);
    if (!asked)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    asked->stream = frame->hd.stream_id;
    LIST_INSERT_HEAD(&((http2_state *)self->state)->streams, asked, among_streams);
    return nghttp2_session_set_stream_user_data(session, asked->stream, asked);
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame,
                       const uint8_t *name_bytes, size_t name_length, const uint8_t *value_bytes,
                       size_t value_length, uint8_t flags, void *user)
{
    (void)name_length, (void)flags;
    const char *name = (const char *)name_bytes, *value = (const char *)value_bytes;
    exchange *asked = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!asked || !opens_request(frame))
        return 0;
    service_take_header(service_of(user), asked, name, value);
    if (strcmp(name, ":path") == 0 && value_length <= HEADER_BYTE_LIMIT)
        buffer_put(&asked->path, value, value_length, 1);
    else if (strcmp(name, ":method") == 0)
        snprintf(asked->method, sizeof asked->method, "%.7s", value);
    else if (strcmp(name, "content-type") == 0)
        asked->is_grpc = strncmp(value, GRPC_CONTENT_TYPE, strlen(GRPC_CONTENT_TYPE)) == 0;
    return 0;
}

/* NULL once it has gone to the workers or been answered: the rest of its stream is discarded. */
static exchange *incoming(nghttp2_session *session, int32_t stream)
{
    exchange *asked = nghttp2_session_get_stream_user_data(session, stream);
    return asked && !asked->is_working && !asked->is_answered ? asked : NULL;
}

static int take_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                     size_t size, void *user)
{
    (void)flags;
    exchange *asked = incoming(session, stream);
    if (asked)
        service_take_body(service_of(user), asked, bytes, size);
    if (asked && asked->is_answered)
        submit_answer(user, asked);
    return 0;
}

static int end_frame(nghttp2_session *session, const nghttp2_frame *frame, void *user)
{
    connection *self = user;
    exchange *asked = incoming(session, frame->hd.stream_id);
    if (!asked || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (opens_request(frame))
        service_admit(service_of(self), asked, self->is_surplus);
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM ? connection_submit(self, asked)
                                                  : asked->is_answered)
        submit_answer(self, asked);
    return 0;
}

static void end_stream(connection *self, exchange *ended)
{
    LIST_REMOVE(ended, among_streams);
    self->working -= ended->is_working;
    service_end(service_of(self), ended);
}

static int close_stream(nghttp2_session *session, int32_t stream, uint32_t code, void *user)
{
    (void)code;
    exchange *ended = nghttp2_session_get_stream_user_data(session, stream);
    if (ended)
        end_stream(user, ended);
    return 0;
}

static bool start(connection *self)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAM_LIMIT},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW}};
    http2_state *state = self->state = calloc(1, sizeof *state);
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *option = NULL;
    bool is_started =
        state && nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&option) == 0;
    if (is_started) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_request);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, end_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, close_stream);
        nghttp2_option_set_no_closed_streams(option, true);
        is_started = nghttp2_session_server_new2(&state->session, callbacks, self, option) == 0;
    }
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    return is_started &&
           nghttp2_submit_settings(state->session, 0, settings, COUNT_OF(settings)) == 0 &&
           nghttp2_session_set_local_window_size(state->session, 0, 0, CONNECTION_WINDOW) == 0;
}

static void send_frames(connection *self)
{
    struct evbuffer *output = bufferevent_get_output(self->socket);
    nghttp2_session *session = session_of(self);
    while (!self->is_broken && evbuffer_get_length(output) < UNSENT_BYTE_LIMIT) {
        const uint8_t *bytes;
        ssize_t size = nghttp2_session_mem_send(session, &bytes);
        if (size == 0)
            break;
        self->is_broken = size < 0 || evbuffer_add(output, bytes, (size_t)size) != 0;
    }
    self->is_closing |= !nghttp2_session_want_read(session) && !nghttp2_session_want_write(session);
}

/* A client that doesn't read is not read either, or it could have frames queued without end. */
static void advance(connection *self)
{
    struct evbuffer *input = bufferevent_get_input(self->socket);
    size_t length = evbuffer_get_length(input);
    if (length > 0 &&
        evbuffer_get_length(bufferevent_get_output(self->socket)) < UNSENT_BYTE_LIMIT) {
        ssize_t used =
            nghttp2_session_mem_recv(session_of(self), evbuffer_pullup(input, -1), length);
        self->is_broken |= used < 0;
        evbuffer_drain(input, length);
    }
    send_frames(self);
}

static void answer(connection *self, exchange *answered)
{
    submit_answer(self, answered);
    send_frames(self);
}

static void end(connection *self, ending reason)
{
    nghttp2_session *session = session_of(self);
    if (reason == ENDING_ANNOUNCED)
        nghttp2_submit_shutdown_notice(session);
    else if (reason == ENDING_DUE)
        nghttp2_submit_goaway(session, 0, nghttp2_session_get_last_proc_stream_id(session),
                              NGHTTP2_NO_ERROR, NULL, 0);
    else
        nghttp2_session_terminate_session(session, NGHTTP2_NO_ERROR);
    send_frames(self);
    self->is_closing |= reason == ENDING_IDLE;
}

static void release(connection *self)
{
    http2_state *state = self->state;
    if (!state)
        return;
    nghttp2_session_del(state->session);
    for (exchange *each = LIST_FIRST(&state->streams), *next; each; each = next) {
        next = LIST_NEXT(each, among_streams);
        end_stream(self, each);
    }
    free(state);
}

const transport http2_transport = {start, advance, answer, end, release};
