#include "src/serve/service.h"

#include "src/base/clock.h"
#include "src/base/memory_limit.h"
#include "src/protocol/grpc.h"
#include "src/protocol/rest.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define BEARER "Bearer "

/* Of any call but inference, since the main thread decodes those. */
enum { QUESTION_BYTE_LIMIT = 4 << 10 };

static void charge(service *self, exchange *holder)
{
    size_t bytes = sizeof *holder + holder->path.size + holder->body.size + holder->reply.size;
    self->metrics.held_bytes += bytes - holder->charged;
    holder->charged = bytes;
}

exchange *service_begin(service *self, struct connection *owner)
{
    exchange *made = calloc(1, sizeof *made);
    if (made) {
        made->connection = owner;
        charge(self, made);
    }
    return made;
}

static bool shows_token(const char *value, const char *token)
{
    if (!token || strncasecmp(value, BEARER, strlen(BEARER)) != 0)
        return false;
    value += strlen(BEARER);
    return strlen(value) == strlen(token) && CRYPTO_memcmp(value, token, strlen(token)) == 0;
}

static bool is_own_name(const char *authority, const char *own_name)
{
    char host[256];
    snprintf(host, sizeof host, "%.*s", (int)strcspn(authority, ":"), authority);
    return *host == '[' || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1 ||
           strcasecmp(host, "localhost") == 0 || strcasecmp(host, own_name) == 0;
}

static uint64_t read_length(exchange *asked, const char *value)
{
    asked->has_bad_length |= !*value || value[strspn(value, "0123456789")];
    return strtoull(value, NULL, 10);
}

void service_take_header(const service *self, exchange *asked, const char *name, const char *value)
{
    asked->header_bytes += strlen(name) + strlen(value);
    if (strcasecmp(name, "authorization") == 0)
        asked->has_token = shows_token(value, self->token);
    else if (strcasecmp(name, "host") == 0 || strcmp(name, ":authority") == 0)
        asked->names_other_host |= self->own_name && !is_own_name(value, self->own_name);
    else if (strcasecmp(name, "content-length") == 0)
        asked->declared_length = read_length(asked, value);
    else if (strcasecmp(name, JSON_LENGTH_HEADER) == 0)
        asked->json_length = read_length(asked, value);
    else if (strcasecmp(name, "content-encoding") == 0 || strcasecmp(name, "grpc-encoding") == 0)
        asked->is_compressed |= strcasecmp(value, "identity") != 0;
    else if (strcasecmp(name, "expect") == 0)
        asked->expects_continue = strcasecmp(value, "100-continue") == 0;
}

static void check_size(const service *self, exchange *asked, uint64_t size)
{
    bool is_inference = call_is_inference(asked->call);
    if (!is_inference && size > QUESTION_BYTE_LIMIT)
        exchange_refuse(asked, ANSWER_TOO_LARGE, "this call takes a body of at most %d bytes",
                        QUESTION_BYTE_LIMIT);
    else if (size > self->limits.body_bytes)
        exchange_refuse(
            asked, ANSWER_TOO_LARGE,
            "the body is larger than the limit of %zu bytes. Send the rows in several requests.",
            self->limits.body_bytes);
    else if (is_inference && self->metrics.held_bytes > self->limits.held_bytes)
        exchange_refuse(asked, ANSWER_UNAVAILABLE,
                        "the server holds %s of requests already. Try again soon.",
                        memory_text((double)self->limits.held_bytes).text);
}

/* A caller without the token learns nothing else, not even which calls there are. */
void service_admit(service *self, exchange *asked, bool is_surplus)
{
    buffer_put(&asked->path, "", 1, 1);
    if (asked->header_bytes > HEADER_BYTE_LIMIT || asked->path.failed) {
        exchange_refuse(asked, ANSWER_LONG_HEADERS,
                        "the headers are longer than the limit of %d bytes", HEADER_BYTE_LIMIT);
        return;
    }
    call_find(asked);
    if (is_surplus)
        exchange_refuse(asked, ANSWER_UNAVAILABLE,
                        "the server has its limit of %zu connections. Try again soon.",
                        self->limits.connections);
    else if (asked->names_other_host)
        exchange_refuse(asked, ANSWER_FORBIDDEN,
                        "a server without a token answers only as localhost or by its address. "
                        "Start it with --token-file or --no-token.");
    else if (self->token && !asked->has_token && !(asked->call && call_is_public(asked->call)))
        exchange_refuse(asked, ANSWER_NO_TOKEN,
                        "this call needs the server's token, in the header \"Authorization: " BEARER
                        "TOKEN\"");
    else if (asked->is_answered)
        return;
    else if (asked->is_compressed)
        exchange_refuse(asked, ANSWER_COMPRESSED, "the server takes no compressed bodies");
    else if (asked->has_bad_length)
        exchange_refuse(asked, ANSWER_INVALID, "a length in the headers is not a whole number");
    else
        check_size(self, asked, asked->declared_length);
}

void service_take_body(service *self, exchange *asked, const void *bytes, size_t size)
{
    if (!asked->is_answered)
        check_size(self, asked, asked->body.size + size);
    if (asked->is_answered)
        return;
    buffer_put(&asked->body, bytes, size, 1);
    charge(self, asked);
    if (asked->body.failed)
        exchange_refuse(asked, ANSWER_FAILED, "out of memory");
}

void service_submit(service *self, exchange *asked)
{
    if (asked->is_answered)
        return;
    asked->received = clock_now();
    if (call_is_inference(asked->call)) {
        asked->is_working = true;
        STAILQ_INSERT_TAIL(&self->arrived, asked, in_queue);
    } else {
        call_answer(&(server_facts){self->models, &self->metrics, !self->is_draining}, asked);
    }
}

void service_account(service *self, exchange *answered)
{
    if (answered->code != ANSWER_OK || call_is_inference(answered->call))
        metrics_count_answer(&self->metrics, self->models, answered);
    buffer_release(&answered->body);
    charge(self, answered);
}

void service_end(service *self, exchange *ended)
{
    if (!ended)
        return;
    ended->connection = NULL;
    ended->is_abandoned = true;
    if (ended->is_working)
        return;
    self->metrics.held_bytes -= ended->charged;
    buffer_release(&ended->path);
    buffer_release(&ended->body);
    buffer_release(&ended->reply);
    free(ended);
}

void service_list_headers(const exchange *answered, header_list *listed)
{
    snprintf(listed->length, sizeof listed->length, "%zu", answered->reply.size);
    snprintf(listed->json_length, sizeof listed->json_length, "%zu", answered->reply_json_length);
    header *next = listed->items;
    *next++ = (header){"content-type", answered->content_type};
    *next++ = (header){"content-length", listed->length};
    *next++ = (header){"x-content-type-options", "nosniff"};
    if (answered->reply_json_length > 0)
        *next++ = (header){JSON_LENGTH_HEADER, listed->json_length};
    else if (answered->code == ANSWER_NO_TOKEN)
        *next++ = (header){"www-authenticate", "Bearer"};
    else if (answered->code == ANSWER_WRONG_METHOD)
        *next++ = (header){"allow", call_is_inference(answered->call) ? "POST" : "GET"};
    listed->count = (size_t)(next - listed->items);
}
