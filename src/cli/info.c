#include "src/cli/console.h"
#include "src/cli/listings.h"

#include <stdio.h>
#include <stdlib.h>

enum { FEATURES_SHOWN = 30 };

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    const char *path = call->operands[0];
    covey_model *model = NULL;
    covey_table *table = NULL;
    covey_status status = covey_is_model_file(path) ? covey_model_load(path, &model, error)
                                                    : covey_table_open(path, &table, error);
    if (status == COVEY_OK)
        status = model ? covey_model_describe(model, result, error)
                       : covey_table_describe(table, call->options, result, error);
    covey_table_free(table);
    covey_model_free(model);
    return status;
}

static size_t most_important(const json_t *features)
{
    size_t best = 0;
    for (size_t i = 1; i < json_array_size(features); i++)
        if (number_at(json_array_get(features, i), "importance") >
            number_at(json_array_get(features, best), "importance"))
            best = i;
    return best;
}

static void show_features(json_t *features)
{
    json_t *left = json_copy(features);
    printf("\n%12s  %-8s  feature\n", "importance", "kind");
    for (size_t shown = 0; shown < FEATURES_SHOWN && json_array_size(left) > 0; shown++) {
        size_t best = most_important(left);
        const json_t *feature = json_array_get(left, best);
        printf("%12.4f  %-8s  ", number_at(feature, "importance"), text_at(feature, "kind"));
        print_text(text_at(feature, "name"), 0);
        putchar('\n');
        json_array_remove(left, best);
    }
    if (json_array_size(left) > 0)
        printf("%12s  and %zu more, which --json lists\n", "", json_array_size(left));
    json_decref(left);
}

static void show_model(const json_t *model)
{
    size_t classes = json_array_size(json_object_get(model, "classes"));
    printf("A %s model of \"", text_at(model, "task"));
    print_text(text_at(model, "target"), 0);
    putchar('"');
    if (classes > 2)
        printf(" (%zu classes)", classes);
    printf(", trained on %.0f rows\n\n", number_at(model, "rows"));
    show_members(model);
    show_features(json_object_get(model, "features"));
}

static void show(const invocation *call, const json_t *described)
{
    if (json_object_get(described, "members"))
        show_model(described);
    else
        show_table(call, described);
}

const command info_command = {
    .name = "info",
    .operands = "FILE",
    .purpose = "Describe a model or a table",
    .examples = "  covey info model.h5\n"
                "  covey info sales.csv --json\n",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
    .show = show,
};
