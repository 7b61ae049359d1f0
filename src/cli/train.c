#include "src/cli/console.h"
#include "src/cli/listings.h"

#include <stdio.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    return covey_train(call->context, call->table, call->options, NULL, error);
}

static void show_update(const json_t *update)
{
    print_number(json_object_get(update, "earlier_score"), 12, 5);
    printf("  %6.3f%10s  the earlier model\n", number_at(update, "earlier_weight"), "");
    printf("The added members share the rest of the weight. Both models are scored on %.0f new "
           "rows that neither learned from.\n",
           number_at(update, "judged_rows"));
}

static void show(const invocation *call, const json_t *summary)
{
    const json_t *update = json_object_get(summary, "update");
    show_members(summary);
    if (number_at(update, "new_rows") > 0)
        show_update(update);
    show_job_ending(call, summary);
}

const command train_command = {
    .name = "train",
    .operands = "DATA --target COL -o MODEL.h5",
    .purpose = "Train an ensemble on a table",
    .examples = "  mpiexec -n 4 covey train adult.csv --target income -o model.h5\n"
                "  covey train data.h5 --target y -o model.h5 --member gbt:leaves=63 --member mlp\n"
                "  covey train new.csv --update model.h5 -o model.h5\n",
    .fewest_operands = 1,
    .most_operands = 1,
    .table_operand = 1,
    .distributed = true,
    .needs_output = true,
    .run = run,
    .show = show,
};
