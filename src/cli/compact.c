#include "src/cli/console.h"

#include <stdio.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    return covey_compact(call->operands[0], call->table, call->options, result, error);
}

static void show_model(const json_t *summary, const char *name)
{
    const json_t *model = json_object_get(summary, name);
    printf("%-8s  %10.0f  %12.1f  ", name, number_at(model, "bytes") / 1000,
           1e6 * number_at(model, "row_seconds"));
    print_number(json_object_get(model, "score"), 12, 5);
    putchar('\n');
}

static void show(const invocation *call, const json_t *summary)
{
    printf("%-8s  %10s  %12s  %12s\n", "", "size, kB", "one row, us", text_at(summary, "metric"));
    show_model(summary, "ensemble");
    show_model(summary, "compact");
    const json_t *after = json_object_get(json_object_get(summary, "compact"), "score");
    double before = number_at(json_object_get(summary, "ensemble"), "score");
    if (json_is_number(after) && before != 0)
        printf("The held-out %s changes by %+.1f%%. ", text_at(summary, "metric"),
               100 * (json_number_value(after) / before - 1));
    if (!json_is_true(json_object_get(summary, "is_estimate")))
        puts("Both were scored on the table of --valid.");
    else
        printf("%s--valid measures the cost on rows that the ensemble has not seen.\n",
               json_is_number(after) ? "That is an estimate, from how the two differ.\n" : "");
    printf("Wrote ");
    print_text(call->output, 0);
    puts(".");
}

const command compact_command = {
    .name = "compact",
    .operands = "MODEL.h5 DATA -o SMALL.h5",
    .purpose = "Distil an ensemble into a small, fast model",
    .examples = "  covey compact model.h5 train.csv -o small.h5\n"
                "  covey compact model.h5 train.csv -o small.h5 --size 200K --valid test.csv\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .table_operand = 2,
    .needs_output = true,
    .run = run,
    .show = show,
};
