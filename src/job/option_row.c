#include "src/job/option_row.h"

#include "ensembles/spec_space.h"
#include "src/base/json.h"
#include "src/base/quantity.h"
#include "src/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[512];
} name_list;

/* `first`, which may be NULL, and then the names of the row's function. */
static name_list list_names(const char *first, const option_row *row, const char *joint,
                            const char *last_joint)
{
    name_list list;
    snprintf(list.text, sizeof list.text, "%s", first ? first : "");
    for (size_t i = 0; row->name_at && row->name_at(i); i++) {
        size_t used = strlen(list.text);
        const char *before = row->name_at(i + 1) ? joint : last_joint;
        snprintf(list.text + used, sizeof list.text - used, "%s%s", used > 0 ? before : "",
                 row->name_at(i));
    }
    return list;
}

static name_list choices_of(const option_row *row)
{
    return list_names(row->choices, row, "|", "|");
}

static covey_status check_choice(const option_row *row, const char *text, covey_error *error)
{
    name_list choices = choices_of(row);
    if (!*choices.text)
        return COVEY_OK;
    suggestion nearest = {.typed = text};
    for (char *rest = choices.text, *choice; (choice = strsep(&rest, "|"));) {
        size_t length = row->takes_parameter ? strcspn(text, ":") : strlen(text);
        if (length == strlen(choice) && strncmp(choice, text, length) == 0)
            return COVEY_OK;
        suggestion_offer(&nearest, choice);
    }
    return BAD_INPUT(error, "--%s must be one of %s, not \"%s\".%s", row->name,
                     choices_of(row).text, text, nearest.hint);
}

/* An unset variable in a job script gives an empty path, and an empty folder would mean "/". */
static covey_status check_path(const option_row *row, const char *text, covey_error *error)
{
    if (row->type != OPTION_OUTPUT && strcmp(text, "-") == 0)
        return BAD_INPUT(error, "--%s needs a path: it can't be a standard stream", row->name);
    return *text ? COVEY_OK
                 : BAD_INPUT(error, "--%s needs a path, but its value is empty", row->name);
}

static covey_status append(const char *text, text_list *list, arena *memory, covey_error *error)
{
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

static covey_status parse_whole(const option_row *row, const char *text, uint64_t *field,
                                covey_error *error)
{
    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    bool digits_only = *text && text[strspn(text, "0123456789")] == '\0';
    if (!digits_only || errno != 0 || value < row->range[0] || value > row->range[1])
        return BAD_INPUT(error,
                         "--%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                         row->name, row->range[0], row->range[1], text);
    *field = value;
    return COVEY_OK;
}

static covey_status parse_quantity(const option_row *row, const char *text, double *field,
                                   covey_error *error)
{
    bool is_size = row->type == OPTION_SIZE;
    double value;
    if (!(is_size ? quantity_to_bytes : quantity_to_seconds)(text, &value))
        return BAD_INPUT(
            error, "--%s must be %s, not \"%s\"", row->name,
            is_size ? "a size such as 512M or 4G" : "a time such as 90s, 15m, 2h or 1:30:00", text);
    *field = value;
    return COVEY_OK;
}

covey_status option_set(const option_row *row, const char *text, covey_options *options,
                        covey_error *error)
{
    void *field = (char *)options + row->offset;
    switch (row->type) {
    case OPTION_SWITCH:
        if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
            return BAD_INPUT(error, "%s must be true or false, not \"%s\"", row->name, text);
        *(bool *)field = strcmp(text, "true") == 0;
        return COVEY_OK;
    case OPTION_MEMBER:
        TRY(spec_space_check(text, error));
        return append(text, field, &options->memory, error);
    case OPTION_LIST:
        return append(text, field, &options->memory, error);
    case OPTION_WHOLE:
        return parse_whole(row, text, field, error);
    case OPTION_OPTIONAL_WHOLE:
        TRY(parse_whole(row, text, &((optional_whole *)field)->value, error));
        ((optional_whole *)field)->given = true;
        return COVEY_OK;
    case OPTION_SIZE:
    case OPTION_TIME:
        return parse_quantity(row, text, field, error);
    default:
        TRY(row->type == OPTION_TEXT ? check_choice(row, text, error)
                                     : check_path(row, text, error));
        *(const char **)field = text;
        return COVEY_OK;
    }
}

/* Names that end the sentence get an "and". */
static json_t *help_of(const option_row *row, const char *help)
{
    const char *gap = strstr(help, "%s");
    if (!gap)
        return json_string(help);
    const char *rest = gap + strlen("%s");
    return json_sprintf("%.*s%s%s", (int)(gap - help), help,
                        list_names(NULL, row, ", ", *rest ? ", " : " and ").text, rest);
}

json_t *option_describe(const option_row *row, const option_row *shown, const char *group)
{
    static const char *const types[] = {
        [OPTION_SWITCH] = "switch", [OPTION_TEXT] = "text",
        [OPTION_LIST] = "list",     [OPTION_MEMBER] = "list",
        [OPTION_PATH] = "path",     [OPTION_OUTPUT] = "path",
        [OPTION_WHOLE] = "whole",   [OPTION_OPTIONAL_WHOLE] = "whole",
        [OPTION_SIZE] = "size",     [OPTION_TIME] = "time"};
    shown = shown->help ? shown : row;
    name_list choices = choices_of(row);
    json_t *placeholder = json_string(shown->placeholder ? shown->placeholder : choices.text);
    json_t *listed = json_array();
    for (char *rest = choices.text; rest && *rest;)
        json_push(&listed, json_string(strsep(&rest, "|")));
    return json_pack("{ss so ss so so}", "type", types[row->type], "choices", listed, "group",
                     group, "placeholder", placeholder, "help", help_of(row, shown->help));
}
