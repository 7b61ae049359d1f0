#include "src/serve/calls.h"

#include "src/base/json.h"
#include "src/protocol/grpc.h"
#include "src/protocol/rest.h"
#include "src/serve/batch.h"
#include "src/table/parse/reading.h"

#include <event2/http.h>
#include <stdlib.h>

#define VERSIONS_PATH "/versions/"

typedef struct {
    const server_facts *facts;
    const char *name; /* these two if the call is about a model */
    const served_model *served;
} question;

struct call {
    const char *path; /* after the model's, if it is about one */
    const char *grpc_method;
    bool is_about_model, is_public;
    json_t *(*answer)(const question *asked);
    void (*encode)(const json_t *answer, buffer *body);
};

static json_t *answer_live(const question *asked)
{
    (void)asked;
    return json_pack("{sb}", "live", true);
}

static json_t *answer_ready(const question *asked)
{
    return json_pack("{ss* sb}", "name", asked->name, "ready", asked->facts->is_ready);
}

static json_t *describe_server(const question *asked)
{
    (void)asked;
    return json_pack("{ss ss s[s]}", "name", "covey", "version", covey_version(), "extensions",
                     "binary_tensor_data");
}

/* A property is text, so a list is JSON within it. */
static json_t *as_property(json_t *listed)
{
    char *text = json_array_size(listed) > 0 ? json_dumps(listed, JSON_COMPACT) : NULL;
    json_t *property = json_string(text);
    free(text);
    json_decref(listed);
    return property;
}

static json_t *describe_model(const question *asked)
{
    const covey_model *model = asked->served->model;
    const target_encoding *target = &model->target;
    return json_pack("{ss s[s] ss so so s{ss ss so* so*}}", "name", asked->name, "versions",
                     asked->served->version.text, "platform", "covey_hdf5", "inputs",
                     describe_inputs(model), "outputs", describe_outputs(model), "properties",
                     "task", target_task_name(target), "target", target->name, "classes",
                     as_property(target_list_classes(target)), "quantiles",
                     as_property(json_of_numbers(target->quantiles, target->quantile_count)));
}

enum { INFERENCE, METRICS };

static const struct call calls[] = {
    [INFERENCE] = {"/infer", "ModelInfer", true, false, NULL, NULL},
    [METRICS] = {"/metrics", "", false, false, NULL, NULL},
    {"/v2/health/live", "ServerLive", false, true, answer_live, grpc_encode_truth},
    {"/v2/health/ready", "ServerReady", false, true, answer_ready, grpc_encode_truth},
    {"/v2", "ServerMetadata", false, false, describe_server, grpc_encode_server},
    {"/ready", "ModelReady", true, false, answer_ready, grpc_encode_truth},
    {"", "ModelMetadata", true, false, describe_model, grpc_encode_model},
};

bool call_is_public(const struct call *found)
{
    return found->is_public;
}

bool call_is_inference(const struct call *found)
{
    return found == &calls[INFERENCE];
}

/* NULL unless `text` starts with `prefix`. */
static char *after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Ends a segment of the path, and undoes its escapes in place. A zero byte would cut it short. */
static const char *isolate(char *segment)
{
    segment[strcspn(segment, "/")] = '\0';
    size_t length;
    char *decoded = evhttp_uridecode(segment, false, &length);
    if (decoded && strlen(decoded) == length)
        memcpy(segment, decoded, length + 1);
    free(decoded);
    return segment;
}

static void find_rest_call(exchange *asked, char *path)
{
    size_t length = strcspn(path, "?");
    path[length - (length > 1 && path[length - 1] == '/')] = '\0';
    char *name = after(path, MODELS_PATH), *rest = name ? name + strcspn(name, "/") : path;
    char *version = name ? after(rest, VERSIONS_PATH) : NULL;
    rest = version ? version + strcspn(version, "/") : rest;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].is_about_model == (name != NULL) && strcmp(calls[i].path, rest) == 0)
            asked->call = &calls[i];
    asked->model_name = asked->call && name ? isolate(name) : "";
    asked->model_version = asked->call && version ? isolate(version) : "";
}

void call_find(exchange *asked)
{
    char *path = BUFFER_ITEMS(&asked->path, char), *method = after(path, GRPC_SERVICE_PATH);
    if (!asked->is_grpc)
        find_rest_call(asked, path);
    for (size_t i = 0; asked->is_grpc && method && *method && i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].grpc_method, method) == 0)
            asked->call = &calls[i];
    const char *wanted = asked->is_grpc || call_is_inference(asked->call) ? "POST" : "GET";
    if (!asked->call)
        exchange_refuse(asked, ANSWER_NO_SUCH_CALL, "there is no call %s. %s",
                        excerpt_of(path).text,
                        asked->is_grpc ? "The service is in Covey's inference.proto."
                                       : "Predictions are at " MODELS_PATH "NAME/infer.");
    else if (strcmp(asked->method, wanted) != 0)
        exchange_refuse(asked, ANSWER_WRONG_METHOD, "this call takes the method %s", wanted);
}

static void answer_question(const question *posed, exchange *asked)
{
    json_t *answer = asked->call->answer(posed);
    bool is_unready = json_is_false(json_object_get(answer, "ready"));
    if (asked->is_grpc && answer)
        asked->call->encode(answer, &asked->reply);
    else
        rest_put_json(json_incref(answer), &asked->reply);
    json_decref(answer);
    asked->code = is_unready && !asked->is_grpc ? ANSWER_UNAVAILABLE : ANSWER_OK;
    exchange_succeed(asked, "application/json");
}

static void ask(const server_facts *facts, exchange *asked, const char *name, const char *version)
{
    model_slot *slot = NULL;
    served_model *served = NULL;
    covey_error error;
    if (asked->call->is_about_model &&
        repository_borrow(facts->models, name, version, &slot, &served, &error) != COVEY_OK)
        exchange_refuse(asked, ANSWER_NOT_FOUND, "%s", error.message);
    else
        answer_question(&(question){facts, slot ? slot->name : NULL, served}, asked);
    served_model_return(served);
}

void call_answer(const server_facts *facts, exchange *asked)
{
    if (asked->call == &calls[METRICS]) {
        metrics_write(facts->metrics, facts->models, &asked->reply);
        exchange_succeed(asked, "text/plain; version=0.0.4; charset=utf-8");
        return;
    }
    arena memory = {0};
    infer_message about = {.model = asked->model_name, .version = asked->model_version};
    covey_error error;
    if (asked->is_grpc &&
        grpc_decode_question(cursor_over(&asked->body), &memory, &about, &error) != COVEY_OK)
        exchange_refuse(asked, ANSWER_INVALID, "%s", error.message);
    else
        ask(facts, asked, about.model, about.version);
    arena_release(&memory);
}
