/* The secret that a client shows a server, as a bearer token. */
#ifndef COVEY_PROTOCOL_TOKEN_H
#define COVEY_PROTOCOL_TOKEN_H

#include "src/base/arena.h"

/* Reads the one word in the file at `path`. It lives in `memory`. */
covey_status token_read(const char *path, arena *memory, const char **token, covey_error *error);

#endif
