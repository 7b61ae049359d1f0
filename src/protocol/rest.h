/* Messages as REST has them: a JSON object, and after it the data of any raw tensors. */
#ifndef COVEY_PROTOCOL_REST_H
#define COVEY_PROTOCOL_REST_H

#include "src/protocol/message.h"

#include <jansson.h>

/* The header that says where the JSON ends, if raw tensors follow it. */
#define JSON_LENGTH_HEADER "inference-header-content-length"

/* Set `decoded->is_response`, and zero the rest. `json_length` is 0 if the body is all JSON. */
covey_status rest_decode(cursor body, size_t json_length, arena *memory, infer_message *decoded,
                         covey_error *error);

/* Fills the empty `body`, and returns the `json_length`. Tensors that are not raw must be FP64 or
 * BYTES in UTF-8. Check `body` afterwards. */
size_t rest_encode(const infer_message *message, buffer *body);

/* Appends `value`, which it takes and which may be NULL. */
void rest_put_json(json_t *value, buffer *body);

#endif
