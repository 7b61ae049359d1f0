#include "src/cli/listings.h"
#include "src/cli/session.h"

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    return covey_predict(call->context, call->operands[0], call->table, call->options, error);
}

/* A filter that has done its work says nothing. */
static void show(const invocation *call, const json_t *summary)
{
    if (!session_streams_output(&predict_command, call))
        show_job_ending(call, summary);
}

const command predict_command = {
    .name = "predict",
    .operands = "MODEL.h5 DATA -o OUT.csv|OUT.h5",
    .purpose = "Predict every row of a table",
    .examples = "  mpiexec -n 4 covey predict model.h5 new.csv -o predictions.csv --keep id\n"
                "  zcat new.csv.gz | covey predict model.h5 - -o - | head\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .table_operand = 2,
    .distributed = true,
    .needs_output = true,
    .can_stream = true,
    .run = run,
    .show = show,
};
