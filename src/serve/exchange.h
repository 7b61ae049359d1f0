/* One request and its answer, whichever version of HTTP carries them. */
#ifndef COVEY_SERVE_EXCHANGE_H
#define COVEY_SERVE_EXCHANGE_H

#include "src/serve/repository.h"

#include <sys/queue.h>

typedef enum {
    ANSWER_OK,
    ANSWER_INVALID,
    ANSWER_NO_TOKEN,
    ANSWER_FORBIDDEN,
    ANSWER_NOT_FOUND,
    ANSWER_NO_SUCH_CALL,
    ANSWER_WRONG_METHOD,
    ANSWER_TIMED_OUT,
    ANSWER_TOO_LARGE,
    ANSWER_COMPRESSED,
    ANSWER_LONG_HEADERS,
    ANSWER_FAILED,
    ANSWER_UNAVAILABLE,
    ANSWER_COUNT
} answer_code;

typedef struct {
    int http, grpc;
} answer_status;

answer_status status_of_answer(answer_code code);

typedef struct exchange {
    /* The request. */
    char method[8];
    buffer path; /* ends in a zero, once the headers are complete */
    uint64_t header_bytes, declared_length, json_length;
    bool is_grpc, is_compressed, has_token, names_other_host, has_bad_length, expects_continue;
    const struct call *call;
    const char *model_name, *model_version; /* from the path, into which they point */
    buffer body;
    double received;

    /* The answer. */
    bool is_answered;
    answer_code code;
    const char *content_type;
    buffer reply; /* of a failed gRPC call, the message as its trailer has it, with a zero */
    size_t reply_json_length;
    model_slot *slot; /* or NULL */
    size_t rows;

    /* Its way through the server. While `is_working`, the main thread uses only these. */
    struct connection *connection; /* NULL once nobody waits for it */
    atomic_bool is_abandoned;
    bool is_working;
    size_t charged; /* of the server's memory */
    int32_t stream;
    size_t sent;
    LIST_ENTRY(exchange) among_streams;
    STAILQ_ENTRY(exchange) in_queue;
} exchange;

typedef STAILQ_HEAD(exchange_queue, exchange) exchange_queue;

/* Replaces any reply with the protocol's error. */
void exchange_refuse(exchange *self, answer_code code, const char *format, ...) PRINTF_LIKE(3);

/* Marks `reply` as the answer, unless there was no memory for it. */
void exchange_succeed(exchange *self, const char *content_type);

#endif
