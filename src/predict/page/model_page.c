#include "src/predict/page/model_page.h"

#include "ensembles/explain/dependence.h"
#include "src/base/json.h"
#include "src/base/text.h"
#include "src/telemetry/page/frame.h"

#include <stdlib.h>

enum { SHOWN_CLASSES = 100, SHOWN_EFFECTS = 8, CURVE_STEPS = 100, CALIBRATION_BANDS = 10 };

static int band_of(const ranked_row *row)
{
    return (int)fmin(row->probability * CALIBRATION_BANDS, CALIBRATION_BANDS - 1);
}

/* For falling thresholds: the threshold, and of the rows at or above it those of the class, the
 * others, and the sum of their probabilities. Each band of the calibration chart ends at one. */
static json_t *describe_thresholds(const ranked_row *ranked, size_t count)
{
    double all_hits = 0, point[4] = {0}, last_hits = 0, last_rows = 0;
    for (size_t i = 0; i < count; i++)
        all_hits += ranked[i].is_positive;
    json_t *points = json_array();
    for (size_t i = 0; i < count; i++) {
        const ranked_row *row = &ranked[i];
        point[0] = row->probability;
        point[row->is_positive ? 1 : 2]++;
        point[3] += row->probability;
        bool is_due = (point[1] - last_hits) * CURVE_STEPS > all_hits ||
                      (point[1] + point[2] - last_rows) * CURVE_STEPS >= (double)count;
        if (i + 1 < count && (row[1].probability == row->probability ||
                              (!is_due && band_of(row + 1) == band_of(row))))
            continue;
        json_push(&points, json_of_numbers(point, COUNT_OF(point)));
        last_hits = point[1];
        last_rows = point[1] + point[2];
    }
    return points;
}

static json_t *describe_curves(const metric_tally *tally)
{
    ranked_row *ranked = calloc(tally->class_count > 0 ? tally->rows : 1, sizeof *ranked);
    json_t *curves = ranked ? json_array() : NULL;
    for (size_t k = 0; ranked && k < size_min(tally->class_count, SHOWN_CLASSES); k++) {
        metrics_rank(tally, k, ranked);
        json_push(&curves, describe_thresholds(ranked, tally->rows));
    }
    free(ranked);
    return curves;
}

static json_t *describe_dependence(const covey_model *model, size_t feature,
                                   const dependence *found)
{
    const column *described = &model->levels[0].features.columns[feature];
    size_t width = inference_width(model);
    json_t *cells = json_array(), *means = json_array();
    for (size_t i = 0; i < found->count; i++) {
        json_push(&cells, described->kind == COLUMN_CATEGORY
                              ? json_string(column_level_text(described, found->cells[i]))
                              : json_real(found->cells[i]));
        json_push(&means,
                  json_of_numbers(found->means + i * width, size_min(width, SHOWN_CLASSES)));
    }
    return json_pack("{ss ss so so}", "name", described->name, "kind",
                     column_kind_name(described->kind), "cells", cells, "means", means);
}

/* The most important that is not yet `taken`; the count of features if none is left. */
static size_t next_main_feature(const covey_model *model, const bool *taken)
{
    const schema *features = &model->levels[0].features;
    size_t best = features->count;
    for (size_t f = 0; f < features->count; f++)
        if (!taken[f] && !features->columns[f].is_text &&
            model->importance[f] > (best < features->count ? model->importance[best] : 0))
            best = f;
    return best;
}

static covey_status add_effects(const model_evidence *evidence, json_t *effects, arena *memory,
                                covey_error *error)
{
    const covey_model *model = evidence->model;
    bool *taken = ARENA_ARRAY(memory, bool, inference_feature_count(model));
    if (!taken)
        return NO_MEMORY(error);
    for (size_t f; json_array_size(effects) < SHOWN_EFFECTS &&
                   (f = next_main_feature(model, taken)) < inference_feature_count(model);) {
        dependence found;
        taken[f] = true;
        TRY(dependence_measure(model, &evidence->rows, f, memory, &found, error));
        if (found.count > 0 &&
            json_array_append_new(effects, describe_dependence(model, f, &found)) != 0)
            return NO_MEMORY(error);
    }
    return COVEY_OK;
}

covey_status model_page_write(const model_evidence *evidence, const file *target,
                              covey_error *error)
{
    arena memory = {0};
    buffer page = {0};
    char *source = arena_printf(&memory, "%s", evidence->source);
    if (source)
        text_make_utf8(source);
    json_t *data = json_pack(
        "{ss so sO so so s[]}", "table", source, "model", model_describe(evidence->model), "scores",
        evidence->scores, "curves", describe_curves(evidence->tally), "outcomes",
        json_of_numbers(evidence->outcomes.cells, 2 * evidence->outcomes.rows), "effects");
    covey_status status =
        data ? add_effects(evidence, json_object_get(data, "effects"), &memory, error)
             : NO_MEMORY(error);
    buffer_append(&page, (const char *)model_frame);
    if (status == COVEY_OK)
        status = frame_add_data(&page, "evidence", data, error);
    if (status == COVEY_OK)
        status = file_write(target, 0, page.data, page.size, error);
    json_decref(data);
    buffer_release(&page);
    arena_release(&memory);
    return status;
}
