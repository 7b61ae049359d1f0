/* Calling `covey serve` over either protocol, through libcurl, without ever blocking. */
#ifndef COVEY_PREDICT_OFFLOAD_CLIENT_H
#define COVEY_PREDICT_OFFLOAD_CLIENT_H

#include "src/protocol/message.h"

#include <curl/curl.h>

/* Set the first three fields, and zero the rest. */
typedef struct {
    const char *token, *trusted; /* a file of certificates; both may be NULL */
    const char *version;         /* of the model */
    CURLM *transfers;
} client;

typedef struct {
    const char *url;   /* as it was given */
    const char *model; /* its name there */
    const char *target;
    bool is_grpc, is_plain;
} remote_server;

/* A zeroed one is idle. */
typedef struct {
    const remote_server *server;
    CURL *transfer;
    struct curl_slist *headers;
    buffer request, response;
    size_t response_limit, json_length;
    long grpc_status;
    char grpc_message[512], fault[CURL_ERROR_SIZE];
    bool had_connection; /* in an earlier use */
    bool has_own_connection, has_ended;
    unsigned resets;
    CURLcode result;
} remote_call;

covey_status client_start(client *self, covey_error *error);

/* `model` is the name to use unless the URL has one. The server's texts live in `memory`. */
covey_status client_locate(const client *self, const char *url, const char *model, arena *memory,
                           remote_server *server, covey_error *error);

/* Sends the tensors, which must be raw. A longer response than `response_limit` is a failure. */
covey_status client_call(client *self, const remote_server *server, infer_message *request,
                         size_t response_limit, remote_call *call, covey_error *error);

/* Moves the calls along, and marks those that have ended. If none has, it first waits for up to so
 * many seconds, or for client_wake(), which is safe from any thread. */
void client_advance(client *self, double seconds);
void client_wake(client *self);

/* Of a call that has ended. COVEY_BAD_INPUT means that the server refuses this client or has
 * another model, and COVEY_FAILED that it is out of order. The response borrows from the call. */
covey_status client_outcome(const client *self, const remote_call *call, arena *memory,
                            infer_message *response, covey_error *error);

/* Its seconds, once it was connected. */
double client_seconds(const remote_call *call);

/* Makes a call idle, whether or not it has ended. */
void client_end_call(client *self, remote_call *call);

/* After all calls. */
void client_stop(client *self);

#endif
