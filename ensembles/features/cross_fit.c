#include "ensembles/features/cross_fit.h"

#include "src/base/random.h"

enum { PART_STREAM = 0x70617274 };

/* In deviations. A few huge targets would otherwise decide the features of their groups. */
static const double FARTHEST_TARGET = 5;

lesson_rows lesson_rows_make(objective goal, size_t capacity, arena *memory)
{
    lesson_rows made = {.capacity = capacity,
                        .rows = ARENA_ARRAY(memory, source_row, capacity),
                        .targets = ARENA_ARRAY(memory, float, capacity),
                        .weights = ARENA_ARRAY(memory, float, capacity),
                        .units = ARENA_ARRAY(memory, uint64_t, capacity)};
    made.lesson = (feature_lesson){goal, 0, made.rows, made.targets};
    return made;
}

void lesson_rows_add(lesson_rows *rows, source_row row, float target, float weight, uint64_t unit)
{
    if (rows->lesson.count == rows->capacity)
        return;
    size_t place = rows->lesson.count++;
    rows->rows[place] = row;
    rows->targets[place] = target;
    rows->weights[place] = weight;
    rows->units[place] = unit;
}

void lesson_rows_finish(lesson_rows *rows)
{
    size_t count = rows->lesson.goal.classes > 0 ? 0 : rows->lesson.count;
    double mean = 0, variance = 0;
    for (size_t row = 0; row < count; row++)
        mean += rows->targets[row] / (double)count;
    for (size_t row = 0; row < count; row++)
        variance += (rows->targets[row] - mean) * (rows->targets[row] - mean) / (double)count;
    for (size_t row = 0; row < count; row++) {
        double scaled = variance > 0 ? (rows->targets[row] - mean) / sqrt(variance) : 0;
        rows->targets[row] = (float)fmin(fmax(scaled, -FARTHEST_TARGET), FARTHEST_TARGET);
    }
}

static size_t part_of(const generator_kind *kind, uint64_t unit)
{
    return kind->parts > 0 ? random_derive(unit, PART_STREAM) % kind->parts : 0;
}

static size_t value_count(const key_table *table)
{
    return ((size_t)table->index.count + 1) * table->width;
}

static key_table empty_table(const feature_study *study, arena *memory)
{
    key_table table = {study->keys, study->width + study->recipe->kind->spare_values, NULL};
    table.values = ARENA_ARRAY(memory, float, value_count(&table));
    return table;
}

covey_status cross_fit_begin(cross_fit *fit, const feature_recipe *recipe, const lesson_rows *rows,
                             arena *memory, covey_error *error)
{
    const generator_kind *kind = recipe->kind;
    size_t count = rows->lesson.count;
    *fit = (cross_fit){.study = {.recipe = recipe,
                                 .lesson = &rows->lesson,
                                 .width = recipe_width(recipe, rows->lesson.goal),
                                 .keys = key_index_make(0, memory)},
                       .rows = rows,
                       .weights = ARENA_ARRAY(memory, float, count),
                       .parts = ARENA_ARRAY(memory, uint8_t, count)};
    if (memory->failed)
        return NO_MEMORY(error);
    if (kind->study)
        TRY(kind->study(&fit->study, memory, error));
    fit->whole = empty_table(&fit->study, memory);
    for (size_t part = 0; part < size_max(kind->parts, kind->learn_without_self != NULL); part++)
        fit->without[part] = empty_table(&fit->study, memory);
    for (size_t row = 0; row < count; row++)
        fit->parts[row] = (uint8_t)part_of(kind, rows->units[row]);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static float *cleared(const key_table *table)
{
    return memset((float *)table->values, 0, value_count(table) * sizeof(float));
}

covey_status cross_fit_learn(cross_fit *fit, const uint16_t *folds, size_t fold, bool only_whole,
                             task_control *control, covey_error *error)
{
    const generator_kind *kind = fit->study.recipe->kind;
    for (size_t part = only_whole ? kind->parts : 0; kind->learn && part <= kind->parts; part++) {
        bool is_whole = part == kind->parts;
        for (size_t row = 0; row < fit->rows->lesson.count; row++) {
            bool is_out = (folds && folds[row] == fold) || (!is_whole && fit->parts[row] == part);
            fit->weights[row] = is_out ? 0 : fit->rows->weights[row];
        }
        kind->learn(&fit->study, fit->weights,
                    cleared(is_whole ? &fit->whole : &fit->without[part]));
        TRY(control_check(control, error));
    }
    if (kind->learn_without_self && !only_whole)
        kind->learn_without_self(&fit->study, fit->weights, cleared(fit->without));
    return COVEY_OK;
}

const key_table *cross_fit_table(const cross_fit *fit, uint64_t unit, bool is_in_lesson)
{
    const generator_kind *kind = fit->study.recipe->kind;
    bool has_own = kind->parts > 0 || (kind->learn_without_self && is_in_lesson);
    return has_own ? &fit->without[part_of(kind, unit)] : &fit->whole;
}
