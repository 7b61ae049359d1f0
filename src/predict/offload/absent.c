/* In place of the client, where configure did not find its libraries. */
#include "src/predict/offload/offload.h"

covey_status offload_predictions(prediction *job, covey_error *error)
{
    (void)job;
    return BAD_INPUT(error, "this Covey was built without --server. Configure it with "
                            "--enable-serving, which names the libraries that it lacks.");
}
