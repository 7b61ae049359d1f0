#include "src/cli/listings.h"

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    return covey_import(call->context, call->table, call->options, error);
}

const command import_command = {
    .name = "import",
    .operands = "DATA -o DATA.h5",
    .purpose = "Prepare a table once, for several training runs",
    .examples = "  covey import sales.csv.gz -o sales.h5\n"
                "  mpiexec -n 4 covey import clicks.csv -o clicks.h5\n"
                "  covey import umsatz.csv --decimal , --encoding latin1 -o umsatz.h5\n",
    .fewest_operands = 1,
    .most_operands = 1,
    .table_operand = 1,
    .distributed = true,
    .needs_output = true,
    .run = run,
    .show = show_table,
};
