#include "src/serve/exchange.h"

#include "src/base/text.h"
#include "src/protocol/grpc.h"
#include "src/protocol/rest.h"

#include <event2/http.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

answer_status status_of_answer(answer_code code)
{
    static const answer_status statuses[ANSWER_COUNT] = {[ANSWER_OK] = {200, 0},
                                                         [ANSWER_INVALID] = {400, 3},
                                                         [ANSWER_NO_TOKEN] = {401, 16},
                                                         [ANSWER_FORBIDDEN] = {403, 7},
                                                         [ANSWER_NOT_FOUND] = {404, 5},
                                                         [ANSWER_NO_SUCH_CALL] = {404, 12},
                                                         [ANSWER_WRONG_METHOD] = {405, 12},
                                                         [ANSWER_TIMED_OUT] = {408, 4},
                                                         [ANSWER_TOO_LARGE] = {413, 8},
                                                         [ANSWER_COMPRESSED] = {415, 12},
                                                         [ANSWER_LONG_HEADERS] = {431, 8},
                                                         [ANSWER_FAILED] = {500, 13},
                                                         [ANSWER_UNAVAILABLE] = {503, 14}};
    return statuses[code];
}

void exchange_refuse(exchange *self, answer_code code, const char *format, ...)
{
    char text[sizeof(covey_error)];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    text_make_utf8(text);
    buffer_release(&self->reply);
    if (self->is_grpc) {
        char *encoded = evhttp_encode_uri(text);
        buffer_put(&self->reply, encoded, encoded ? strlen(encoded) + 1 : 0, 1);
        free(encoded);
    } else {
        rest_put_json(json_pack("{ss}", "error", text), &self->reply);
    }
    self->code = code;
    self->content_type = self->is_grpc ? GRPC_CONTENT_TYPE : "application/json";
    self->reply_json_length = self->rows = 0;
    self->is_answered = true;
}

void exchange_succeed(exchange *self, const char *content_type)
{
    self->content_type = self->is_grpc ? GRPC_CONTENT_TYPE : content_type;
    self->is_answered = true;
    if (self->reply.failed)
        exchange_refuse(self, ANSWER_FAILED, "out of memory");
}
