#include "src/train/member_choice.h"

#include "ensembles/spec_space.h"
#include "src/base/text.h"

#include <stdio.h>

/* Of a preset's members, the first so many learn each quantile too. */
enum { QUANTILE_MEMBERS = 3, SPACE_STREAM = 0x7370 };

/* A space gives as many different members as its count. */
static covey_status list_named(const covey_options *options, arena *memory, preset *members,
                               buffer *specs, covey_error *error)
{
    random_stream random = {random_derive(options->seed, SPACE_STREAM)};
    members->spaces = (text_list){ARENA_ARRAY(memory, const char *, options->members.count), 0};
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < options->members.count; i++) {
        const char *text = options->members.items[i];
        bool is_space = spec_is_space(text);
        if (is_space)
            members->spaces.items[members->spaces.count++] = text;
        for (size_t drawn = 0, count = 1; drawn < count; drawn++) {
            member_spec spec;
            TRY(spec_space_draw(text, NULL, &random, &spec, error));
            count = is_space ? spec.count : 1;
            spec.count = is_space ? 1 : spec.count;
            buffer_put(specs, &spec, 1, sizeof spec);
        }
    }
    return buffer_status(specs, error);
}

static covey_status check_outputs(const target_encoding *target, const buffer *specs,
                                  bool has_member[1 + QUANTILE_LIMIT], covey_error *error)
{
    for (size_t i = 0; i < BUFFER_COUNT(specs, member_spec); i++) {
        const member_spec *spec = BUFFER_ITEMS(specs, member_spec) + i;
        if (spec->quantile > 0 && target_output_of(target, spec->quantile) == 0)
            return BAD_INPUT(error, "member \"%s\": its quantile is not among --quantiles",
                             spec->text);
        has_member[target_output_of(target, spec->quantile)] = true;
    }
    if (has_member[0])
        return COVEY_OK;
    return BAD_INPUT(error, "every member learns a quantile. Add one without, for the prediction.");
}

/* Each is followed by its quantiles' members, so that a time limit leaves every output some. */
static covey_status add_quantiles(const target_encoding *target, const buffer *specs, size_t most,
                                  buffer *all, covey_error *error)
{
    bool has_member[1 + QUANTILE_LIMIT] = {false};
    TRY(check_outputs(target, specs, has_member, error));
    for (size_t i = 0; i < BUFFER_COUNT(specs, member_spec); i++) {
        const member_spec *spec = BUFFER_ITEMS(specs, member_spec) + i;
        buffer_put(all, spec, 1, sizeof *spec);
        for (size_t k = 0; i < most && spec->quantile == 0 && k < target->quantile_count; k++) {
            member_spec changed;
            char setting[64];
            snprintf(setting, sizeof setting, "quantile=%s",
                     text_from_number(target->quantiles[k]).text);
            TRY(spec_change(spec, setting, &changed, error));
            if (!has_member[k + 1])
                buffer_put(all, &changed, 1, sizeof changed);
        }
    }
    return buffer_status(all, error);
}

static void tell_of_blind_members(const covey_options *options, const buffer *specs)
{
    for (size_t i = 0; i < BUFFER_COUNT(specs, member_spec); i++) {
        const member_spec *spec = BUFFER_ITEMS(specs, member_spec) + i;
        if (!spec->kind->keeps_directions)
            listener_note(&options->reading.audience,
                          "%s can't keep to --monotone, so it does without those columns",
                          spec->text);
    }
}

static covey_status choose(const covey_options *options, training_data *data, preset *members,
                           buffer *specs, buffer *all, covey_error *error)
{
    const training_design *design = &data->design;
    bool are_named = options->members.count > 0;
    preset_shape shape = {&design->posed, design->rows, data->table.shard_count};
    TRY(preset_choose(options->preset, &shape, &data->memory, members, error));
    if (are_named)
        TRY(list_named(options, &data->memory, members, specs, error));
    else
        buffer_put(specs, members->members, members->member_count, sizeof(member_spec));
    TRY(buffer_status(specs, error));
    if (are_named && design_has_directions(design))
        tell_of_blind_members(options, specs);
    TRY(add_quantiles(&design->target, specs, are_named ? SIZE_MAX : QUANTILE_MEMBERS, all, error));
    members->members = arena_copy(&data->memory, all->data, all->size, 1);
    members->member_count = BUFFER_COUNT(all, member_spec);
    return members->members ? COVEY_OK : NO_MEMORY(error);
}

covey_status member_choice_make(const covey_options *options, training_data *data, preset *members,
                                covey_error *error)
{
    buffer specs = {0}, all = {0};
    covey_status status = choose(options, data, members, &specs, &all, error);
    buffer_release(&specs);
    buffer_release(&all);
    return status;
}
