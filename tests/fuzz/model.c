/* Fuzzes a model's manifest and fitted bytes. Whatever loads must describe itself, predict and be
 * exported. */
#include "ensembles/inference.h"
#include "ensembles/onnx/export.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

static const double NUMBERS[] = {NAN, 0, 1, -1, 0.4, 2.5, 7, 1e-8, 1.7e9, -3e38, 1e300, INFINITY};

enum { ROWS = COUNT_OF(NUMBERS) + 5 };

static double cell_for(const column *feature, size_t turn)
{
    if (feature->kind != COLUMN_CATEGORY)
        return NUMBERS[turn % COUNT_OF(NUMBERS)];
    size_t level = turn % (feature->level_count + 2);
    return level < feature->level_count    ? (double)level
           : level == feature->level_count ? UNSEEN_LEVEL
                                           : NAN;
}

static void predict(const covey_model *model, arena *memory)
{
    const schema *features = &model->generated.columns;
    size_t own = model->generated.own_count;
    const char **texts = ARENA_ARRAY(memory, const char *, own);
    double *cells = ARENA_ARRAY(memory, double, ROWS * features->count);
    for (size_t r = 0; r < ROWS; r++) {
        double *row = cells + r * features->count;
        for (size_t f = 0; f < own; f++) {
            row[f] = cell_for(&features->columns[f], r + f);
            texts[f] = r % 3 ? "good a b" : "";
        }
        REQUIRE(feature_set_extend(&model->generated, texts, row));
    }
    chunk rows = {.rows = ROWS, .width = features->count, .cells = cells};
    size_t count = ROWS * inference_width(model);
    double *predictions = ARENA_ARRAY(memory, double, count);
    REQUIRE(inference_predict(model, &rows, NULL, predictions, NULL) == COVEY_OK);
    bool classifies = model->target.class_count > 0;
    for (size_t i = 0; i < count; i++)
        REQUIRE(classifies ? predictions[i] >= 0 && predictions[i] <= 1 : !isnan(predictions[i]));
}

static void describe_and_export(const covey_model *model)
{
    json_t *described = model_describe(model);
    REQUIRE(described);
    json_decref(described);
    covey_error error = {0};
    char *metadata = NULL;
    file exported = scratch_file("model.onnx");
    accepted(onnx_export(model, &exported, &metadata, &error), &error);
    file_release(&exported);
    free(metadata);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    covey_error error = {0};
    covey_model *model = NULL;
    file stored = scratch_file("model");
    if (archive_from_parts((cursor){.next = data, .left = size}, "model", &stored) &&
        accepted(model_read(stored.path, &model, &error), &error)) {
        predict(model, &memory);
        describe_and_export(model);
    }
    model_free(model);
    file_release(&stored);
    arena_release(&memory);
    return 0;
}
