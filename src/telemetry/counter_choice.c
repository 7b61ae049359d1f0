#include "src/telemetry/counter_choice.h"

#include <string.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz0123456789_"
#define EVENT_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ:-.=+"

enum { LONGEST_SLIP = 2 }; /* in wrong characters */

static bool consists_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

/* Other nodes may have native events that this one lacks. So a name that PAPI doesn't know here is
 * refused only if it can't be a native event's, or looks like a slip of the hand. */
static covey_status check_name(const char *name, covey_error *error)
{
    suggestion nearest = {.typed = name};
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (strcmp(name, counter_name(i)) == 0)
            return COVEY_OK;
        suggestion_offer(&nearest, counter_name(i));
    }
    if (strcmp(name, "none") == 0)
        return BAD_INPUT(error, "--counters: \"none\" must stand alone");
    suggestion_offer(&nearest, "none");
    bool may_be_event = consists_of(name, EVENT_CHARACTERS) && !consists_of(name, LOWER_CASE) &&
                        strcmp(name, ".") != 0;
    if (may_be_event &&
        (!papi_events_suggest(&nearest) || !*nearest.hint || nearest.distance > LONGEST_SLIP))
        return COVEY_OK;
    return BAD_INPUT(error, "--counters: there is no counter \"%s\".%s", name,
                     *nearest.hint ? nearest.hint
                                   : " Give short names such as cycles or flops, or PAPI's names "
                                     "such as PAPI_L2_DCM, with commas between them.");
}

static covey_status add_name(counter_choice *choice, const char *text, size_t length,
                             covey_error *error)
{
    char name[COUNTER_NAME_SIZE] = {0};
    if (length >= sizeof name)
        return BAD_INPUT(error, "--counters: \"%.40s...\" is longer than %zu characters", text,
                         sizeof name - 1);
    memcpy(name, text, length);
    TRY(check_name(name, error));
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (*choice->names[i] && strcmp(choice->names[i], name) != 0)
            continue;
        memcpy(choice->names[i], name, sizeof name);
        choice->unwarned |= 1U << i;
        return COVEY_OK;
    }
    return BAD_INPUT(error, "--counters takes at most %d names. Count the others in another run.",
                     COUNTER_COUNT);
}

covey_status counters_choose(const char *list, counter_choice *choice, covey_error *error)
{
    *choice = list ? (counter_choice){0} : counters_default();
    if (!list || strcmp(list, "none") == 0)
        return COVEY_OK;
    static const char separators[] = ", ";
    for (size_t length; *(list += strspn(list, separators)); list += length) {
        length = strcspn(list, separators);
        TRY(add_name(choice, list, length, error));
    }
    return *choice->names[0] ? COVEY_OK
                             : BAD_INPUT(error, "--counters needs names, such as "
                                                "cycles,instructions, or else none");
}

void counters_warn_of_gaps(counter_choice *choice, const int64_t counts[COUNTER_COUNT], int rank,
                           const listener *audience)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (!(choice->unwarned >> i & 1) || counts[i] != COUNTER_UNAVAILABLE)
            continue;
        choice->unwarned &= ~(1U << i);
        listener_warn(audience, "rank %d cannot count %s, so the trace shows it as unavailable. %s",
                      rank, choice->names[i], papi_events_advice);
    }
}
