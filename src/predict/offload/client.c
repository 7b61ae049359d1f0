#include "src/predict/offload/client.h"

#include "src/protocol/grpc.h"
#include "src/protocol/rest.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Backups make up for a slow server, so these matter only when it is the last one. */
enum { CONNECT_SECONDS = 10, SILENT_SECONDS = 60 };

enum { KEPT_CONNECTIONS = 256 };

enum { GRPC_NOT_FOUND = 5, GRPC_DENIED = 7, GRPC_UNIMPLEMENTED = 12, GRPC_NO_TOKEN = 16 };

covey_status client_start(client *self, covey_error *error)
{
    self->transfers = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
    if (!self->transfers)
        return FAIL(error, COVEY_FAILED, "cannot start libcurl");
    /* Each call has a connection to itself, since libcurl 7.88 mixes up streams that share one. */
    curl_multi_setopt(self->transfers, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(self->transfers, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS);
    return COVEY_OK;
}

/* NULL without memory. */
static const char *take_text(char *text, arena *memory)
{
    const char *copy = text ? arena_printf(memory, "%s", text) : NULL;
    memory->failed |= !text;
    curl_free(text);
    return copy;
}

covey_status client_locate(const client *self, const char *url, const char *model, arena *memory,
                           remote_server *server, covey_error *error)
{
    static const char *const schemes[] = {"http://", "https://", "grpc://", "grpcs://"};
    size_t kind = 0;
    while (kind < COUNT_OF(schemes) && strncasecmp(url, schemes[kind], strlen(schemes[kind])) != 0)
        kind++;
    const char *host = kind < COUNT_OF(schemes) ? url + strlen(schemes[kind]) : "";
    if (strchr(url, '@'))
        return BAD_INPUT(error,
                         "--server takes no user or password. Pass the token with --token-file.");
    if (!*host || *host == '/' || strpbrk(url, "?# "))
        return BAD_INPUT(error,
                         "--server takes a URL such as grpc://HOST:8000, with grpcs, http or https "
                         "in place of grpc if need be, not \"%s\"",
                         url);
    const char *named = strstr(host, MODELS_PATH),
               *name = named ? named + strlen(MODELS_PATH) : NULL;
    int length =
        (int)(named ? (size_t)(named - host) : strlen(host) - (host[strlen(host) - 1] == '/'));
    *server = (remote_server){
        .url = url, .model = model, .is_grpc = kind >= 2, .is_plain = kind % 2 == 0};
    if (name && *name)
        server->model =
            take_text(curl_easy_unescape(NULL, name, (int)strcspn(name, "/"), NULL), memory);
    const char *escaped =
        server->model ? take_text(curl_easy_escape(NULL, server->model, 0), memory) : NULL;
    if (escaped)
        server->target =
            server->is_grpc ? arena_printf(memory, "%s%.*s" GRPC_SERVICE_PATH "ModelInfer",
                                           schemes[kind % 2], length, host)
                            : arena_printf(memory, "%s%.*s" MODELS_PATH "%s/versions/%s/infer",
                                           schemes[kind % 2], length, host, escaped, self->version);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *user)
{
    remote_call *call = user;
    buffer_put(&call->response, bytes, count, size);
    return call->response.failed || call->response.size > call->response_limit ? 0 : size * count;
}

/* Trailers come here too. A gRPC call ends with the headers that say it failed. */
static size_t take_header(char *line, size_t size, size_t count, void *user)
{
    remote_call *call = user;
    char name[40], value[sizeof call->grpc_message], whole[sizeof name + sizeof value];
    snprintf(whole, sizeof whole, "%.*s", (int)(size * count), line);
    if (sscanf(whole, "%39[^:]: %511[^\r\n]", name, value) != 2)
        return call->grpc_status != 0 ? 0 : size * count;
    if (strcasecmp(name, JSON_LENGTH_HEADER) == 0)
        call->json_length = strtoull(value, NULL, 10);
    else if (strcasecmp(name, "grpc-status") == 0)
        call->grpc_status = strtol(value, NULL, 10);
    else if (strcasecmp(name, "grpc-message") == 0)
        snprintf(call->grpc_message, sizeof call->grpc_message, "%s", value);
    return size * count;
}

static bool add_header(remote_call *call, const char *line)
{
    struct curl_slist *longer = curl_slist_append(call->headers, line);
    call->headers = longer ? longer : call->headers;
    return longer != NULL;
}

static bool encode_request(infer_message *request, remote_call *call)
{
    if (call->server->is_grpc) {
        grpc_encode(request, &call->request);
        return add_header(call, "content-type: " GRPC_CONTENT_TYPE) &&
               add_header(call, "te: trailers") && add_header(call, "expect:");
    }
    char length[64];
    snprintf(length, sizeof length, JSON_LENGTH_HEADER ": %zu",
             rest_encode(request, &call->request));
    return add_header(call, "content-type: application/octet-stream") && add_header(call, length) &&
           add_header(call, "expect:");
}

enum { RESET_LIMIT = 3 };

/* libcurl 7.88 fails on a connection that it reuses with prior knowledge of HTTP/2. So only a call
 * that makes its own says so, and the others just prefer HTTP/2, which finds that connection. */
static void connect_for_grpc(remote_call *call)
{
    curl_easy_setopt(call->transfer, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    curl_easy_setopt(call->transfer, CURLOPT_FRESH_CONNECT, 1L);
    call->has_own_connection = true;
}

/* True if the call goes out again: that connection had closed and it went as HTTP/1.1, or its
 * stream was reset, which now and then befalls the first large upload of a connection. That was
 * seen with libcurl 7.88; its cause is not known. */
static bool reconnect_for_grpc(client *self, remote_call *call)
{
    long version = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_HTTP_VERSION, &version);
    bool is_misdirected = !call->has_own_connection && version == CURL_HTTP_VERSION_1_1;
    bool is_reset = call->result == CURLE_HTTP2_STREAM && call->resets++ < RESET_LIMIT;
    if (!call->server->is_grpc || !(is_misdirected || is_reset))
        return false;
    curl_multi_remove_handle(self->transfers, call->transfer);
    connect_for_grpc(call);
    call->response.size = 0;
    return curl_multi_add_handle(self->transfers, call->transfer) == CURLM_OK;
}

static void configure(const client *self, remote_call *call)
{
    CURL *transfer = call->transfer;
    const remote_server *server = call->server;
    curl_easy_setopt(transfer, CURLOPT_URL, server->target);
    curl_easy_setopt(transfer, CURLOPT_HTTP_VERSION,
                     server->is_grpc ? CURL_HTTP_VERSION_2_0 : CURL_HTTP_VERSION_1_1);
    if (server->is_grpc && server->is_plain && !call->had_connection)
        connect_for_grpc(call);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, call->request.data);
    curl_easy_setopt(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->request.size);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(transfer, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(transfer, CURLOPT_PRIVATE, call);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, call->fault);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_PROXY, ""); /* rows go only where the user said */
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
    if (self->token) {
        curl_easy_setopt(transfer, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(transfer, CURLOPT_XOAUTH2_BEARER, self->token);
    }
    if (self->trusted) {
        curl_easy_setopt(transfer, CURLOPT_CAINFO, self->trusted);
        curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
    }
}

covey_status client_call(client *self, const remote_server *server, infer_message *request,
                         size_t response_limit, remote_call *call, covey_error *error)
{
    *call = (remote_call){.server = server,
                          .transfer = curl_easy_init(),
                          .response_limit = response_limit,
                          .had_connection = call->had_connection};
    request->model = server->model;
    request->version = self->version;
    request->id = "";
    request->wants_raw = true;
    request->is_unbatched = true;
    if (!call->transfer || !encode_request(request, call) || call->request.failed)
        return NO_MEMORY(error);
    configure(self, call);
    return curl_multi_add_handle(self->transfers, call->transfer) == CURLM_OK ? COVEY_OK
                                                                              : NO_MEMORY(error);
}

static bool move_calls(client *self)
{
    int count;
    bool has_ended = false;
    curl_multi_perform(self->transfers, &count);
    for (const CURLMsg *news; (news = curl_multi_info_read(self->transfers, &count));) {
        remote_call *call = NULL;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, (char **)&call);
        call->result = news->data.result;
        has_ended |= call->has_ended = !reconnect_for_grpc(self, call);
    }
    return has_ended;
}

void client_advance(client *self, double seconds)
{
    if (move_calls(self) || seconds <= 0)
        return;
    curl_multi_poll(self->transfers, NULL, 0, (int)(1000 * seconds), NULL);
    move_calls(self);
}

void client_wake(client *self)
{
    curl_multi_wakeup(self->transfers);
}

static covey_status grpc_failure(const remote_call *call, covey_error *error)
{
    long code = call->grpc_status;
    bool is_lasting = code == GRPC_NOT_FOUND || code == GRPC_DENIED || code == GRPC_UNIMPLEMENTED ||
                      code == GRPC_NO_TOKEN;
    char *text = curl_easy_unescape(NULL, call->grpc_message, 0, NULL);
    covey_status status = FAIL(error, is_lasting ? COVEY_BAD_INPUT : COVEY_FAILED, "%s",
                               text && *text ? text : "the call failed");
    curl_free(text);
    return status;
}

static covey_status http_failure(const remote_call *call, long code, covey_error *error)
{
    json_t *body = json_loadb((const char *)call->response.data, call->response.size, 0, NULL);
    const char *text = json_string_value(json_object_get(body, "error"));
    covey_status status =
        code == 401 || code == 403 || code == 404 ? COVEY_BAD_INPUT : COVEY_FAILED;
    if (text)
        error_format(error, status, "%s", text);
    else
        error_format(error, status, "it answered with HTTP's status %ld", code);
    json_decref(body);
    return status;
}

covey_status client_outcome(const client *self, const remote_call *call, arena *memory,
                            infer_message *response, covey_error *error)
{
    long code = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &code);
    bool is_distrusted =
        call->result == CURLE_PEER_FAILED_VERIFICATION || call->result == CURLE_SSL_CACERT_BADFILE;
    if (call->grpc_status > 0)
        return grpc_failure(call, error);
    if (code >= 300)
        return http_failure(call, code, error);
    if (call->result != CURLE_OK)
        return FAIL(error, is_distrusted ? COVEY_BAD_INPUT : COVEY_FAILED, "%s%s",
                    *call->fault ? call->fault : curl_easy_strerror(call->result),
                    is_distrusted ? ". --tls-ca names the certificates to trust." : "");
    *response = (infer_message){.is_response = true};
    cursor body = cursor_over(&call->response);
    TRY(call->server->is_grpc ? grpc_decode(body, memory, response, error)
                              : rest_decode(body, call->json_length, memory, response, error));
    return strcmp(response->version, self->version) == 0
               ? COVEY_OK
               : BAD_INPUT(error, "it has version \"%.40s\" of the model, not %s",
                           response->version, self->version);
}

double client_seconds(const remote_call *call)
{
    double total = 0, connecting = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_TOTAL_TIME, &total);
    curl_easy_getinfo(call->transfer, CURLINFO_PRETRANSFER_TIME, &connecting);
    return total - connecting;
}

void client_end_call(client *self, remote_call *call)
{
    if (call->transfer) {
        curl_multi_remove_handle(self->transfers, call->transfer);
        curl_easy_cleanup(call->transfer);
    }
    curl_slist_free_all(call->headers);
    buffer_release(&call->request);
    buffer_release(&call->response);
    *call = (remote_call){.had_connection = call->had_connection || call->has_own_connection};
}

void client_stop(client *self)
{
    if (self->transfers) {
        curl_multi_cleanup(self->transfers);
        curl_global_cleanup();
    }
    self->transfers = NULL;
}
