#include "ensembles/model.h"

#include "ensembles/spec.h"
#include "src/base/json.h"

#include <stdlib.h>

covey_status model_load_fold(const covey_model *model, const model_member *member, cursor fitted,
                             arena *memory, const fitted_fold **fold)
{
    problem posed = {model->levels[member->level].features,
                     target_goal_of(&model->target, member->output)};
    return fold_load(member->kind, &posed, member->classes,
                     member->level == 0 ? &model->generated : NULL, fitted, memory, fold);
}

covey_status model_load_member(covey_model *model, model_member *member, cursor fitted,
                               covey_error *error)
{
    arena *memory = &model->memory;
    const fitted_fold **loaded = ARENA_ARRAY(memory, const fitted_fold *, member->fold_count);
    member->fitted = fitted;
    member->stored.size = fitted.left;
    member->loaded = loaded;
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t fold = 0; fold < member->fold_count; fold++) {
        cursor bytes = cursor_sized(&fitted);
        if (bytes.failed)
            return COVEY_BAD_INPUT;
        covey_status status = model_load_fold(model, member, bytes, memory, &loaded[fold]);
        if (status == COVEY_NO_MEMORY || memory->failed)
            return NO_MEMORY(error);
        TRY(status);
    }
    return cursor_finished(&fitted) ? COVEY_OK : COVEY_BAD_INPUT;
}

/* Copying by way of the stored form makes a new model equal to one that was saved and read. */
static covey_status copy_level(covey_model *model, const schema *features, covey_error *error)
{
    problem *level = &model->levels[model->level_count++];
    level->goal = model->target.goal;
    buffer edges = {0};
    buffer_extend(&edges, 0, 1);
    json_t *described = schema_to_json(features, &edges);
    covey_status status = !described || edges.failed
                              ? NO_MEMORY(error)
                              : schema_from_json(described, cursor_over(&edges), "the new model",
                                                 &model->memory, &level->features, error);
    json_decref(described);
    buffer_release(&edges);
    return status;
}

static covey_status copy_design(covey_model *model, const model_parts *parts, covey_error *error)
{
    json_t *target = target_to_json(&parts->design->target);
    bool copied = target_from_json(target, &model->memory, &model->target);
    json_decref(target);
    if (!copied)
        return NO_MEMORY(error);
    TRY(copy_level(model, &parts->design->posed.features, error));
    for (size_t level = 1; level <= parts->members[parts->member_count - 1].level; level++)
        TRY(copy_level(model, &parts->stacked_features[level - 1], error));
    model->rows = parts->design->rows;
    model->temperature = parts->temperature;
    model->score = target_score(&model->target, 0, parts->loss);
    if (parts->factors)
        model->factors =
            arena_copy(&model->memory, parts->factors, model->target.class_count, sizeof(double));
    for (size_t i = 0; parts->offsets && i < model->target.quantile_count; i++)
        model->offsets[i] = parts->offsets[i];
    return COVEY_OK;
}

static bool is_kept(const covey_model *model, const trained_member *trained)
{
    return trained->weight > 0 || trained->level + 1 < model->level_count;
}

static void mark_seen_columns(const covey_model *model, const model_parts *parts, uint32_t *is_seen)
{
    for (const trained_member *each = parts->members; each < parts->members + parts->member_count;
         each++)
        for (size_t fold = 0; is_kept(model, each) && fold < each->fold_count; fold++) {
            size_t count;
            cursor fitted = each->fitted[fold];
            const uint32_t *position = view_take(&fitted, &count);
            for (size_t f = 0; f < count; f++)
                is_seen[position[f]] = true;
        }
}

/* `places` gets the model's index of each column of the training's set. */
static covey_status copy_generated(covey_model *model, const model_parts *parts, uint32_t *places,
                                   covey_error *error)
{
    const feature_set *all = parts->generated;
    buffer kept = {0};
    uint32_t next = 0;
    if (all)
        mark_seen_columns(model, parts, places);
    for (; all && next < all->own_count; next++)
        places[next] = next;
    for (size_t i = 0; all && i < all->entry_count; i++) {
        const generated_entry *entry = &all->entries[i];
        if (!places[entry->first])
            continue;
        buffer_put(&kept, entry->stored.next, entry->stored.left, 1);
        for (size_t k = 0; k < entry->width; k++)
            places[entry->first + k] = next++;
    }
    cursor stored = {arena_copy(&model->memory, kept.data, kept.size, 1), kept.size, kept.failed};
    buffer_release(&kept);
    if (!stored.next || stored.failed ||
        feature_set_read(&model->levels[0], stored, &model->memory, &model->generated) != COVEY_OK)
        return NO_MEMORY(error);
    return COVEY_OK;
}

/* The model's own copy of a member's folds. */
static void renumber_views(cursor folds, const uint32_t *places)
{
    while (folds.left > 0 && !folds.failed) {
        size_t count;
        cursor fitted = cursor_sized(&folds);
        uint32_t *position = (uint32_t *)view_take(&fitted, &count);
        for (size_t f = 0; f < count; f++)
            position[f] = places[position[f]];
    }
}

static covey_status copy_member(covey_model *model, const trained_member *trained,
                                const uint32_t *places, model_member *member, covey_error *error)
{
    member_spec spec;
    TRY(spec_parse(trained->spec, &spec, error));
    *member = (model_member){.spec = arena_printf(&model->memory, "%s", spec.text),
                             .kind = spec.kind,
                             .level = trained->level,
                             .output = trained->output,
                             .weight = trained->weight,
                             .score = target_score(&model->target, trained->output, trained->loss),
                             .fold_count = trained->fold_count,
                             .classes = {arena_copy(&model->memory, trained->classes.places,
                                                    trained->classes.count, sizeof(uint32_t)),
                                         trained->classes.count}};
    buffer stored = {0};
    for (size_t fold = 0; fold < trained->fold_count; fold++)
        buffer_put_sized(&stored, trained->fitted[fold].next, trained->fitted[fold].left);
    cursor fitted = {arena_copy(&model->memory, stored.data, stored.size, 1), stored.size, false};
    if (fitted.next)
        renumber_views(fitted, places);
    covey_status status =
        stored.failed ? NO_MEMORY(error) : model_load_member(model, member, fitted, error);
    buffer_release(&stored);
    if (status == COVEY_BAD_INPUT)
        return FAIL(error, COVEY_FAILED, "training gave the member %s a damaged result", spec.text);
    return status;
}

/* Adds `amounts`, scaled so that they sum to `weight`. */
static void add_shares(const double *amounts, size_t count, double weight, double *shares)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += amounts[i];
    for (size_t i = 0; total > 0 && isfinite(total) && i < count; i++)
        shares[i] += weight * (amounts[i] / total);
}

size_t model_learned_bytes(const covey_model *model)
{
    size_t bytes = model->generated.stored.left;
    for (size_t i = 0; i < model->member_count; i++)
        bytes += model->members[i].stored.size;
    return bytes;
}

covey_status model_set_origin(covey_model *model, const lineage *origin, covey_error *error)
{
    json_t *described = lineage_to_json(origin);
    bool copied = described && lineage_from_json(described, model->levels[0].features.count,
                                                 &model->memory, &model->origin);
    json_decref(described);
    if (model->origin.usual_bytes == 0)
        model->origin.usual_bytes = model_learned_bytes(model);
    return copied ? COVEY_OK : NO_MEMORY(error);
}

void model_find_coverage(covey_model *model)
{
    size_t classes = model->target.class_count, partial = 0;
    double *coverage = ARENA_ARRAY(&model->memory, double, classes), whole = 0;
    size_t holders[CLASS_LIMIT] = {0};
    for (const model_member *each = model->members;
         coverage && each < model->members + model->member_count; each++) {
        partial += each->classes.count > 0;
        whole += each->classes.count > 0 ? 0 : each->weight;
        for (size_t k = 0; k < each->classes.count; k++) {
            coverage[each->classes.places[k]] += each->weight;
            holders[each->classes.places[k]]++;
        }
    }
    for (size_t k = 0; partial > 0 && k < classes; k++)
        coverage[k] = holders[k] == partial ? 1 : fmax(coverage[k] + whole, SMALLEST_PROBABILITY);
    model->coverage = partial > 0 ? coverage : NULL;
}

static covey_status assemble(covey_model *model, const model_parts *parts, covey_error *error)
{
    TRY(copy_design(model, parts, error));
    size_t features = model->levels[0].features.count;
    model_member *members = ARENA_ARRAY(&model->memory, model_member, parts->member_count);
    double *importance = ARENA_ARRAY(&model->memory, double, features);
    model->importance = ARENA_ARRAY(&model->memory, double, features);
    model->members = members;
    uint32_t *places = ARENA_ARRAY(&model->memory, uint32_t,
                                   parts->generated ? parts->generated->columns.count : 0);
    if (model->memory.failed)
        return NO_MEMORY(error);
    TRY(copy_generated(model, parts, places, error));
    for (size_t i = 0; i < parts->member_count; i++) {
        const trained_member *trained = &parts->members[i];
        if (!is_kept(model, trained))
            continue;
        TRY(copy_member(model, trained, places, &members[model->member_count++], error));
        if (trained->output == 0)
            add_shares(trained->importance, features, trained->weight, importance);
    }
    add_shares(importance, features, 1, model->importance);
    model_find_coverage(model);
    if (parts->origin)
        TRY(model_set_origin(model, parts->origin, error));
    return model->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status model_build(const model_parts *parts, covey_model **model, covey_error *error)
{
    *model = calloc(1, sizeof **model);
    covey_status status = *model ? assemble(*model, parts, error) : NO_MEMORY(error);
    if (status != COVEY_OK) {
        model_free(*model);
        *model = NULL;
    }
    return status;
}

size_t profile_size(const schema *features)
{
    size_t size = 0;
    for (size_t f = 0; f < features->count; f++)
        size += profile_bins(&features->columns[f]) + 1;
    return size;
}

void model_free(covey_model *model)
{
    if (model)
        arena_release(&model->memory);
    free(model);
}

static json_t *list_classes(class_subset classes)
{
    json_t *listed = classes.count > 0 ? json_array() : NULL;
    for (size_t k = 0; k < classes.count; k++)
        json_push(&listed, json_integer(classes.places[k]));
    return listed;
}

json_t *model_describe_members(const covey_model *model)
{
    json_t *members = json_array();
    for (size_t i = 0; i < model->member_count; i++) {
        const model_member *member = &model->members[i];
        json_push(&members, json_pack("{ss ss so sf sI sI so* so*}", "member", member->spec, "kind",
                                      member->kind->name, "score", json_finite(member->score),
                                      "weight", member->weight, "level", (json_int_t)member->level,
                                      "folds", (json_int_t)member->fold_count, "quantile",
                                      member->output > 0
                                          ? json_real(model->target.quantiles[member->output - 1])
                                          : NULL,
                                      "classes", list_classes(member->classes)));
    }
    return members;
}

static json_t *describe_features(const covey_model *model)
{
    json_t *features = json_array();
    for (size_t i = 0; i < model->levels[0].features.count; i++) {
        const column *feature = &model->levels[0].features.columns[i];
        json_push(
            &features,
            json_pack("{ss ss sf}", "name", feature->name, "kind",
                      column_is_text_alone(feature) ? "text" : column_kind_name(feature->kind),
                      "importance", model->importance[i]));
    }
    return features;
}

static json_t *describe_generated(const feature_set *set)
{
    json_t *listed = json_array();
    for (size_t i = 0; i < set->entry_count; i++) {
        const feature_recipe *recipe = &set->entries[i].recipe;
        json_t *sources = json_array();
        for (size_t s = 0; s < recipe->source_count; s++)
            json_push(&sources, json_string(set->columns.columns[recipe->sources[s].feature].name));
        json_push(&listed,
                  json_pack("{ss so}", "generator", recipe_name(recipe), "columns", sources));
    }
    return listed;
}

json_t *model_describe(const covey_model *model)
{
    const target_encoding *target = &model->target;
    return json_pack(
        "{ss ss ss so sI ss so sf so so so so so* so*}", "task", target_task_name(target),
        "target_kind", column_kind_name(target->kind), "target", target->name, "classes",
        target_list_classes(target), "rows", (json_int_t)model->rows, "metric",
        target_metric_name(target), "score", json_finite(model->score), "temperature",
        model->temperature, "members", model_describe_members(model), "features",
        describe_features(model), "generated", describe_generated(&model->generated), "quantiles",
        json_of_numbers(target->quantiles, target->quantile_count), "threshold",
        model->factors && target->class_count == 2 ? json_real(model->factors[0]) : NULL,
        "decision_factors",
        model->factors ? json_of_numbers(model->factors, target->class_count) : NULL);
}
