#include "ensembles/design.h"

#include "ensembles/dense/encoder.h"
#include "src/base/json.h"
#include "src/base/sizes.h"

#include <stdlib.h>

/* Updates may double the levels of a category, or append this many. Later ones stay unseen. */
enum { APPENDED_LEVELS = 1024 };

covey_status design_pose(training_design *design, const schema *columns, size_t count,
                         covey_error *error)
{
    column *features = ARENA_ARRAY(&design->memory, column, count);
    if (design->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        features[i] = columns->columns[design->position[i]];
        int role = design->roles ? design->roles[i] : ROLE_PLAIN;
        features[i].is_text = role == ROLE_TEXT || role == ROLE_TEXT_ALONE;
        features[i].level_count = role == ROLE_TEXT_ALONE ? 0 : features[i].level_count;
        features[i].direction = (role == ROLE_RISING) - (role == ROLE_FALLING);
        size_t first_levels = features[i].first_level_count;
        if (first_levels > 0)
            features[i].level_count = size_min(
                features[i].level_count, first_levels + size_max(first_levels, APPENDED_LEVELS));
        else
            features[i].keeps_blanks_apart =
                features[i].missing_count > 0 && features[i].level_count > OWN_SLOT_LIMIT;
    }
    design->posed = (problem){{features, count}, design->target.goal};
    return COVEY_OK;
}

void design_write(const training_design *design, buffer *out)
{
    buffer_put_u64(out, design->target_column);
    buffer_put_u64(out, design->weight_column);
    buffer_put_u64(out, design->group_column);
    buffer_put_f64(out, design->mean_weight);
    buffer_put_u64(out, design->rows);
    buffer_put_u64(out, design->seed);
    buffer_put_sized(out, design->position, design->posed.features.count * sizeof(uint32_t));
    char *target;
    target_encoding learned = design->target;
    learned.source = (column){0}; /* no fit depends on how the target was spelled */
    learned.metric = NULL;
    learned.is_never_negative = false;
    learned.quantile_count = 0;
    json_t *described = target_to_json(&learned);
    out->failed |=
        design->roles && json_object_set_new(described, "roles", json_string(design->roles)) != 0;
    out->failed |= design->newest_bin > 0 &&
                   json_object_set_new(described, "time",
                                       json_pack("[II]", (json_int_t)design->time_column,
                                                 (json_int_t)design->newest_bin)) != 0;
    out->failed |= design->new_rows.count > 0 &&
                   json_object_set_new(described, "new_rows",
                                       json_pack("[II]", (json_int_t)design->new_rows.first,
                                                 (json_int_t)design->new_rows.count)) != 0;
    out->failed |= design->has_copies && json_object_set_new(described, "copies", json_true()) != 0;
    if (json_hand_over(described, &target, NULL) == COVEY_OK)
        buffer_put_string(out, target);
    else
        out->failed = true;
    free(target);
}

static bool fits_table(const training_design *design, size_t feature_count, const schema *columns)
{
    for (size_t i = 0; i < feature_count; i++)
        if (design->position[i] >= columns->count ||
            (i > 0 && design->position[i] <= design->position[i - 1]))
            return false;
    return feature_count > 0 && design->rows > 0 && design->mean_weight > 0 &&
           design->target_column < columns->count && design->time_column < columns->count &&
           columns->columns[design->target_column].kind == design->target.kind &&
           (design->weight_column == NO_COLUMN || design->weight_column < columns->count) &&
           (design->group_column == NO_COLUMN || design->group_column < columns->count);
}

covey_status design_read(training_design *design, const prepared_table *table, cursor *in,
                         covey_error *error)
{
    *design = (training_design){0};
    design->target_column = cursor_u64(in);
    design->weight_column = cursor_u64(in);
    design->group_column = cursor_u64(in);
    design->mean_weight = cursor_f64(in);
    design->rows = cursor_u64(in);
    design->seed = cursor_u64(in);
    cursor positions = cursor_sized(in);
    size_t count = positions.left / sizeof(uint32_t);
    design->position = arena_copy(&design->memory, positions.next, count, sizeof(uint32_t));
    json_t *target = json_loads(cursor_string(in), 0, NULL);
    bool intact = target_from_json(target, &design->memory, &design->target);
    design->has_copies = json_is_true(json_object_get(target, "copies"));
    const char *roles = json_string_value(json_object_get(target, "roles"));
    design->roles = roles ? arena_printf(&design->memory, "%s", roles) : NULL;
    intact &= !roles || strlen(roles) == count;
    const json_t *time = json_object_get(target, "time");
    design->time_column = (size_t)json_integer_value(json_array_get(time, 0));
    design->newest_bin = (size_t)json_integer_value(json_array_get(time, 1));
    const json_t *new_rows = json_object_get(target, "new_rows");
    design->new_rows = (row_stretch){(uint64_t)json_integer_value(json_array_get(new_rows, 0)),
                                     (uint64_t)json_integer_value(json_array_get(new_rows, 1))};
    json_decref(target);
    if (design->memory.failed)
        return NO_MEMORY(error);
    if (!intact || !fits_table(design, count, &table->columns))
        return FAIL(error, COVEY_FAILED,
                    "the job doesn't fit the table %s. Check that every node sees the same file.",
                    table->opened.path);
    return design_pose(design, &table->columns, count, error);
}

void design_mark_needed(const training_design *design, column *columns, bool *needed)
{
    for (size_t i = 0; i < design->posed.features.count; i++) {
        needed[design->position[i]] = true;
        columns[design->position[i]] = design->posed.features.columns[i];
    }
    needed[design->target_column] = true;
    if (design->weight_column != NO_COLUMN)
        needed[design->weight_column] = true;
}

bool design_has_directions(const training_design *design)
{
    return design->roles &&
           (strchr(design->roles, ROLE_RISING) || strchr(design->roles, ROLE_FALLING));
}

void design_release(training_design *design)
{
    arena_release(&design->memory);
    *design = (training_design){0};
}
