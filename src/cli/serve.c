#include "src/cli/console.h"
#include "src/cli/stopping.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

static covey_options *running;

static void stop(int number)
{
    (void)number;
    covey_options_stop(running);
}

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    running = call->options;
    stopping_set_handler(stop);
    covey_status status =
        covey_serve(call->operands, call->operand_count, call->options, result, error);
    stopping_set_handler(SIG_IGN);
    return status;
}

static void show(const invocation *call, const json_t *summary)
{
    (void)call;
    printf("Predicted %.0f rows for %.0f requests, and refused %.0f.\n", number_at(summary, "rows"),
           number_at(summary, "requests"), number_at(summary, "refused"));
}

const command serve_command = {
    .name = "serve",
    .operands = "MODEL.h5...",
    .purpose = "Answer requests for predictions, over HTTP and gRPC",
    .examples = "  covey serve model.h5 --port 8000\n"
                "  covey serve model.h5 --host 0.0.0.0 --token-file token --tls-cert cert.pem "
                "--tls-key key.pem\n",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
    .show = show,
};
