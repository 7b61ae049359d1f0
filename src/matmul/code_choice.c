#include "src/matmul/code_choice.h"

covey_status code_choose(plan_request *request, const covey_options *options,
                         const destination *files, bool thorough, buffer *candidates,
                         plan_candidate *chosen, covey_error *error)
{
    request->workers = USUAL_WORKERS;
    if (options->workers)
        TRY(workers_parse(options->workers, &request->workers, error));
    if (request->workers.slow_count > request->ranks)
        return BAD_INPUT(error, "--workers has %zu slow ranks, but there are only %zu",
                         request->workers.slow_count, request->ranks);
    request->memory_limit = options->memory_limit;
    request->machine_time_limit = options->machine_time;

    file scratch = {0};
    covey_status status = destination_scratch(files, ".probe.scratch", &scratch, error);
    if (status == COVEY_OK)
        status = rates_measure(request->type, &scratch, thorough, &request->rates, error);
    file_release(&scratch);
    TRY(status);
    if (options->transfer_rate > 0)
        request->rates.transferred_bytes = options->transfer_rate;
    TRY(plan_compare(request, candidates, error));
    return plan_choose(candidates, chosen, error);
}
