#include "src/cli/console.h"

#include <stdio.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    covey_model *model = NULL;
    covey_table *table = NULL;
    covey_status status = covey_model_load(call->operands[0], &model, error);
    if (status == COVEY_OK)
        status = covey_table_open(call->operands[1], &table, error);
    if (status == COVEY_OK)
        status = covey_model_evaluate(model, table, call->options, result, error);
    covey_table_free(table);
    covey_model_free(model);
    return status;
}

static void show(const invocation *call, const json_t *scores)
{
    (void)call;
    static const char *const metrics[] = {"log_loss", "accuracy", "auc", "rmse", "mae", "r2", NULL};
    printf("%-9s %.0f\n", "rows", number_at(scores, "rows"));
    for (const char *const *metric = metrics; *metric; metric++) {
        if (!json_object_get(scores, *metric))
            continue;
        printf("%-9s ", *metric);
        print_number(json_object_get(scores, *metric), 0, 6);
        putchar('\n');
    }
}

const command eval_command = {
    .name = "eval",
    .operands = "MODEL.h5 DATA",
    .purpose = "Score a model on a table that has its target",
    .examples = "  covey eval model.h5 test.csv\n"
                "  covey eval model.h5 test.csv --json | jq .log_loss\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
    .show = show,
};
