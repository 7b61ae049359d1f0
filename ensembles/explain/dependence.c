#include "ensembles/explain/dependence.h"

#include "src/base/order.h"

#include <stdlib.h>

static void choose_cells(const column *described, const chunk *rows, size_t feature, double *room,
                         dependence *found)
{
    size_t count = found->count = 0;
    for (; found->count < size_min(described->level_count, DEPENDENCE_LEVELS); found->count++)
        found->cells[found->count] = (double)found->count;
    for (size_t row = 0; described->kind != COLUMN_CATEGORY && row < rows->rows; row++)
        if (isfinite(rows->cells[row * rows->width + feature]))
            room[count++] = rows->cells[row * rows->width + feature];
    qsort(room, count, sizeof *room, doubles_ascending);
    size_t distinct = 0; /* or a column that is mostly zeros would get hardly any other point */
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || room[i] > room[distinct - 1])
            room[distinct++] = room[i];
    for (size_t points = size_min(distinct, DEPENDENCE_POINTS); found->count < points;
         found->count++)
        found->cells[found->count] = room[(2 * found->count + 1) * distinct / points / 2];
}

/* Rows move along a date in whole weeks or days, so that they keep their weekday and hour. Or the
 * course of each day would make noise of the trend. Gives 0 for no such steps. */
static double step_of(const column *described, const dependence *found)
{
    const double day = 86400, week = 7 * day;
    if (described->kind != COLUMN_DATE || found->count < 2)
        return 0;
    double spacing = (found->cells[found->count - 1] - found->cells[0]) / (double)found->count;
    return spacing >= week ? week : spacing >= day ? day : 0;
}

static bool set_cell(const feature_set *set, size_t feature, double cell, double *row)
{
    row[feature] = cell;
    for (size_t e = 0; e < set->entry_count; e++) {
        const feature_recipe *recipe = &set->entries[e].recipe;
        source_row sources = {0};
        bool depends = false;
        for (size_t s = 0; s < recipe->source_count; s++) {
            sources.cells[s] = row[recipe->sources[s].feature];
            depends |= recipe->sources[s].feature == feature;
        }
        if (depends && !feature_entry_apply(&set->entries[e], &sources, row))
            return false;
    }
    return true;
}

covey_status dependence_measure(const covey_model *model, const chunk *rows, size_t feature,
                                arena *memory, dependence *found, covey_error *error)
{
    size_t width = inference_width(model);
    chunk changed = *rows;
    double *cells = arena_copy(memory, rows->cells, rows->rows * rows->width, sizeof *cells);
    double *predictions = ARENA_ARRAY(memory, double, rows->rows *width);
    double *means = ARENA_ARRAY(memory, double, DEPENDENCE_POINTS *width);
    if (memory->failed)
        return NO_MEMORY(error);
    choose_cells(&model->levels[0].features.columns[feature], rows, feature, predictions, found);
    changed.cells = cells;
    found->means = means;
    double step = step_of(&model->levels[0].features.columns[feature], found);
    for (size_t point = 0; point < found->count; point++) {
        for (size_t row = 0; row < rows->rows; row++) {
            double cell = found->cells[point], own = rows->cells[row * rows->width + feature];
            if (step > 0 && isfinite(own))
                cell = own + step * round((cell - own) / step);
            if (!set_cell(&model->generated, feature, cell, cells + row * rows->width))
                return NO_MEMORY(error);
        }
        TRY(inference_predict(model, &changed, NULL, predictions, error));
        for (size_t i = 0; i < rows->rows * width; i++)
            means[point * width + i % width] += predictions[i] / (double)rows->rows;
    }
    return COVEY_OK;
}
