#include "src/train/member_list.h"

#include "src/base/json.h"
#include "src/base/memory_limit.h"
#include "src/base/random.h"
#include "src/train/table_stream.h"

/* For the result of one fit: 2^30 weights of a network, or as many trees as a message holds. */
static const double WEIGHT_BYTE_LIMIT = 0x1p32, TREE_BYTE_LIMIT = 0x1p34;

/* One shape for each fold of the shard, or none if it has nothing to learn from. */
static covey_status measure_folds(const training_data *data, size_t index, arena *memory,
                                  fit_shape **shapes, size_t *count, covey_error *error)
{
    training_shard shard = training_data_view_shard(data, index);
    *count = shard.folds.count;
    *shapes = ARENA_ARRAY(memory, fit_shape, *count);
    if (!*shapes)
        return NO_MEMORY(error);
    for (size_t fold = 0; fold < *count; fold++) {
        fold_rows split;
        TRY(folds_split(&shard.folds, &shard.labels, fold, memory, &split, error));
        bool shared = data->holding_out != HOLD_OUT_BY_FOLD;
        (*shapes)[fold] =
            (fit_shape){.posed = &data->design.posed,
                        .shard_rows = shard.labels.rows,
                        .chosen_rows = split.training_count,
                        .held_out_rows = shared ? data->hold_out.rows.rows : split.held_out_count};
        if (split.training_count == 0)
            *count = 0;
    }
    return COVEY_OK;
}

static void view_lists(member_list *list)
{
    list->members = BUFFER_ITEMS(&list->member_store, listed_member);
    list->member_count = BUFFER_COUNT(&list->member_store, listed_member);
    list->fits = BUFFER_ITEMS(&list->fit_store, listed_fit);
    list->fit_count = BUFFER_COUNT(&list->fit_store, listed_fit);
}

covey_status member_list_add(member_list *list, const training_data *data, listed_member member,
                             size_t first_fold, uint64_t seed, const fit_shape *shapes,
                             covey_error *error)
{
    member.first_fit = list->fit_count;
    member.level = list->stacked != NULL;
    member.output = target_output_of(&data->design.target, member.spec->quantile);
    list->posed = list->stacked ? list->stacked : &data->design.posed;
    for (size_t i = 0, fold = first_fold; i < member.fit_count; i++, fold++) {
        const feature_view *view = generated_view(&data->generated, member.spec, fold);
        listed_fit fit = {.member = list->member_count,
                          .order = {.shard = member.shard,
                                    .fold = fold,
                                    .seed = random_derive(seed, fold),
                                    .spec = member.spec->text,
                                    .view_hash = generated_view_hash(view)},
                          .shape = shapes[i]};
        fit.shape.posed = list->stacked ? list->stacked : &view->posed;
        if (fit.shape.posed->features.count == 0)
            return BAD_INPUT(
                error, "member \"%s\" would see no column, since %s", member.spec->text,
                member.spec->features == FEATURES_NONE ? "text needs generated features"
                                                       : "only gbt sees those of --monotone");
        buffer_put(&list->fit_store, &fit, 1, sizeof fit);
    }
    buffer_put(&list->member_store, &member, 1, sizeof member);
    view_lists(list);
    if (!member.is_distributed)
        list->pooled_fit_count = list->fit_count;
    return list->member_store.failed || list->fit_store.failed ? NO_MEMORY(error) : COVEY_OK;
}

/* Counting comes first, since the list would take gigabytes. */
static covey_status check_fit_count(const preset *wanted, size_t shards, size_t folds,
                                    covey_error *error)
{
    double fits = 0;
    for (size_t i = 0; i < wanted->member_count; i++) {
        const member_spec *spec = &wanted->members[i];
        fits += (double)spec->count * (double)(spec->span == SPAN_SHARD ? shards * folds : folds);
    }
    if (fits <= FIT_LIMIT)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "the job has %.0f fits, and the limit is %d. Ask for fewer members or folds, "
                     "or for a larger --shard-rows.",
                     fits, FIT_LIMIT);
}

/* Trees that may stop early usually do, so their greatest number says nothing of their size. */
static covey_status check_fit_size(const member_spec *spec, const fit_shape *shape,
                                   covey_error *error)
{
    fit_cost cost = spec->kind->cost(spec->settings, shape);
    double limit = cost.has_fixed_size ? WEIGHT_BYTE_LIMIT : TREE_BYTE_LIMIT;
    if (cost.fitted_bytes <= limit || (cost.may_stop_early && !cost.has_fixed_size))
        return COVEY_OK;
    return BAD_INPUT(error,
                     "member \"%s\": one fit would have a size of %s, and the limit is %s. %s",
                     spec->text, memory_text(cost.fitted_bytes).text, memory_text(limit).text,
                     cost.has_fixed_size ? "Make it narrower, or ignore some columns."
                                         : "Ask for fewer or smaller trees.");
}

/* Where some members belong, with a fit for each shape. */
typedef struct {
    size_t shard;
    bool is_distributed;
    fit_shape *shapes;
    size_t folds;
} member_place;

/* With folds there are fits enough for the pool, and they are too short to share. */
static bool belongs(const member_spec *spec, const member_place *place)
{
    return (spec->span != SPAN_SHARD) == (place->shard == ALL_SHARDS) &&
           (spec->span == SPAN_ALL && place->folds == 1) == place->is_distributed;
}

static covey_status add_members(member_list *list, const training_data *data, const preset *wanted,
                                const member_place *place, covey_error *error)
{
    uint64_t shard_seed = random_derive(data->design.seed, place->shard), ordinal = 0;
    if (list->batch > 0)
        shard_seed = random_derive(shard_seed, ~list->batch);
    for (size_t i = 0; place->folds > 0 && i < wanted->member_count; i++) {
        const member_spec *spec = &wanted->members[i];
        uint64_t first = ordinal;
        if ((spec->span != SPAN_SHARD) == (place->shard == ALL_SHARDS))
            ordinal += spec->count;
        if (!belongs(spec, place))
            continue;
        bool streams =
            spec->span == SPAN_TABLE || (spec->span == SPAN_ALL && spec->kind->distributes_stream);
        for (size_t fold = 0; fold < place->folds; fold++)
            place->shapes[fold].streamed_rows = streams ? prepared_shard_rows(&data->table, 0) : 0;
        TRY(check_fit_size(spec, place->shapes, error));
        listed_member member = {.spec = spec,
                                .shard = place->shard,
                                .fit_count = place->folds,
                                .is_distributed = place->is_distributed};
        for (uint64_t copy = first; copy < ordinal; copy++)
            TRY(member_list_add(list, data, member, 0, random_derive(shard_seed, copy),
                                place->shapes, error));
    }
    return COVEY_OK;
}

static covey_status add_shard(member_list *list, const training_data *data, const preset *wanted,
                              size_t shard, arena *memory, covey_error *error)
{
    member_place place = {.shard = shard};
    TRY(measure_folds(data, shard, memory, &place.shapes, &place.folds, error));
    return add_members(list, data, wanted, &place, error);
}

static covey_status add_whole_table(member_list *list, const training_data *data,
                                    const preset *wanted, size_t folds, arena *memory,
                                    covey_error *error)
{
    member_place place = {ALL_SHARDS, false, ARENA_ARRAY(memory, fit_shape, folds), folds};
    if (!place.shapes)
        return NO_MEMORY(error);
    for (size_t fold = 0; fold < folds; fold++) {
        fit_shape *shape = &place.shapes[fold];
        fit_view any = {.data = data, .fold = fold};
        table_stream rows = table_stream_of(&any, NULL);
        *shape = (fit_shape){.posed = &data->design.posed, .shard_rows = data->table.rows};
        table_stream_count(&rows, &shape->chosen_rows, &shape->held_out_rows);
        if (data->holding_out != HOLD_OUT_BY_FOLD)
            shape->held_out_rows = data->hold_out.rows.rows;
    }
    TRY(add_members(list, data, wanted, &place, error));
    place.is_distributed = true;
    return add_members(list, data, wanted, &place, error);
}

covey_status member_list_make(member_list *list, const training_data *data, const preset *wanted,
                              covey_error *error)
{
    size_t shards = data->table.shard_count, folds = training_data_view_shard(data, 0).folds.count;
    size_t sharded = 0;
    for (size_t i = 0; i < wanted->member_count; i++)
        sharded += wanted->members[i].span == SPAN_SHARD;
    TRY(check_fit_count(wanted, shards, folds, error));
    for (size_t shard = 0; sharded > 0 && shard < shards; shard++) {
        arena memory = {0};
        covey_status status = add_shard(list, data, wanted, shard, &memory, error);
        arena_release(&memory);
        training_data_drop_pages(data);
        TRY(status);
    }
    if (sharded == wanted->member_count)
        return COVEY_OK;
    arena memory = {0};
    covey_status status = add_whole_table(list, data, wanted, folds, &memory, error);
    arena_release(&memory);
    return status;
}

void member_list_keep(member_list *list, const bool *kept)
{
    size_t members = 0, fits = 0;
    list->pooled_fit_count = 0;
    for (size_t i = 0; i < list->member_count; i++) {
        listed_member member = list->members[i];
        for (size_t fold = 0; fold < member.fit_count; fold++) {
            listed_fit fit = list->fits[member.first_fit + fold];
            fit.member = members;
            if (kept[i])
                list->fits[fits++] = fit;
            else
                buffer_release(&fit.result);
        }
        if (!kept[i])
            continue;
        member.first_fit = fits - member.fit_count;
        list->members[members++] = member;
        if (!member.is_distributed)
            list->pooled_fit_count = fits;
    }
    list->member_store.size = members * sizeof *list->members;
    list->fit_store.size = fits * sizeof *list->fits;
    view_lists(list);
}

covey_status member_list_join(member_list *list, member_list *more, covey_error *error)
{
    for (size_t i = 0; i < more->member_count; i++) {
        listed_member member = more->members[i];
        member.first_fit += list->fit_count;
        buffer_put(&list->member_store, &member, 1, sizeof member);
    }
    for (size_t i = 0; i < more->fit_count; i++) {
        listed_fit *fit = buffer_extend(&list->fit_store, 1, sizeof *fit);
        if (!fit)
            break;
        *fit = more->fits[i];
        fit->member += list->member_count;
        fit->result = buffer_take(&more->fits[i].result);
    }
    view_lists(list);
    return list->member_store.failed || list->fit_store.failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status member_list_accept(member_list *list, size_t fit, buffer *result, covey_error *error)
{
    listed_fit *entry = &list->fits[fit];
    entry->result = buffer_take(result);
    if (!fit_outcome_view(&entry->result, list->posed, entry->shape.held_out_rows, &entry->outcome))
        return FAIL(error, COVEY_FAILED,
                    "the result of %s does not fit the table. Did the table change during the job?",
                    entry->order.spec);
    return COVEY_OK;
}

covey_status member_list_settle(member_list *list, size_t fit, covey_error *error)
{
    listed_fit *entry = &list->fits[fit];
    size_t size = entry->result.size;
    if (!list->spill || size <= list->result_room) {
        list->result_room -= size_min(size, list->result_room);
        return COVEY_OK;
    }
    TRY(file_write(list->spill, list->spill_size, entry->result.data, size, error));
    entry->is_spilled = true;
    entry->spill_offset = list->spill_size;
    list->spill_size += size;
    buffer_release(&entry->result);
    return COVEY_OK;
}

covey_status member_list_read(const member_list *list, const listed_fit *fit, result_part part,
                              arena *memory, const void **bytes, covey_error *error)
{
    result_extent extent = fit->outcome.parts[part];
    if (!fit->is_spilled) {
        *bytes = fit->result.data + extent.offset;
        return COVEY_OK;
    }
    void *room = arena_alloc(memory, extent.size, 1);
    *bytes = room;
    return room
               ? file_read(list->spill, fit->spill_offset + extent.offset, room, extent.size, error)
               : NO_MEMORY(error);
}

static json_t *describe_member(const member_list *list, const listed_member *member,
                               const target_encoding *target)
{
    double seconds = 0;
    for (size_t i = 0; i < member->fit_count; i++)
        seconds += list->fits[member->first_fit + i].seconds;
    json_t *shard =
        member->shard == ALL_SHARDS ? json_null() : json_integer((json_int_t)member->shard);
    return json_pack("{ss ss so so sf sf sI so*}", "member", member->spec->text, "kind",
                     member->spec->kind->name, "shard", shard, "score",
                     json_finite(target_score(target, member->output, member->loss)), "weight",
                     member->weight, "seconds", seconds, "level", (json_int_t)member->level,
                     "quantile", member->output > 0 ? json_real(member->spec->quantile) : NULL);
}

static json_t *describe_fit(const member_list *list, const listed_fit *fit)
{
    return json_pack(
        "{ss sI sI si sI sf sf sb sb}", "kind", list->members[fit->member].spec->kind->name,
        "member", (json_int_t)fit->member, "fold", (json_int_t)fit->order.fold, "rank", fit->rank,
        "rounds", (json_int_t)fit->outcome.rounds, "predicted_seconds", fit->predicted_seconds,
        "seconds", fit->seconds, "resumed", fit->resumed, "cut_short", fit->outcome.cut_short);
}

json_t *member_list_describe(const member_list *list, const target_encoding *target)
{
    json_t *members = json_array(), *tasks = json_array();
    for (size_t i = 0; i < list->member_count; i++)
        json_push(&members, describe_member(list, &list->members[i], target));
    for (size_t i = 0; i < list->fit_count; i++)
        json_push(&tasks, describe_fit(list, &list->fits[i]));
    return json_pack("{so so}", "members", members, "tasks", tasks);
}

void member_list_release(member_list *list)
{
    for (size_t i = 0; i < list->fit_count; i++)
        buffer_release(&list->fits[i].result);
    buffer_release(&list->fit_store);
    buffer_release(&list->member_store);
    *list = (member_list){0};
}
