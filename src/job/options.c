#include "src/job/options.h"

#include "coding/algebra/code.h"
#include "ensembles/spec.h"
#include "src/base/quantity.h"
#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/table/store/prepared.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct option option;

/* `text` lives as long as the options, and `field` is the option's own. */
typedef covey_status option_parser(const option *about, const char *text, void *field,
                                   arena *memory, covey_error *error);

struct option {
    const char *name;
    option_parser *parse;
    size_t offset;
    uint64_t lowest, highest; /* of a whole number */
    const char *choices;      /* for text, unless any will do: "one|two" */
};

static bool is_among(const char *text, const char *choices)
{
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        if (length == strlen(text) && strncmp(choices, text, length) == 0)
            return true;
    }
    return false;
}

enum { CHOICES_LIMIT = 256 };

static covey_status refuse_choice(const option *about, const char *text, covey_error *error)
{
    char choices[CHOICES_LIMIT];
    snprintf(choices, sizeof choices, "%s", about->choices);
    suggestion nearest = {.typed = text};
    for (char *rest = choices; rest;)
        suggestion_offer(&nearest, strsep(&rest, "|"));
    return BAD_INPUT(error, "--%s must be one of %s, not \"%s\".%s", about->name, about->choices,
                     text, nearest.hint);
}

static covey_status parse_text(const option *about, const char *text, void *field, arena *memory,
                               covey_error *error)
{
    (void)memory;
    if (about->choices && !is_among(text, about->choices))
        return refuse_choice(about, text, error);
    *(const char **)field = text;
    return COVEY_OK;
}

static covey_status parse_code(const option *about, const char *text, void *field, arena *memory,
                               covey_error *error)
{
    char choices[CHOICES_LIMIT] = "auto|scalapack";
    for (size_t i = 0; code_at(i); i++) {
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "|%s", code_name(code_at(i)));
    }
    return parse_text(&(option){.name = about->name, .choices = choices}, text, field, memory,
                      error);
}

/* An unset variable in a job script gives an empty path, and an empty folder would mean "/". */
static covey_status parse_path_or_stream(const option *about, const char *text, void *field,
                                         arena *memory, covey_error *error)
{
    if (!*text)
        return BAD_INPUT(error, "--%s needs a path, but its value is empty", about->name);
    return parse_text(about, text, field, memory, error);
}

static covey_status parse_path(const option *about, const char *text, void *field, arena *memory,
                               covey_error *error)
{
    if (strcmp(text, "-") == 0)
        return BAD_INPUT(error, "--%s needs a path: it can't be a standard stream", about->name);
    return parse_path_or_stream(about, text, field, memory, error);
}

static covey_status parse_list(const option *about, const char *text, void *field, arena *memory,
                               covey_error *error)
{
    (void)about;
    text_list *list = field;
    if ((list->count & (list->count - 1)) == 0) { /* full: its room is a power of two */
        const char **items = ARENA_ARRAY(memory, const char *, size_max(2 * list->count, 1));
        if (!items)
            return NO_MEMORY(error);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = text;
    return COVEY_OK;
}

static covey_status parse_member(const option *about, const char *text, void *field, arena *memory,
                                 covey_error *error)
{
    member_spec spec;
    TRY(spec_parse(text, &spec, error));
    return parse_list(about, text, field, memory, error);
}

static covey_status parse_switch(const option *about, const char *text, void *field, arena *memory,
                                 covey_error *error)
{
    (void)memory;
    if (!is_among(text, "true|false"))
        return BAD_INPUT(error, "%s must be true or false, not \"%s\"", about->name, text);
    *(bool *)field = strcmp(text, "true") == 0;
    return COVEY_OK;
}

static covey_status parse_whole(const option *about, const char *text, void *field, arena *memory,
                                covey_error *error)
{
    (void)memory;
    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    bool digits_only = *text && text[strspn(text, "0123456789")] == '\0';
    if (!digits_only || errno != 0 || value < about->lowest || value > about->highest)
        return BAD_INPUT(error,
                         "--%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                         about->name, about->lowest, about->highest, text);
    *(uint64_t *)field = value;
    return COVEY_OK;
}

static covey_status parse_optional_whole(const option *about, const char *text, void *field,
                                         arena *memory, covey_error *error)
{
    optional_whole *number = field;
    TRY(parse_whole(about, text, &number->value, memory, error));
    number->given = true;
    return COVEY_OK;
}

static covey_status parse_size(const option *about, const char *text, void *field, arena *memory,
                               covey_error *error)
{
    (void)memory;
    double bytes;
    if (!quantity_to_bytes(text, &bytes))
        return BAD_INPUT(error, "--%s must be a size such as 512M or 4G, not \"%s\"", about->name,
                         text);
    *(double *)field = bytes;
    return COVEY_OK;
}

static covey_status parse_duration(const option *about, const char *text, void *field,
                                   arena *memory, covey_error *error)
{
    (void)memory;
    double seconds;
    if (!quantity_to_seconds(text, &seconds))
        return BAD_INPUT(error, "--%s must be a time such as 90s, 15m, 2h or 1:30:00, not \"%s\"",
                         about->name, text);
    *(double *)field = seconds;
    return COVEY_OK;
}

#define FIELD(name) .offset = offsetof(covey_options, name)

static const option known[] = {
    {"delimiter", parse_text, FIELD(reading.delimiter)},
    {"decimal", parse_text, FIELD(reading.decimal)},
    {"thousands", parse_text, FIELD(reading.thousands)},
    {"encoding", parse_text, FIELD(reading.encoding)},
    {"no-header", parse_switch, FIELD(reading.no_header)},
    {"na", parse_list, FIELD(reading.na)},
    {"categorical", parse_list, FIELD(reading.categorical)},
    {"ignore", parse_list, FIELD(reading.ignore)},

    {"output", parse_path_or_stream, FIELD(output)},
    {"scratch", parse_path, FIELD(scratch)},
    {"trace", parse_path, FIELD(trace)},
    {"no-trace", parse_switch, FIELD(no_trace)},
    {"raw-text", parse_switch, FIELD(raw_text)},
    {"threads", parse_whole, FIELD(threads), 1, 4096},

    {"target", parse_text, FIELD(target)},
    {"task", parse_text, FIELD(task), .choices = "classify|regress"},
    {"weight", parse_text, FIELD(weight)},
    {"group", parse_text, FIELD(group)},
    {"valid", parse_path, FIELD(valid)},
    {"preset", parse_text, FIELD(preset), .choices = "fast|default|best"},
    {"member", parse_member, FIELD(members)},
    {"stack", parse_switch, FIELD(stack)},
    {"folds", parse_whole, FIELD(folds), 1, 100},
    {"shard-rows", parse_whole, FIELD(shard_rows), 1, SHARD_ROW_LIMIT},
    {"seed", parse_whole, FIELD(seed), 0, UINT64_MAX},

    {"mode", parse_text, FIELD(mode), .choices = "auto|data|model|coded"},
    {"keep", parse_list, FIELD(keep)},
    {"predict", parse_path, FIELD(predict)},

    {"counters", parse_text, FIELD(counters)},
    {"prometheus", parse_path, FIELD(prometheus)},
    {"chrome", parse_path, FIELD(chrome)},
    {"database", parse_path, FIELD(database)},

    {"history", parse_text, FIELD(history)},
    {"no-history", parse_switch, FIELD(no_history)},
    {"schedule", parse_text, FIELD(schedule), .choices = "longest|fifo"},
    {"time-limit", parse_duration, FIELD(time_limit)},

    {"tolerate", parse_optional_whole, FIELD(tolerate), 0, 1000000},
    {"code", parse_code, FIELD(code)},
    {"split", parse_text, FIELD(split)},
    {"transpose-a", parse_switch, FIELD(transpose_a)},
    {"transpose-b", parse_switch, FIELD(transpose_b)},

    {"matmul", parse_text, FIELD(matmul)},
    {"precision", parse_text, FIELD(precision), .choices = "float64|float32"},
    {"workers", parse_text, FIELD(workers)},
    {"ranks", parse_whole, FIELD(ranks), 1, 200000},
    {"memory", parse_size, FIELD(memory_limit)},
    {"machine-time", parse_duration, FIELD(machine_time)},
    {"transfer-rate", parse_size, FIELD(transfer_rate)},
};

covey_status covey_options_create(covey_options **options, covey_error *error)
{
    *options = calloc(1, sizeof **options);
    return *options ? COVEY_OK : NO_MEMORY(error);
}

static covey_status set_option(covey_options *options, const option *about, const char *value,
                               covey_error *error)
{
    if (!value)
        return BAD_INPUT(error, "--%s needs a value", about->name);
    const char *copy = arena_printf(&options->memory, "%s", value);
    if (!copy)
        return NO_MEMORY(error);
    return about->parse(about, copy, (char *)options + about->offset, &options->memory, error);
}

covey_status covey_options_set(covey_options *options, const char *name, const char *value,
                               covey_error *error)
{
    suggestion nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(known[i].name, name) == 0)
            return set_option(options, &known[i], value, error);
        suggestion_offer(&nearest, known[i].name);
    }
    return BAD_INPUT(error, "there is no option \"%s\".%s", name, nearest.hint);
}

void covey_options_set_listener(covey_options *options, covey_listener function, void *user)
{
    options->reading.audience = (listener){function, user};
}

void covey_options_free(covey_options *options)
{
    if (options)
        arena_release(&options->memory);
    free(options);
}

const covey_options *options_or_defaults(const covey_options *options)
{
    static const covey_options defaults = {0};
    return options ? options : &defaults;
}

const read_options *options_reading(const covey_options *options)
{
    return &options_or_defaults(options)->reading;
}

covey_status options_tolerance(const covey_options *options, int ranks, size_t *tolerance,
                               covey_error *error)
{
    optional_whole wanted = options_or_defaults(options)->tolerate;
    *tolerance = wanted.given ? wanted.value : ranks > 1;
    if (*tolerance < (size_t)ranks)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "--tolerate %zu needs at least %zu ranks. With %d, it can be at most %d.",
                     *tolerance, *tolerance + 1, ranks, ranks - 1);
}
