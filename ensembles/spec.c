#include "ensembles/spec.h"

#include "src/base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const setting count_setting = {"count", SETTING_WHOLE, offsetof(member_spec, count),
                                      1,       10000,         NULL};
static const setting span_setting = {"span", SETTING_WORD, offsetof(member_spec, span),
                                     .words = (const char *const[]){"shard", "all", "table", NULL}};

static const setting features_setting = {"features", SETTING_WORD, offsetof(member_spec, features),
                                         .words =
                                             (const char *const[]){"basic", "none", "all", NULL}};
static const setting quantile_setting = {
    "quantile",     SETTING_REAL,       offsetof(member_spec, quantile),
    LEAST_QUANTILE, 1 - LEAST_QUANTILE, NULL};

/* The names on offer, for a message about one that isn't. */
typedef struct {
    suggestion nearest;
    char list[SPEC_TEXT_LIMIT];
} choices;

static void offer(choices *known, const char *name)
{
    size_t used = strlen(known->list);
    snprintf(known->list + used, sizeof known->list - used, "%s%s", used ? ", " : "", name);
    suggestion_offer(&known->nearest, name);
}

static covey_status find_kind(const char *name, member_spec *spec, covey_error *error)
{
    spec->kind = learner_kind_named(name);
    if (spec->kind)
        return COVEY_OK;
    choices known = {.nearest.typed = name};
    for (size_t i = 0; learner_kind_at(i); i++)
        offer(&known, learner_kind_at(i)->name);
    return BAD_INPUT(error, "there is no kind \"%s\". The kinds are %s.%s", name, known.list,
                     known.nearest.hint);
}

static bool read_bounded(const setting *wanted, const char *text, double *value)
{
    return text_to_number(text, value) && *value >= wanted->lowest && *value <= wanted->highest &&
           (wanted->type == SETTING_REAL || *value == floor(*value));
}

static covey_status read_layers(const setting *wanted, char *text, layer_list *layers,
                                covey_error *error)
{
    *layers = (layer_list){0};
    while (text) {
        double width;
        if (layers->count == LAYER_LIMIT || !read_bounded(wanted, strsep(&text, "x"), &width))
            return BAD_INPUT(error, "%s must be up to %d widths from %.0f to %.0f, as in 256x256",
                             wanted->name, LAYER_LIMIT, wanted->lowest, wanted->highest);
        layers->widths[layers->count++] = (uint32_t)width;
    }
    return COVEY_OK;
}

static covey_status read_word(const setting *wanted, const char *text, uint32_t *index,
                              covey_error *error)
{
    for (*index = 0; wanted->words[*index]; ++*index)
        if (strcmp(wanted->words[*index], text) == 0)
            return COVEY_OK;

    choices known = {.nearest.typed = text};
    for (size_t i = 0; wanted->words[i]; i++)
        offer(&known, wanted->words[i]);
    return BAD_INPUT(error, "%s must be one of %s, not \"%s\".%s", wanted->name, known.list, text,
                     known.nearest.hint);
}

static covey_status read_value(const setting *wanted, char *text, void *owner, covey_error *error)
{
    void *field = (char *)owner + wanted->offset;
    double value;
    if (wanted->type == SETTING_LAYERS)
        return read_layers(wanted, text, field, error);
    if (wanted->type == SETTING_WORD)
        return read_word(wanted, text, field, error);
    if (!read_bounded(wanted, text, &value))
        return BAD_INPUT(error, "%s must be a %snumber from %.10g to %.10g, not \"%s\"",
                         wanted->name, wanted->type == SETTING_WHOLE ? "whole " : "",
                         wanted->lowest, wanted->highest, text);
    if (wanted->type == SETTING_WHOLE)
        *(uint32_t *)field = (uint32_t)value;
    else
        *(double *)field = value;
    return COVEY_OK;
}

static covey_status refuse_setting(const learner_kind *kind, const char *name, covey_error *error)
{
    choices known = {.nearest.typed = name};
    for (size_t i = 0; i < kind->setting_count; i++)
        offer(&known, kind->settings[i].name);
    offer(&known, count_setting.name);
    offer(&known, features_setting.name);
    if (kind->distributed_defaults)
        offer(&known, span_setting.name);
    return BAD_INPUT(error, "%s has no setting \"%s\". It has %s.%s", kind->name, name, known.list,
                     known.nearest.hint);
}

const setting *spec_find_setting(const learner_kind *kind, const char *name)
{
    for (size_t i = 0; kind && i < kind->setting_count; i++)
        if (strcmp(kind->settings[i].name, name) == 0)
            return &kind->settings[i];
    return NULL;
}

static covey_status apply_setting(member_spec *spec, char *assignment, covey_error *error)
{
    const char *name = strsep(&assignment, "=");
    if (!assignment)
        return BAD_INPUT(error, "\"%s\" needs a value, as in KIND:key=value,key=value", name);
    if (strcmp(name, count_setting.name) == 0)
        return read_value(&count_setting, assignment, spec, error);

    size_t used = strlen(spec->text);
    snprintf(spec->text + used, sizeof spec->text - used, "%c%s=%s",
             strchr(spec->text, ':') ? ',' : ':', name, assignment);
    const setting *const common[] = {&span_setting, &features_setting, &quantile_setting};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (strcmp(name, common[i]->name) == 0)
            return read_value(common[i], assignment, spec, error);

    const setting *own = spec_find_setting(spec->kind, name);
    return own ? read_value(own, assignment, spec->settings, error)
               : refuse_setting(spec->kind, name, error);
}

static bool can_span(const learner_kind *kind, member_span span)
{
    return span == SPAN_SHARD ||
           (span == SPAN_ALL ? kind->distributed_defaults != NULL : kind->streams);
}

static covey_status refuse_span(const member_spec *spec, covey_error *error)
{
    choices able = {.nearest.typed = ""};
    for (size_t i = 0; learner_kind_at(i); i++)
        if (can_span(learner_kind_at(i), spec->span))
            offer(&able, learner_kind_at(i)->name);
    return BAD_INPUT(error,
                     "%s can't span %s; these kinds can: %s. Drop span=%s, or raise "
                     "--shard-rows to give it more rows.",
                     spec->kind->name, spec->span == SPAN_ALL ? "all ranks" : "the table",
                     able.list, span_setting.words[spec->span]);
}

static covey_status apply_settings(const char *text, const void *defaults, member_spec *spec,
                                   covey_error *error)
{
    char copy[SPEC_TEXT_LIMIT], *rest = copy;
    snprintf(copy, sizeof copy, "%s", text ? text : "");
    snprintf(spec->text, sizeof spec->text, "%s", spec->kind->name);
    memcpy(spec->settings, defaults, spec->kind->settings_size);
    while (rest && *rest)
        TRY(apply_setting(spec, strsep(&rest, ","), error));
    return COVEY_OK;
}

/* The span may come last, yet it chooses the defaults, so a distributed member is read twice. */
static covey_status parse_without_spaces(char *rest, member_spec *spec, covey_error *error)
{
    *spec = (member_spec){.count = 1};
    TRY(find_kind(strsep(&rest, ":"), spec, error));
    TRY(apply_settings(rest, spec->kind->defaults, spec, error));
    if (!can_span(spec->kind, spec->span))
        return refuse_span(spec, error);
    if (spec->span != SPAN_ALL)
        return COVEY_OK;
    if (!spec->kind->distributes_stream)
        spec->features = FEATURES_NONE;
    TRY(apply_settings(rest, spec->kind->distributed_defaults, spec, error));
    if (!spec->kind->distributes_stream && spec->features != FEATURES_NONE)
        return BAD_INPUT(error,
                         "with span=all, %s sees no generated features. Drop one of the two.",
                         spec->kind->name);
    return COVEY_OK;
}

covey_status spec_parse(const char *text, member_spec *spec, covey_error *error)
{
    char compact[SPEC_TEXT_LIMIT] = {0};
    if (strlen(text) >= sizeof compact)
        return BAD_INPUT(error, "a member may have at most %d characters", SPEC_TEXT_LIMIT - 1);
    for (size_t from = 0, to = 0; text[from]; from++)
        if (text[from] != ' ')
            compact[to++] = text[from];
    covey_error cause;
    if (parse_without_spaces(compact, spec, &cause) != COVEY_OK)
        return BAD_INPUT(error, "member \"%s\": %s", text, cause.message);
    return COVEY_OK;
}

static bool names_setting(const char *settings, const char *assignment)
{
    size_t length = strcspn(assignment, "=") + 1;
    for (const char *each = settings; each; each = strchr(each, ',')) {
        each += *each == ',';
        if (strncmp(each, assignment, length) == 0)
            return true;
    }
    return false;
}

covey_status spec_change(const member_spec *spec, const char *settings, member_spec *changed,
                         covey_error *error)
{
    char own[SPEC_TEXT_LIMIT], text[2 * SPEC_TEXT_LIMIT], *rest = own;
    memcpy(own, spec->text, sizeof own);
    int used = snprintf(text, sizeof text, "%s:", strsep(&rest, ":"));
    for (const char *assignment; (assignment = strsep(&rest, ","));)
        if (!names_setting(settings, assignment))
            used += snprintf(text + used, sizeof text - (size_t)used, "%s,", assignment);
    snprintf(text + used, sizeof text - (size_t)used, "%s", settings);
    uint32_t count = spec->count;
    TRY(spec_parse(text, changed, error));
    changed->count = count;
    return COVEY_OK;
}

covey_status spec_without_stopping(const member_spec *spec, double rounds, double most_rounds,
                                   member_spec *fixed, covey_error *error)
{
    const learner_kind *kind = spec->kind;
    *fixed = *spec;
    for (size_t i = 0; kind->rounds_setting && i < kind->setting_count; i++) {
        if (strcmp(kind->settings[i].name, "patience") != 0)
            continue;
        uint32_t patience;
        memcpy(&patience, spec->settings + kind->settings[i].offset, sizeof patience);
        char settings[64];
        snprintf(settings, sizeof settings, "%s=%.0f", kind->rounds_setting,
                 rounds < most_rounds ? fmax(rounds - patience, 1) : rounds);
        return spec_change(spec, settings, fixed, error);
    }
    return COVEY_OK;
}

covey_status spec_draw(const learner_kind *kind, size_t turn, random_stream *random,
                       member_spec *spec, covey_error *error)
{
    practice_draft drawn = {.random = random};
    buffer_append(&drawn.text, kind->name);
    buffer_append(&drawn.text, ":");
    if (kind->practice[turn])
        kind->practice[turn](&drawn);
    buffer_put(&drawn.text, "", 1, 1);
    covey_status status = buffer_status(&drawn.text, error);
    if (status == COVEY_OK)
        status = spec_parse((const char *)drawn.text.data, spec, error);
    buffer_release(&drawn.text);
    return status;
}
