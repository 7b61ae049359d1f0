#include "src/cli/console.h"

#include <stdio.h>

enum { CLASSES_SHOWN = 12 };

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    covey_model *model = NULL;
    covey_table *table = NULL;
    covey_status status = covey_model_load(call->operands[0], &model, error);
    if (status == COVEY_OK)
        status = covey_table_open(call->operands[1], &table, error);
    if (status == COVEY_OK)
        status = covey_model_write_page(model, table, call->options, call->output, result, error);
    covey_table_free(table);
    covey_model_free(model);
    return status;
}

static void show_quantiles(const json_t *quantiles)
{
    if (quantiles)
        printf("\n%8s  %12s  %s\n", "quantile", "pinball", "share of rows at or below");
    for (size_t i = 0; i < json_array_size(quantiles); i++) {
        const json_t *each = json_array_get(quantiles, i);
        printf("%8g  ", number_at(each, "quantile"));
        print_number(json_object_get(each, "pinball"), 12, 6);
        printf("  %.3f\n", number_at(each, "covered"));
    }
}

/* The columns are numbered, since labels may be long. */
static void show_confusion(const json_t *classes, const json_t *confusion)
{
    size_t count = json_array_size(confusion);
    if (count == 0 || count > CLASSES_SHOWN)
        return;
    printf("\npredicted as");
    for (size_t k = 0; k < count; k++)
        printf(" %8zu", k + 1);
    for (size_t truth = 0; truth < count; truth++) {
        printf("\n%7s %4zu", truth == 0 ? "true" : "", truth + 1);
        for (size_t k = 0; k < count; k++)
            printf(" %8.0f",
                   json_number_value(json_array_get(json_array_get(confusion, truth), k)));
        printf("  ");
        print_text(json_string_value(json_array_get(classes, truth)), 0);
    }
    putchar('\n');
}

static void show(const invocation *call, const json_t *scores)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)scores, name, value) {
        if (json_is_array(value))
            continue;
        printf("%-17s ", name);
        print_number(value, 0, json_is_integer(value) ? 17 : 6);
        putchar('\n');
    }
    show_quantiles(json_object_get(scores, "quantiles"));
    show_confusion(json_object_get(scores, "classes"), json_object_get(scores, "confusion"));
    if (call->output) {
        printf("\nWrote ");
        print_text(call->output, 0);
        puts(".");
    }
}

const command eval_command = {
    .name = "eval",
    .operands = "MODEL.h5 DATA",
    .purpose = "Score a model on a table that has its target",
    .examples = "  covey eval model.h5 test.csv -o model.html\n"
                "  covey eval model.h5 test.csv --json | jq .log_loss\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
    .show = show,
};
