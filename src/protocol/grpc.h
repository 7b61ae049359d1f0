/* Messages as gRPC has them: protocol buffers, each after a prefix with its length. */
#ifndef COVEY_PROTOCOL_GRPC_H
#define COVEY_PROTOCOL_GRPC_H

#include "src/protocol/message.h"

#include <jansson.h>

#define GRPC_SERVICE_PATH "/inference.GRPCInferenceService/"
#define GRPC_CONTENT_TYPE "application/grpc"

/* Set `decoded->is_response`, and zero the rest. */
covey_status grpc_decode(cursor body, arena *memory, infer_message *decoded, covey_error *error);

/* As rest_encode(). The tensors are all raw, or none is. */
void grpc_encode(const infer_message *message, buffer *body);

/* Takes the model and the version from the request of any call but ModelInfer. */
covey_status grpc_decode_question(cursor body, arena *memory, infer_message *decoded,
                                  covey_error *error);

/* The answers to those calls, from the JSON that REST gives. The first is for "live" and "ready".
 */
void grpc_encode_truth(const json_t *answer, buffer *body);
void grpc_encode_server(const json_t *answer, buffer *body);
void grpc_encode_model(const json_t *answer, buffer *body);

#endif
