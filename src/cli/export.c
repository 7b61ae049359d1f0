#include "src/cli/console.h"

#include <stdio.h>
#include <string.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    covey_model *model = NULL;
    covey_status status = covey_model_load(call->operands[0], &model, error);
    if (status == COVEY_OK)
        status = covey_model_export_onnx(model, call->output, result, error);
    covey_model_free(model);
    return status;
}

static void show(const invocation *call, const json_t *exported)
{
    const json_t *inputs = json_object_get(exported, "inputs");
    size_t count = json_array_size(inputs);
    printf("Wrote ");
    print_text(call->output, 0);
    printf(", a %s model with %zu input%s\n", text_at(exported, "task"), count,
           count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++) {
        const char *input = text_at(json_array_get(inputs, i), "input");
        const char *column = text_at(json_array_get(inputs, i), "column");
        if (strcmp(input, column) != 0)
            printf("The column \"%s\" is the input \"%s\", since its own name is taken\n", column,
                   input);
    }
}

const command export_command = {
    .name = "export",
    .operands = "MODEL.h5 -o MODEL.onnx",
    .purpose = "Write a model as ONNX, to run it without Covey",
    .examples = "  covey export model.h5 -o model.onnx\n",
    .fewest_operands = 1,
    .most_operands = 1,
    .needs_output = true,
    .run = run,
    .show = show,
};
