/* The model file, as docs/formats.md describes it. */
#include "ensembles/model.h"

#include "ensembles/calibration.h"
#include "ensembles/folds.h"
#include "src/base/archive.h"
#include "src/base/json.h"
#include "src/base/random.h"

#include <inttypes.h>
#include <stdlib.h>

#define WEIGHT_TOLERANCE 1e-6

static const archive_format model_format = {"model", 2};

static const char *edges_name(arena *memory, size_t level)
{
    return arena_printf(memory, "edges/%zu", level);
}

static const char *member_name(arena *memory, size_t index)
{
    return arena_printf(memory, "members/%zu", index);
}

model_version model_version_of(const covey_model *model)
{
    model_version version;
    snprintf(version.text, sizeof version.text, "%016" PRIx64, model->digest);
    return version;
}

bool model_is_file(const char *path)
{
    return archive_is(path, &model_format);
}

static json_t *make_manifest(const covey_model *model, buffer *edges)
{
    json_t *levels = json_array();
    for (size_t i = 0; i < model->level_count; i++) {
        buffer_extend(&edges[i], 0, 1); /* an empty array needs an address to get its checksum */
        json_t *features = schema_to_json(&model->levels[i].features, &edges[i]);
        json_push(&levels, json_pack("{so}", "features", features));
    }
    size_t quantiles = model->target.quantile_count;
    return json_pack(
        "{so sb sI sI so sf so so so* so* so*}", "target", target_to_json(&model->target),
        "has_profile", model->profile != NULL, "reference_rows", (json_int_t)model->reference.rows,
        "rows", (json_int_t)model->rows, "score", json_finite(model->score), "temperature",
        model->temperature, "levels", levels, "members", model_describe_members(model), "factors",
        model->factors ? json_of_numbers(model->factors, model->target.class_count) : NULL,
        "offsets", quantiles > 0 ? json_of_numbers(model->offsets, quantiles) : NULL, "lineage",
        model->origin.base.rows > 0 ? lineage_to_json(&model->origin) : NULL);
}

static archive_array flat_array(const char *name, item_type type, const void *data, size_t count)
{
    return (archive_array){.name = name, .type = type, .shape = {count}, .data = data};
}

static covey_status write_arrays(const covey_model *model, const json_t *manifest,
                                 const buffer *edges, const file *target, arena *scratch,
                                 covey_error *error)
{
    size_t count = 0;
    archive_array *arrays =
        ARENA_ARRAY(scratch, archive_array, 4 + model->level_count + model->member_count);
    if (!arrays || !manifest)
        return NO_MEMORY(error);
    arrays[count++] =
        flat_array("importance", ITEM_F64, model->importance, model->levels[0].features.count);
    cursor generated = model->generated.stored;
    arrays[count++] = flat_array("generated", ITEM_U8, generated.next, generated.left);
    if (model->reference.rows > 0)
        arrays[count++] = flat_array("reference", ITEM_F64, model->reference.cells,
                                     model->reference.rows * model->reference.width);
    if (model->profile)
        arrays[count++] = flat_array("profile", ITEM_F32, model->profile,
                                     profile_size(&model->levels[0].features));
    for (size_t i = 0; i < model->level_count; i++) {
        TRY(buffer_status(&edges[i], error));
        arrays[count++] = flat_array(edges_name(scratch, i), ITEM_F64, edges[i].data,
                                     BUFFER_COUNT(&edges[i], double));
    }
    for (size_t i = 0; i < model->member_count; i++) {
        cursor fitted = model->members[i].fitted;
        arrays[count++] = flat_array(member_name(scratch, i), ITEM_U8, fitted.next, fitted.left);
    }
    if (scratch->failed)
        return NO_MEMORY(error);
    return archive_write(target, &model_format, manifest, arrays, count, error);
}

covey_status model_write(const covey_model *model, const file *target, covey_error *error)
{
    arena scratch = {0};
    buffer edges[LEVEL_LIMIT] = {0};
    json_t *manifest = make_manifest(model, edges);
    covey_status status = write_arrays(model, manifest, edges, target, &scratch, error);
    json_decref(manifest);
    for (size_t i = 0; i < LEVEL_LIMIT; i++)
        buffer_release(&edges[i]);
    arena_release(&scratch);
    return status;
}

typedef struct {
    archive stored;
    buffer bytes; /* of the array that was read last */
    covey_model *model;
    covey_error *error;
} model_reader;

static covey_status check(const model_reader *reader, bool is_intact, const char *part)
{
    if (reader->model->memory.failed)
        return NO_MEMORY(reader->error);
    return is_intact ? COVEY_OK : ARCHIVE_DAMAGED(reader->stored.path, part, reader->error);
}

static void add_to_digest(covey_model *model, uint32_t checksum)
{
    model->digest = random_derive(model->digest, checksum);
}

static covey_status read_array(model_reader *reader, const char *name)
{
    if (!name)
        return NO_MEMORY(reader->error);
    TRY(archive_read(&reader->stored, name, &reader->bytes, reader->error));
    add_to_digest(reader->model, archive_checksum(0, reader->bytes.data, reader->bytes.size));
    return COVEY_OK;
}

static covey_status read_summary(model_reader *reader)
{
    covey_model *model = reader->model;
    const json_t *manifest = reader->stored.manifest;
    json_int_t rows = json_integer_value(json_object_get(manifest, "rows"));
    model->rows = (uint64_t)rows;
    model->score = json_number_or_nan(json_object_get(manifest, "score"));
    model->temperature = json_number_or_nan(json_object_get(manifest, "temperature"));
    const json_t *target = json_object_get(manifest, "target");
    TRY(check(reader, target_from_json(target, &model->memory, &model->target), "target"));
    TRY(check(reader, rows > 0, "rows"));
    return check(reader,
                 model->temperature >= LOWEST_TEMPERATURE &&
                     model->temperature <= HIGHEST_TEMPERATURE,
                 "temperature");
}

static covey_status read_adjustments(model_reader *reader)
{
    covey_model *model = reader->model;
    const json_t *factors = json_object_get(reader->stored.manifest, "factors");
    const json_t *offsets = json_object_get(reader->stored.manifest, "offsets");
    TRY(check(reader, json_to_numbers(offsets, model->offsets, model->target.quantile_count),
              "offsets"));
    if (!factors)
        return COVEY_OK;
    double *read = ARENA_ARRAY(&model->memory, double, model->target.class_count);
    model->factors = read;
    bool is_sound = read && json_to_numbers(factors, read, model->target.class_count);
    for (size_t k = 0; is_sound && k < model->target.class_count; k++)
        is_sound = read[k] >= 0;
    return check(reader, is_sound, "factors");
}

/* Version 1 has none. */
static covey_status read_generated(model_reader *reader)
{
    covey_model *model = reader->model;
    reader->bytes.size = 0;
    if (reader->stored.version > 1)
        TRY(read_array(reader, "generated"));
    cursor stored = {arena_copy(&model->memory, reader->bytes.data, reader->bytes.size, 1),
                     reader->bytes.size, false};
    covey_status status =
        stored.next ? feature_set_read(&model->levels[0], stored, &model->memory, &model->generated)
                    : COVEY_NO_MEMORY;
    return status == COVEY_NO_MEMORY ? NO_MEMORY(reader->error)
                                     : check(reader, status == COVEY_OK, "generated");
}

static covey_status read_levels(model_reader *reader)
{
    covey_model *model = reader->model;
    const json_t *levels = json_object_get(reader->stored.manifest, "levels");
    model->level_count = json_array_size(levels);
    TRY(check(reader, model->level_count > 0 && model->level_count <= LEVEL_LIMIT, "levels"));
    for (size_t i = 0; i < model->level_count; i++) {
        problem *level = &model->levels[i];
        level->goal = model->target.goal;
        TRY(read_array(reader, edges_name(&model->memory, i)));
        TRY(schema_from_json(json_object_get(json_array_get(levels, i), "features"),
                             cursor_over(&reader->bytes), reader->stored.path, &model->memory,
                             &level->features, reader->error));
        TRY(check(reader, level->features.count > 0, "features"));
    }
    return COVEY_OK;
}

static covey_status read_importance(model_reader *reader)
{
    covey_model *model = reader->model;
    size_t count = model->levels[0].features.count;
    TRY(read_array(reader, "importance"));
    model->importance = arena_copy(&model->memory, reader->bytes.data, reader->bytes.size, 1);
    bool is_intact = model->importance && reader->bytes.size == count * sizeof(double);
    for (size_t i = 0; is_intact && i < count; i++)
        is_intact = model->importance[i] >= 0 && model->importance[i] <= 1;
    return check(reader, is_intact, "importance");
}

static covey_status read_profile(model_reader *reader)
{
    covey_model *model = reader->model;
    if (!json_is_true(json_object_get(reader->stored.manifest, "has_profile")))
        return COVEY_OK;
    TRY(read_array(reader, "profile"));
    model->profile = arena_copy(&model->memory, reader->bytes.data, reader->bytes.size, 1);
    size_t count = profile_size(&model->levels[0].features);
    return check(reader, reader->bytes.size == count * sizeof(float), "profile");
}

static bool is_cell_of(const column *described, double cell)
{
    return described->kind != COLUMN_CATEGORY || isnan(cell) ||
           (cell == floor(cell) && cell >= UNSEEN_LEVEL && cell < (double)described->level_count);
}

static covey_status read_reference(model_reader *reader)
{
    covey_model *model = reader->model;
    const schema *columns = &model->generated.columns;
    size_t rows =
        (size_t)json_integer_value(json_object_get(reader->stored.manifest, "reference_rows"));
    if (rows == 0)
        return COVEY_OK;
    TRY(read_array(reader, "reference"));
    const double *cells = arena_copy(&model->memory, reader->bytes.data, reader->bytes.size, 1);
    model->reference = (chunk){.rows = rows, .width = columns->count, .cells = cells};
    bool is_intact = cells && rows <= REFERENCE_ROW_LIMIT &&
                     reader->bytes.size == rows * columns->count * sizeof *cells;
    for (size_t i = 0; is_intact && i < rows * columns->count; i++)
        is_intact = is_cell_of(&columns->columns[i % columns->count], cells[i]);
    return check(reader, is_intact, "reference");
}

static bool read_classes(covey_model *model, const json_t *listed, class_subset *classes)
{
    size_t count = json_array_size(listed);
    uint32_t *places = ARENA_ARRAY(&model->memory, uint32_t, count);
    *classes = (class_subset){places, count};
    bool is_sound = places && (count == 0 || (count >= 2 && count < model->target.class_count &&
                                              model->level_count == 1));
    for (size_t k = 0; is_sound && k < count; k++) {
        places[k] = (uint32_t)json_integer_value(json_array_get(listed, k));
        is_sound = places[k] < model->target.class_count && (k == 0 || places[k] > places[k - 1]);
    }
    return is_sound;
}

static covey_status read_member(model_reader *reader, json_t *described, size_t index,
                                model_member *member)
{
    covey_model *model = reader->model;
    const char *spec = "", *kind = "", *name = member_name(&model->memory, index);
    json_int_t level = 0, folds = 0;
    bool is_complete =
        json_unpack(described, "{ss ss sF sI sI}", "member", &spec, "kind", &kind, "weight",
                    &member->weight, "level", &level, "folds", &folds) == 0;
    member->spec = arena_printf(&model->memory, "%s", spec);
    member->kind = learner_kind_named(kind);
    member->score = json_number_or_nan(json_object_get(described, "score"));
    member->level = (size_t)level;
    member->output =
        target_output_of(&model->target, json_number_value(json_object_get(described, "quantile")));
    member->fold_count = (size_t)folds;
    TRY(check(reader,
              is_complete && member->weight >= 0 && member->level < model->level_count &&
                  folds > 0 && folds <= FOLD_LIMIT &&
                  read_classes(model, json_object_get(described, "classes"), &member->classes),
              name));
    if (!member->kind)
        return BAD_INPUT(reader->error,
                         "%s has a member of the kind \"%s\", which this Covey doesn't know. "
                         "Use a newer Covey.",
                         reader->stored.path, kind);
    TRY(archive_survey(&reader->stored, name, &member->stored, reader->error));
    add_to_digest(model, member->stored.checksum);
    return COVEY_OK;
}

/* Whether `level` sees the model's features and then numbers, one for each of `outputs`. */
static bool stacks_on(const schema *level, const schema *features, size_t outputs)
{
    bool fits = level->count == features->count + outputs;
    for (size_t i = 0; fits && i < level->count; i++)
        fits = i < features->count
                   ? level->columns[i].kind == features->columns[i].kind &&
                         level->columns[i].level_count == features->columns[i].level_count
                   : level->columns[i].kind == COLUMN_NUMBER;
    return fits;
}

static bool members_fit_together(const covey_model *model)
{
    size_t outputs[LEVEL_LIMIT] = {0};
    double total_weights[1 + QUANTILE_LIMIT] = {0};
    for (size_t i = 0; i < model->member_count; i++) {
        const model_member *member = &model->members[i];
        if (i > 0 && member->level < member[-1].level)
            return false;
        outputs[member->level] += model->levels[0].goal.width;
        total_weights[member->output] += member->weight;
    }
    for (size_t i = 1; i < model->level_count; i++)
        if (!stacks_on(&model->levels[i].features, &model->levels[0].features, outputs[i - 1]))
            return false;
    for (size_t i = 0; i <= model->target.quantile_count; i++)
        if (!(fabs(total_weights[i] - 1) < WEIGHT_TOLERANCE))
            return false;
    return model->level_count == 1 || model->target.quantile_count == 0;
}

static covey_status read_members(model_reader *reader)
{
    covey_model *model = reader->model;
    const json_t *described = json_object_get(reader->stored.manifest, "members");
    model->member_count = json_array_size(described);
    model_member *members = ARENA_ARRAY(&model->memory, model_member, model->member_count);
    model->members = members;
    TRY(check(reader, members != NULL, "members"));
    for (size_t i = 0; i < model->member_count; i++)
        TRY(read_member(reader, json_array_get(described, i), i, &members[i]));
    model_find_coverage(model);
    return check(reader, members_fit_together(model), "members");
}

static covey_status read_outline(model_reader *reader, const char *path)
{
    TRY(archive_open(&reader->stored, path, &model_format, reader->error));
    reader->model->stamp = reader->stored.source.stamp;
    add_to_digest(reader->model, reader->stored.manifest_checksum);
    readership_limit(&reader->model->readers, path);
    TRY(read_summary(reader));
    TRY(read_levels(reader));
    TRY(read_adjustments(reader));
    TRY(read_generated(reader));
    TRY(read_importance(reader));
    TRY(read_profile(reader));
    TRY(read_reference(reader));
    covey_model *model = reader->model;
    TRY(check(reader,
              lineage_from_json(json_object_get(reader->stored.manifest, "lineage"),
                                model->levels[0].features.count, &model->memory, &model->origin),
              "lineage"));
    return read_members(reader);
}

/* The bytes go straight to where they stay, so that loading needs no memory beyond the model's. */
static covey_status load_member(model_reader *reader, size_t index)
{
    covey_model *model = reader->model;
    model_member *member = &model->members[index];
    const char *name = member_name(&model->memory, index);
    buffer room = {.data = arena_alloc(&model->memory, member->stored.size, 1),
                   .capacity = member->stored.size};
    if (model->memory.failed)
        return NO_MEMORY(reader->error);
    archive_extent found;
    TRY(archive_survey(&reader->stored, name, &found, reader->error));
    if (found.size != member->stored.size || found.checksum != member->stored.checksum)
        return FILE_CHANGED(reader->stored.path, reader->error);
    TRY(archive_read(&reader->stored, name, &room, reader->error));
    covey_status status = model_load_member(model, member, cursor_over(&room), reader->error);
    return status == COVEY_BAD_INPUT ? check(reader, false, name) : status;
}

static covey_status load_members(model_reader *reader, const bool *chosen)
{
    for (size_t i = 0; i < reader->model->member_count; i++)
        if (!reader->model->members[i].loaded && (!chosen || chosen[i]))
            TRY(load_member(reader, i));
    return COVEY_OK;
}

static covey_status read_model(const char *path, bool with_members, covey_model **model,
                               covey_error *error)
{
    *model = NULL;
    model_reader reader = {.model = calloc(1, sizeof **model), .error = error};
    if (!reader.model)
        return NO_MEMORY(error);
    covey_status status = read_outline(&reader, path);
    if (status == COVEY_OK && with_members)
        status = load_members(&reader, NULL);
    status = archive_confirm(&reader.stored, status, error);
    archive_close(&reader.stored);
    buffer_release(&reader.bytes);
    if (status == COVEY_OK)
        *model = reader.model;
    else
        model_free(reader.model);
    return status;
}

covey_status model_read(const char *path, covey_model **model, covey_error *error)
{
    return read_model(path, true, model, error);
}

covey_status model_read_outline(const char *path, covey_model **model, covey_error *error)
{
    return read_model(path, false, model, error);
}

covey_status model_read_members(covey_model *model, const char *path, const bool *chosen,
                                covey_error *error)
{
    model_reader reader = {.model = model, .error = error};
    covey_status status = archive_open(&reader.stored, path, &model_format, error);
    if (status == COVEY_OK)
        status = load_members(&reader, chosen);
    status = archive_confirm(&reader.stored, status, error);
    archive_close(&reader.stored);
    return status;
}
