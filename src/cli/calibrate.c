#include "src/cli/console.h"

#include <stdio.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    covey_table *table = NULL;
    covey_status status =
        call->operand_count > 0 ? covey_table_open(call->operands[0], &table, error) : COVEY_OK;
    if (status == COVEY_OK)
        status = covey_calibrate(table, call->options, result, error);
    covey_table_free(table);
    return status;
}

static void show(const invocation *call, const json_t *result)
{
    (void)call;
    printf("Timed %.0f fits in %.0f s, and added them to ", number_at(result, "fits"),
           number_at(result, "seconds"));
    print_text(text_at(result, "history"), 0);
    const json_t *speeds = json_object_get(result, "speeds");
    printf("\nAgainst the machine of the shipped records, this core has speed %.2f for trees and "
           "%.2f for networks.\n",
           number_at(speeds, "gbt"), number_at(speeds, "mlp"));
}

static const flag_group own_flags = {
    "Calibrating:",
    (const flag[]){
        {"time-limit", 0, "TIME", "how long to go on (3m)"},
        {"history", 0, "DIR", "where task times are kept; under XDG_STATE_HOME by default"},
        {"target", 0, "COL", "the column of DATA to predict"},
        {"task", 0, "classify|regress", "inferred from the target by default"},
        {"preset", 0, "fast|default|best", "the members to time first on DATA"},
        {"scratch", 0, "DIR", "a folder for scratch files; the current one by default"},
        {"seed", 0, "N", "of the tables and members; another seed adds other fits (0)"},
        {0},
    },
};

const command calibrate_command = {
    .name = "calibrate",
    .operands = "[DATA --target COL]",
    .purpose = "Time some fits here, so that predicted times suit this machine",
    .examples = "  srun -n 1 covey calibrate\n"
                "  covey calibrate sales.csv --target price --time-limit 1m\n",
    .most_operands = 1,
    .groups = {&own_flags, &reading_flags, &reporting_flags},
    .run = run,
    .show = show,
};
