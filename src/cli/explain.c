#include "src/cli/console.h"
#include "src/cli/listings.h"
#include "src/cli/session.h"

#include <stdio.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    return covey_explain(call->context, call->operands[0], call->table, call->options, error);
}

static void show(const invocation *call, const json_t *summary)
{
    if (session_streams_output(&explain_command, call))
        return;
    printf("In each row, the base and the features add up to ");
    print_text(text_at(summary, "explained"), 0);
    puts(".");
    show_job_ending(call, summary);
}

const command explain_command = {
    .name = "explain",
    .operands = "MODEL.h5 DATA -o OUT.csv",
    .purpose = "Say what each column adds to each row's prediction",
    .examples = "  covey explain model.h5 new.csv -o reasons.csv --keep id\n"
                "  mpiexec -n 4 covey explain model.h5 test.csv -o reasons.h5 --samples 10000\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .table_operand = 2,
    .distributed = true,
    .needs_output = true,
    .can_stream = true,
    .run = run,
    .show = show,
};
