#include "ensembles/design.h"

#include "ensembles/copies.h"
#include "ensembles/dense/encoder.h"
#include "ensembles/labels.h"
#include "ensembles/target_survey.h"
#include "src/base/json.h"
#include "src/base/sizes.h"

#include <stdlib.h>

enum { NAMED_OMISSION_LIMIT = 10 };

/* The option that has claimed each column, or NULL for those that may be features. */
typedef struct {
    const schema *columns;
    const char *source;
    const char **claimed_by;
} column_roles;

static covey_status claim(column_roles *roles, const char *name, const char *option, size_t *index,
                          covey_error *error)
{
    *index = NO_COLUMN;
    if (!name)
        return COVEY_OK;
    TRY(schema_find(roles->columns, name, roles->source, option, index, error));
    const char *earlier = roles->claimed_by[*index];
    if (earlier && earlier != option)
        return BAD_INPUT(error, "column \"%s\" is given to both %s and %s. Drop one of them.", name,
                         earlier, option);
    roles->claimed_by[*index] = option;
    return COVEY_OK;
}

static covey_status assign_roles(training_design *design, const design_request *request,
                                 uint64_t rows, column_roles *roles, covey_error *error)
{
    if (!request->target)
        return BAD_INPUT(error, "training needs the column to predict: pass --target COLUMN");
    TRY(claim(roles, request->target, "--target", &design->target_column, error));
    TRY(claim(roles, request->weight, "--weight", &design->weight_column, error));
    TRY(claim(roles, request->group, "--group", &design->group_column, error));
    for (size_t i = 0, index; i < request->ignore.count; i++)
        TRY(claim(roles, request->ignore.items[i], "--ignore", &index, error));
    if (request->weight && roles->columns->columns[design->weight_column].kind != COLUMN_NUMBER)
        return BAD_INPUT(error, "%s: --weight needs a column of numbers, and \"%s\" is not one",
                         request->source, request->weight);
    if (request->group && roles->columns->columns[design->group_column].missing_count >= rows)
        return BAD_INPUT(error,
                         "%s: --group needs a column with values, and \"%s\" is empty, or was left "
                         "out of the import",
                         request->source, request->group);
    return COVEY_OK;
}

static covey_status survey_shard(training_design *design, const prepared_table *table, size_t shard,
                                 const char *source, arena *scratch, target_survey *survey,
                                 covey_error *error)
{
    label_cells cells;
    TRY(labels_read_cells(design, table, shard, source, scratch, &cells, error));
    target_survey_add(survey, cells.targets, cells.weights, cells.rows);
    return shard == 0 ? copies_detect(design, table, cells.targets, &design->has_copies, error)
                      : COVEY_OK;
}

static covey_status survey_table(training_design *design, const prepared_table *table,
                                 const design_request *request, covey_error *error)
{
    target_survey survey = {.target = &table->columns.columns[design->target_column]};
    for (size_t shard = 0; shard < table->shard_count; shard++) {
        arena scratch = {0};
        covey_status status =
            survey_shard(design, table, shard, request->source, &scratch, &survey, error);
        arena_release(&scratch);
        TRY(status);
    }
    TRY(target_survey_conclude(&survey, request, table, design, error));
    design->posed.goal = objective_for(design->target.class_count);
    design->rows = survey.rows;
    design->mean_weight = survey.total_weight / (double)survey.rows;
    if (design->has_copies && !request->group)
        listener_note(&request->audience,
                      "rows that are copies of each other are held out together");
    return COVEY_OK;
}

static size_t choose_features(const prepared_table *table, const column_roles *roles,
                              const listener *audience, uint32_t *position)
{
    size_t count = 0, omitted = 0;
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const column *candidate = &table->columns.columns[i];
        if (roles->claimed_by[i])
            continue;
        const char *flaw = column_uselessness(candidate, table->rows);
        if (!flaw)
            position[count++] = i;
        else if (omitted++ < NAMED_OMISSION_LIMIT)
            listener_note(audience, "column \"%s\" is left out: it %s", candidate->name, flaw);
    }
    if (omitted > NAMED_OMISSION_LIMIT)
        listener_note(audience, "further columns left out for such reasons: %zu",
                      omitted - NAMED_OMISSION_LIMIT);
    return count;
}

static covey_status pose_problem(training_design *design, const schema *columns, size_t count,
                                 covey_error *error)
{
    column *features = ARENA_ARRAY(&design->memory, column, count);
    if (design->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        features[i] = columns->columns[design->position[i]];
        /* Dense members would give the rarest levels the slot of blank cells. As levels that the
         * model lacks, they have none, and trees don't tell them apart anyway. */
        if (features[i].missing_count > 0)
            features[i].level_count = size_min(features[i].level_count, OWN_SLOT_LIMIT);
    }
    design->posed = (problem){{features, count}, objective_for(design->target.class_count)};
    return COVEY_OK;
}

covey_status design_make(training_design *design, const prepared_table *table,
                         const design_request *request, covey_error *error)
{
    *design = (training_design){.seed = request->seed};
    size_t width = table->columns.count;
    column_roles roles = {&table->columns, request->source,
                          ARENA_ARRAY(&design->memory, const char *, width)};
    uint32_t *position = ARENA_ARRAY(&design->memory, uint32_t, width);
    if (design->memory.failed)
        return NO_MEMORY(error);
    TRY(assign_roles(design, request, table->rows, &roles, error));
    size_t count = choose_features(table, &roles, &request->audience, position);
    if (count == 0)
        return BAD_INPUT(error,
                         "%s has no column to predict \"%s\" from: the others are ignored, empty, "
                         "constant or identifiers. `covey info` shows how they were read.",
                         request->source, table->columns.columns[design->target_column].name);
    design->position = position;
    TRY(pose_problem(design, &table->columns, count, error));
    return survey_table(design, table, request, error);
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
    json_t *described = target_to_json(&learned);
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
           design->target_column < columns->count &&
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
    json_decref(target);
    if (design->memory.failed)
        return NO_MEMORY(error);
    if (!intact || !fits_table(design, count, &table->columns))
        return FAIL(error, COVEY_FAILED,
                    "the job doesn't fit the table %s. Check that every node sees the same file.",
                    table->opened.path);
    return pose_problem(design, &table->columns, count, error);
}

void design_mark_needed(const training_design *design, bool *needed)
{
    for (size_t i = 0; i < design->posed.features.count; i++)
        needed[design->position[i]] = true;
    needed[design->target_column] = true;
    if (design->weight_column != NO_COLUMN)
        needed[design->weight_column] = true;
}

void design_release(training_design *design)
{
    arena_release(&design->memory);
    *design = (training_design){0};
}
