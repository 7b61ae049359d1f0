#include "src/cli/console.h"
#include "src/cli/session.h"

static covey_status import(const invocation *call, const covey_table *table, covey_error *error)
{
    return covey_import(call->context, table, call->options, error);
}

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    return session_run_on_table(call, call->operands[0], import, error);
}

static const flag_group own_flags = {
    "Output:",
    (const flag[]){
        {"output", 'o', "DATA.h5", "where the prepared table goes"},
        {"shard-rows", 0, "N", "deal larger tables into shards (1048576)"},
        {0},
    },
};

static const flag_group running_flags = {
    "Running:",
    (const flag[]){
        {"threads", 0, "N", "threads that parse on each rank; its share of the cores by default"},
        {"memory", 0, "SIZE", "the most that a rank may hold, such as 512M"},
        {"scratch", 0, "DIR", "where rows wait between the passes; the output's folder by default"},
        {"status-file", 0, "FILE", "write the exit status there too, for job scripts"},
        {0},
    },
};

const command import_command = {
    .name = "import",
    .operands = "DATA -o DATA.h5",
    .purpose = "Prepare a table once, for several training runs",
    .examples = "  covey import sales.csv.gz -o sales.h5\n"
                "  mpiexec -n 4 covey import clicks.csv -o clicks.h5\n"
                "  covey import umsatz.csv --decimal , --encoding latin1 -o umsatz.h5\n",
    .fewest_operands = 1,
    .most_operands = 1,
    .groups = {&own_flags, &reading_flags, &running_flags, &reporting_flags},
    .distributed = true,
    .needs_output = true,
    .run = run,
    .show = show_table,
};
