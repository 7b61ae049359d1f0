/* Fuzzes what a server and its client decode. The first byte says what the rest is: all that a
 * client sends on a connection, the body of a gRPC request, or that of a response in either
 * protocol. The model is a sample with every kind of column. */
#include "src/protocol/grpc.h"
#include "src/protocol/rest.h"
#include "src/serve/batch.h"
#include "src/serve/connection.h"
#include "tests/fuzz/harness.h"

#include <event2/event.h>

static repository models = REPOSITORY_EMPTY;
static model_counts counts[2];
static service server = {.limits = {1 << 12, 1 << 20, 1, 60},
                         .own_name = "own",
                         .models = &models,
                         .metrics.models = counts};
static batch_worker worker = {.models = &models, .row_limit = 100};
static struct event_base *loop;
static connection_list connections = {.service = &server};

static void answer_arrivals(evutil_socket_t unused, short what, void *user)
{
    (void)unused, (void)what, (void)user;
    batch_answer(&worker, &server.arrived);
    exchange_queue answered = STAILQ_HEAD_INITIALIZER(answered);
    STAILQ_CONCAT(&answered, &server.arrived);
    for (exchange *each; (each = STAILQ_FIRST(&answered));) {
        REQUIRE(each->is_abandoned || (each->is_answered && each->code != ANSWER_FAILED));
        STAILQ_REMOVE_HEAD(&answered, in_queue);
        connection_deliver(&connections, each);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    REQUIRE(repository_open(&models, (const char *[]){"seeds/served.h5"}, 1, 1, NULL) == COVEY_OK);
    STAILQ_INIT(&server.arrived);
    loop = event_base_new();
    connections.arrival = event_new(loop, -1, 0, answer_arrivals, NULL);
    return 0;
}

/* In two pieces, since a request may be cut anywhere. */
static void converse(cursor sent)
{
    struct bufferevent *ends[2];
    REQUIRE(bufferevent_pair_new(loop, BEV_OPT_CLOSE_ON_FREE, ends) == 0);
    bufferevent_enable(ends[0], EV_READ);
    connection_accept(&connections, ends[1]);
    for (size_t piece = sent.left / 2; sent.left > 0; piece = sent.left) {
        bufferevent_write(ends[0], cursor_take(&sent, piece, 1), piece);
        event_base_loop(loop, EVLOOP_NONBLOCK);
    }
    connections_end(&connections, ENDING_IDLE);
    connections_drop(&connections);
    bufferevent_free(ends[0]);
    event_base_loop(loop, EVLOOP_NONBLOCK);
    REQUIRE(server.metrics.held_bytes == 0 && server.metrics.connections == 0);
}

/* With the prefix that suits it, which mutations would hardly keep right. */
static buffer framed(cursor message)
{
    buffer body = {0};
    buffer_put(&body, "", 1, 1);
    buffer_put_u32(&body, htobe32((uint32_t)message.left));
    buffer_put(&body, message.next, message.left, 1);
    return body;
}

static void ask_over_grpc(cursor message)
{
    exchange *asked = service_begin(&server, NULL);
    asked->is_grpc = true;
    asked->body = framed(message);
    STAILQ_INSERT_TAIL(&server.arrived, asked, in_queue);
    answer_arrivals(0, 0, NULL);
}

static void decode_response(cursor sent, bool is_grpc)
{
    arena memory = {0};
    covey_error error = {0};
    buffer body = framed(sent);
    infer_message response = {.is_response = true};
    const uint8_t *raw = memchr(sent.next, 0, sent.left);
    if (accepted(is_grpc ? grpc_decode(cursor_over(&body), &memory, &response, &error)
                         : rest_decode(sent, raw ? (size_t)(raw - sent.next) : 0, &memory,
                                       &response, &error),
                 &error))
        for (size_t i = 0; i < response.tensor_count; i++) {
            covey_cell *cells =
                ARENA_ARRAY(&memory, covey_cell, tensor_count(&response.tensors[i]));
            accepted(tensor_to_cells(&response.tensors[i], cells, 1, &memory, &error), &error);
        }
    buffer_release(&body);
    arena_release(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    cursor rest = {data + 1, size - 1, false};
    if (*data == 'c')
        converse(rest);
    else if (*data == 'g')
        ask_over_grpc(rest);
    else
        decode_response(rest, *data == 'G');
    return 0;
}
