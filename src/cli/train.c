#include "src/cli/listings.h"

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    return covey_train(call->context, call->table, call->options, NULL, error);
}

static void show(const invocation *call, const json_t *summary)
{
    show_members(summary);
    show_job_ending(call, summary);
}

const command train_command = {
    .name = "train",
    .operands = "DATA --target COL -o MODEL.h5",
    .purpose = "Train an ensemble on a table",
    .examples =
        "  mpiexec -n 4 covey train adult.csv --target income -o model.h5\n"
        "  covey train data.h5 --target y -o model.h5 --member gbt:leaves=63 --member mlp\n",
    .fewest_operands = 1,
    .most_operands = 1,
    .table_operand = 1,
    .distributed = true,
    .needs_output = true,
    .run = run,
    .show = show,
};
