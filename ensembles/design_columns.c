#include "ensembles/design_columns.h"

#include "ensembles/features/proposals.h"

enum { NAMED_OMISSION_LIMIT = 10 };

/* The option that has claimed each column, or NULL for those that may be features. */
typedef struct {
    const schema *columns;
    const char *source;
    const char **claimed_by;
} column_roles;

static covey_status claim(const column_roles *roles, const char *name, const char *option,
                          size_t *index, covey_error *error)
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

/* For an option that leaves the column a feature. */
static covey_status find_feature(const column_roles *roles, const char *name, const char *option,
                                 size_t *index, covey_error *error)
{
    TRY(claim(roles, name, option, index, error));
    roles->claimed_by[*index] = NULL;
    return COVEY_OK;
}

static covey_status find_ordered(const column_roles *roles, const char *name, const char *option,
                                 size_t *index, covey_error *error)
{
    TRY(find_feature(roles, name, option, index, error));
    if (roles->columns->columns[*index].kind != COLUMN_CATEGORY)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: %s needs a column of numbers or dates, and \"%s\" holds categories",
                     roles->source, option, name);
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
    if (request->time && request->group)
        return BAD_INPUT(error, "--time and --group both say what to hold out. Drop one of them.");
    if (request->time)
        TRY(find_ordered(roles, request->time, "--time", &design->time_column, error));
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

/* `asked` has a feature_role for each column of the table, or 0. */
static covey_status read_direction(const column_roles *roles, const char *text, arena *memory,
                                   char *asked, covey_error *error)
{
    const char *colon = strrchr(text, ':');
    if (!colon || (strcmp(colon, ":+") != 0 && strcmp(colon, ":-") != 0))
        return BAD_INPUT(error, "--monotone takes COL:+ or COL:-, not \"%s\"", text);
    const char *name = arena_printf(memory, "%.*s", (int)(colon - text), text);
    size_t index;
    TRY(name ? find_ordered(roles, name, "--monotone", &index, error) : NO_MEMORY(error));
    if (asked[index] && asked[index] != colon[1])
        return BAD_INPUT(error, "--monotone has both directions for \"%s\". Drop one.", name);
    asked[index] = colon[1];
    return COVEY_OK;
}

static covey_status read_wishes(const column_roles *roles, const design_request *request,
                                arena *memory, char *asked, covey_error *error)
{
    for (size_t i = 0, index; i < request->categorical.count; i++)
        if (schema_find(roles->columns, request->categorical.items[i], "", "", &index, NULL) ==
            COVEY_OK)
            asked[index] = ROLE_PLAIN;
    for (size_t i = 0, index; i < request->text.count; i++) {
        TRY(find_feature(roles, request->text.items[i], "--text", &index, error));
        asked[index] = ROLE_TEXT;
    }
    for (size_t i = 0; i < request->monotone.count; i++)
        TRY(read_direction(roles, request->monotone.items[i], memory, asked, error));
    return COVEY_OK;
}

static char role_of(const column *candidate, uint64_t rows, char asked)
{
    if (asked && asked != ROLE_TEXT)
        return asked;
    text_use use = text_use_of(candidate, rows, asked == ROLE_TEXT);
    if (use == TEXT_ALONE)
        return ROLE_TEXT_ALONE;
    return use == NOT_TEXT ? ROLE_PLAIN : ROLE_TEXT;
}

/* Leaves the features' roles at the start of `asked`. A running number is no identifier if the user
 * gave its order a meaning. */
static size_t choose_features(const prepared_table *table, const column_roles *roles,
                              const listener *audience, size_t time, char *asked,
                              uint32_t *position)
{
    size_t count = 0, omitted = 0;
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const column *candidate = &table->columns.columns[i];
        if (roles->claimed_by[i])
            continue;
        char role = role_of(candidate, table->rows, asked[i]);
        column judged = *candidate;
        judged.identifies_rows &= i != time && role != ROLE_RISING && role != ROLE_FALLING;
        const char *flaw =
            role == ROLE_TEXT_ALONE ? NULL : column_uselessness(&judged, table->rows);
        if (flaw && omitted++ < NAMED_OMISSION_LIMIT)
            listener_note(audience, "column \"%s\" is left out: it %s", candidate->name, flaw);
        if (flaw)
            continue;
        if (role == ROLE_TEXT || role == ROLE_TEXT_ALONE)
            listener_note(audience, "column \"%s\" is learned from as text", candidate->name);
        asked[count] = role;
        position[count++] = i;
    }
    asked[count] = '\0';
    if (omitted > NAMED_OMISSION_LIMIT)
        listener_note(audience, "further columns left out for such reasons: %zu",
                      omitted - NAMED_OMISSION_LIMIT);
    return count;
}

static size_t repeat_features(const design_request *request, char *asked, uint32_t *position)
{
    const schema *earlier = request->earlier_features;
    for (uint32_t f = 0; f < earlier->count; f++) {
        const column *feature = &earlier->columns[f];
        asked[f] = (char)(request->earlier_roles ? request->earlier_roles[f] : ROLE_PLAIN);
        if (feature->is_text)
            asked[f] = column_is_text_alone(feature) ? ROLE_TEXT_ALONE : ROLE_TEXT;
        position[f] = f;
    }
    asked[earlier->count] = '\0';
    return earlier->count;
}

covey_status design_choose_columns(training_design *design, const prepared_table *table,
                                   const design_request *request, covey_error *error)
{
    size_t width = table->columns.count;
    column_roles roles = {&table->columns, request->source,
                          ARENA_ARRAY(&design->memory, const char *, width)};
    uint32_t *position = ARENA_ARRAY(&design->memory, uint32_t, width);
    char *asked = ARENA_ARRAY(&design->memory, char, width + 1);
    if (design->memory.failed)
        return NO_MEMORY(error);
    TRY(assign_roles(design, request, table->rows, &roles, error));
    TRY(read_wishes(&roles, request, &design->memory, asked, error));
    size_t count =
        request->earlier_features
            ? repeat_features(request, asked, position)
            : choose_features(table, &roles, &request->audience,
                              request->time ? design->time_column : NO_COLUMN, asked, position);
    if (count == 0)
        return BAD_INPUT(error,
                         "%s has no column to predict \"%s\" from: the others are ignored, empty, "
                         "constant or identifiers. `covey info` shows how they were read, and "
                         "--text learns from the words of one.",
                         request->source, table->columns.columns[design->target_column].name);
    design->position = position;
    design->roles = strspn(asked, (char[]){ROLE_PLAIN, '\0'}) < count ? asked : NULL;
    return design_pose(design, &table->columns, count, error);
}
