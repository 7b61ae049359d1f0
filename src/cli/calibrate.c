#include "src/cli/console.h"

#include <stdio.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    return covey_calibrate(call->table, call->options, result, error);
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

const command calibrate_command = {
    .name = "calibrate",
    .operands = "[DATA --target COL]",
    .purpose = "Time some fits here, so that predicted times suit this machine",
    .examples = "  srun -n 1 covey calibrate\n"
                "  covey calibrate sales.csv --target price --time-limit 1m\n",
    .most_operands = 1,
    .table_operand = 1,
    .run = run,
    .show = show,
};
