#include "src/cli/console.h"

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    covey_table *table = NULL;
    covey_status status = covey_table_open(call->operands[0], &table, error);
    if (status == COVEY_OK)
        status = covey_table_import(table, call->options, result, error);
    covey_table_free(table);
    return status;
}

static const flag_group own_flags = {
    "Output:",
    (const flag[]){
        {"output", 'o', "DATA.h5", "where the prepared table goes"},
        {"shard-rows", 0, "N", "deal larger tables into shards (1048576)"},
        {0},
    },
};

const command import_command = {
    .name = "import",
    .operands = "DATA -o DATA.h5",
    .purpose = "Prepare a table once, for several training runs",
    .examples = "  covey import sales.csv.gz -o sales.h5\n"
                "  covey import umsatz.csv --decimal , --encoding latin1 -o umsatz.h5\n",
    .fewest_operands = 1,
    .most_operands = 1,
    .groups = {&own_flags, &reading_flags, &reporting_flags},
    .needs_output = true,
    .run = run,
    .show = show_table,
};
