#include "ensembles/spec_space.h"

#include "src/base/text.h"

#include <stdio.h>

/* Near a member: the deviation of a step, as a share of its range, and how often a choice stays. */
static const double STEP_SHARE = 0.2, STAYING_SHARE = 0.6;

typedef struct {
    char text[SPEC_TEXT_LIMIT];
} setting_text;

bool spec_is_space(const char *text)
{
    return strstr(text, "..") || strchr(text, '|');
}

/* Empty if the spec doesn't name it. */
static setting_text value_in(const char *spec, const char *name)
{
    setting_text value = {""};
    size_t length = strlen(name);
    for (const char *next = strchr(spec, ':'); next; next = strchr(next, ',')) {
        next += 1 + strspn(next + 1, " ");
        if (strncmp(next, name, length) != 0)
            continue;
        const char *sign = next + length + strspn(next + length, " ");
        if (*sign == '=')
            snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(sign + 1, ","), sign + 1);
    }
    return value;
}

bool spec_space_offers(const char *text, const char *name, const char *word)
{
    return strstr(value_in(text, name).text, word) != NULL;
}

/* With `random` it draws, and without it takes the ends and choices in turn. */
typedef struct {
    const member_spec *near;
    random_stream *random;
    size_t turn;
} picker;

static const char *pick_choice(const picker *how, char *choices, const char *nears)
{
    const char *items[SPEC_TEXT_LIMIT];
    size_t count = 0;
    do
        items[count++] = strsep(&choices, "|");
    while (choices);
    if (!how->random)
        return items[how->turn % count];
    for (size_t i = 0; i < count; i++)
        if (strcmp(items[i], nears) == 0 && random_uniform(how->random) < STAYING_SHARE)
            return items[i];
    return items[random_below(how->random, count)];
}

static double pick_number(const picker *how, double low, double high, bool is_whole,
                          const char *nears)
{
    if (!how->random || low == high)
        return how->turn % 2 ? high : low;
    double from = low > 0 ? log(low) : 0, to = low > 0 ? log(high) : high, near;
    double place = from + (to - from) * random_uniform(how->random);
    if (text_to_number(nears, &near) && (near > 0 || low == 0))
        place =
            (low > 0 ? log(near) : near) + STEP_SHARE * (to - from) * random_normal(how->random);
    double value = low > 0 ? exp(place) : place, scale = 1;
    while (!is_whole && value > 0 && value * scale < 10)
        scale *= 10;
    return fmin(fmax(round(value * scale) / scale, low), high);
}

static covey_status put_setting(const picker *how, const learner_kind *kind, char *assignment,
                                buffer *spec, covey_error *error)
{
    const char *name = strsep(&assignment, "=");
    buffer_append(spec, name);
    if (!assignment)
        return COVEY_OK;
    buffer_append(spec, "=");
    setting_text nears = value_in(how->near ? how->near->text : "", name);
    char *dots = strstr(assignment, "..");
    if (spec_is_space(assignment) && strstr(" count span quantile ", name))
        return BAD_INPUT(error, "%s can't be searched", name);
    if (!dots) {
        buffer_append(spec, pick_choice(how, assignment, nears.text));
        return COVEY_OK;
    }
    double low, high;
    *dots = '\0';
    if (!text_to_number(assignment, &low) || !text_to_number(dots + 2, &high) ||
        !(low >= 0 && low <= high && isfinite(high)))
        return BAD_INPUT(error,
                         "the range of %s must be two numbers in order, as in 8..256; for words "
                         "and layers, list choices as in a|b",
                         name);
    const setting *drawn = spec_find_setting(kind, name);
    bool is_whole = drawn && drawn->type != SETTING_REAL;
    buffer_append(spec, text_from_number(pick_number(how, low, high, is_whole, nears.text)).text);
    return COVEY_OK;
}

static covey_status pick(const picker *how, const char *text, member_spec *picked,
                         covey_error *error)
{
    if (!spec_is_space(text) || strlen(text) >= SPEC_TEXT_LIMIT)
        return spec_parse(text, picked, error);
    char compact[SPEC_TEXT_LIMIT] = {0}, *rest = compact;
    for (size_t from = 0, to = 0; text[from]; from++)
        if (text[from] != ' ')
            compact[to++] = text[from];
    buffer spec = {0};
    covey_error cause = {0};
    covey_status status = COVEY_OK;
    buffer_append(&spec, strsep(&rest, ":"));
    const learner_kind *kind = learner_kind_named(compact);
    for (const char *joint = ":"; status == COVEY_OK && rest; joint = ",") {
        buffer_append(&spec, joint);
        status = put_setting(how, kind, strsep(&rest, ","), &spec, &cause);
    }
    buffer_put(&spec, "", 1, 1);
    if (status != COVEY_OK)
        status = BAD_INPUT(error, "member \"%s\": %s", text, cause.message);
    else
        status =
            spec.failed ? NO_MEMORY(error) : spec_parse((const char *)spec.data, picked, error);
    buffer_release(&spec);
    return status;
}

covey_status spec_space_check(const char *text, covey_error *error)
{
    size_t turns = 2;
    for (const char *next = text; *next; next++)
        turns += *next == '|';
    for (size_t turn = 0; turn < turns; turn++)
        TRY(pick(&(picker){.turn = turn}, text, &(member_spec){0}, error));
    return COVEY_OK;
}

covey_status spec_space_draw(const char *text, const member_spec *near, random_stream *random,
                             member_spec *drawn, covey_error *error)
{
    return pick(&(picker){.near = near, .random = random}, text, drawn, error);
}
