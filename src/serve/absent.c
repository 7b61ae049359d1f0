/* In place of the server, where configure did not find its libraries. */
#include "src/base/error.h"

#include <covey/serve.h>

covey_status covey_serve(const char *const *model_paths, size_t model_count,
                         const covey_options *options, char **summary, covey_error *error)
{
    (void)model_paths, (void)model_count, (void)options, (void)summary;
    return BAD_INPUT(error, "this Covey was built without its server. Configure it with "
                            "--enable-serving, which names the libraries that it lacks.");
}
