/* HTTP/1.1, through http-parser. A request is read only once the answer before it has left. */
#include "src/serve/connection.h"

#include <http_parser.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    http_parser parser;
    exchange *current; /* or NULL, between requests */
    buffer field; /* the header at hand: its name, and once that is whole a zero and its value */
    bool has_name;
    bool is_whole, is_sent; /* the request, and its answer */
} http1_state;

static http1_state *state_of(const http_parser *parser)
{
    return ((connection *)parser->data)->state;
}

static int begin_request(http_parser *parser)
{
    state_of(parser)->current = service_begin(service_of(parser->data), parser->data);
    return state_of(parser)->current ? 0 : -1;
}

static int take_path(http_parser *parser, const char *text, size_t length)
{
    exchange *asked = state_of(parser)->current;
    asked->header_bytes += length;
    buffer_put(&asked->path, text, length, 1);
    return 0;
}

static void finish_header(http_parser *parser)
{
    http1_state *state = state_of(parser);
    buffer *field = &state->field;
    while (field->size > 0 &&
           (field->data[field->size - 1] == ' ' || field->data[field->size - 1] == '\t'))
        field->size--;
    buffer_put(field, "", 1, 1);
    const char *name = BUFFER_ITEMS(field, char);
    if (state->has_name && !field->failed)
        service_take_header(service_of(parser->data), state->current, name,
                            name + strlen(name) + 1);
    field->size = 0;
    state->has_name = false;
}

static int take_name(http_parser *parser, const char *text, size_t length)
{
    if (state_of(parser)->has_name)
        finish_header(parser);
    buffer_put(&state_of(parser)->field, text, length, 1);
    return state_of(parser)->field.failed ? -1 : 0;
}

static int take_value(http_parser *parser, const char *text, size_t length)
{
    http1_state *state = state_of(parser);
    buffer_put(&state->field, "", !state->has_name, 1);
    buffer_put(&state->field, text, length, 1);
    state->has_name = true;
    return state->field.failed ? -1 : 0;
}

static int admit(http_parser *parser)
{
    connection *self = parser->data;
    exchange *asked = state_of(parser)->current;
    finish_header(parser);
    snprintf(asked->method, sizeof asked->method, "%.7s", http_method_str(parser->method));
    service_admit(service_of(self), asked, self->is_surplus);
    bool has_body = asked->declared_length > 0 || (parser->flags & F_CHUNKED);
    if (asked->is_answered && has_body)
        http_parser_pause(parser, true);
    else if (asked->expects_continue && has_body)
        evbuffer_add_printf(bufferevent_get_output(self->socket), "HTTP/1.1 100 Continue\r\n\r\n");
    return 0;
}

static int take_body(http_parser *parser, const char *bytes, size_t size)
{
    exchange *asked = state_of(parser)->current;
    service_take_body(service_of(parser->data), asked, bytes, size);
    if (asked->is_answered)
        http_parser_pause(parser, true);
    return 0;
}

static int end_request(http_parser *parser)
{
    state_of(parser)->is_whole = true;
    http_parser_pause(parser, true);
    return 0;
}

static const http_parser_settings callbacks = {
    .on_message_begin = begin_request,
    .on_url = take_path,
    .on_header_field = take_name,
    .on_header_value = take_value,
    .on_headers_complete = admit,
    .on_body = take_body,
    .on_message_complete = end_request,
};

static void await_request(connection *self)
{
    http1_state *state = self->state;
    service_end(service_of(self), state->current);
    buffer_release(&state->field);
    *state = (http1_state){.parser.data = self};
    http_parser_init(&state->parser, HTTP_REQUEST);
}

static bool start(connection *self)
{
    self->state = calloc(1, sizeof(http1_state));
    if (self->state)
        await_request(self);
    return self->state != NULL;
}

/* After a request that was not read to its end, the next one can't be found. */
static void answer(connection *self, exchange *answered)
{
    http1_state *state = self->state;
    struct evbuffer *output = bufferevent_get_output(self->socket);
    int status = status_of_answer(answered->code).http;
    header_list listed;
    service_account(service_of(self), answered);
    service_list_headers(answered, &listed);
    self->is_closing = !state->is_whole || !http_should_keep_alive(&state->parser) ||
                       self->is_surplus || service_of(self)->is_draining;
    bool fails =
        evbuffer_add_printf(output, "HTTP/1.1 %d %s\r\nconnection: %s\r\n", status,
                            http_status_str(status), self->is_closing ? "close" : "keep-alive") < 0;
    for (size_t i = 0; i < listed.count; i++)
        fails |= evbuffer_add_printf(output, "%s: %s\r\n", listed.items[i].name,
                                     listed.items[i].value) < 0;
    fails |= evbuffer_add(output, "\r\n", 2) != 0;
    if (strcmp(answered->method, "HEAD") != 0 && answered->reply.size > 0)
        fails |= evbuffer_add(output, answered->reply.data, answered->reply.size) != 0;
    buffer_release(&answered->reply);
    self->is_broken |= fails;
    state->is_sent = true;
}

static void refuse(connection *self, answer_code code, const char *cause, const char *detail)
{
    http1_state *state = self->state;
    state->current = state->current ? state->current : service_begin(service_of(self), self);
    self->is_broken |= !state->current;
    if (state->current) {
        exchange_refuse(state->current, code, "%s%s", cause, detail);
        answer(self, state->current);
    }
}

static void advance(connection *self)
{
    http1_state *state = self->state;
    struct evbuffer *input = bufferevent_get_input(self->socket);
    if (state->is_sent && evbuffer_get_length(bufferevent_get_output(self->socket)) == 0)
        await_request(self);
    size_t length = evbuffer_get_length(input);
    if (state->is_whole || length == 0)
        return;
    evbuffer_drain(input, http_parser_execute(&state->parser, &callbacks,
                                              (const char *)evbuffer_pullup(input, -1), length));
    enum http_errno fault = HTTP_PARSER_ERRNO(&state->parser);
    if (fault == HPE_HEADER_OVERFLOW)
        refuse(self, ANSWER_LONG_HEADERS, "the headers are longer than the limit", "");
    else if (fault != HPE_OK && fault != HPE_PAUSED)
        refuse(self, ANSWER_INVALID,
               "the request is not valid HTTP: ", http_errno_description(fault));
    else if (fault == HPE_PAUSED && (!state->is_whole || connection_submit(self, state->current)))
        answer(self, state->current);
}

static void end(connection *self, ending reason)
{
    http1_state *state = self->state;
    if (reason == ENDING_ANNOUNCED)
        return;
    if (!state->current)
        self->is_broken = true;
    else if (state->is_sent)
        *(reason == ENDING_IDLE ? &self->is_broken : &self->is_closing) = true;
    else if (reason == ENDING_IDLE)
        refuse(self, ANSWER_TIMED_OUT, "the rest of the request did not come in time", "");
}

static void release(connection *self)
{
    if (self->state)
        await_request(self);
    free(self->state);
}

const transport http1_transport = {start, advance, answer, end, release};
