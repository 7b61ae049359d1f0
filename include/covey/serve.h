/* Answering requests for predictions over HTTP and gRPC. Needs no MPI. */
#ifndef COVEY_SERVE_H
#define COVEY_SERVE_H

#include <covey/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Serves the model files under their stems, with the options of the job "serve". The listener hears
 * of the address, of reloaded models and of drift.
 *
 * After covey_options_stop() it answers the requests that have begun, and returns COVEY_OK. Unless
 * `summary` is NULL it then gets a JSON object, which the caller frees with covey_free(). */
COVEY_API covey_status covey_serve(const char *const *model_paths, size_t model_count,
                                   const covey_options *options, char **summary,
                                   covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
