#include "src/pblas/settings.h"

#include <stdio.h>
#include <stdlib.h>

/* Below this, the passage through files takes longer than a slow rank would cost. */
enum { USUAL_LEAST_SIZE = 2048 };

static const struct {
    const char *variable, *option;
} forwarded[] = {{"COVEY_PBLAS_CODE", "code"},
                 {"COVEY_PBLAS_SCRATCH", "scratch"},
                 {"COVEY_PBLAS_THREADS", "threads"},
                 {"COVEY_PBLAS_TOLERATE", "tolerate"}};

/* NULL if it is empty, too. */
static const char *setting(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text ? text : NULL;
}

bool settings_are_verbose(void)
{
    const char *text = setting("COVEY_PBLAS_VERBOSE");
    return text && *text != '0';
}

void settings_warn(const char *consequence, const char *cause)
{
    static bool has_warned;
    if (!has_warned || settings_are_verbose())
        fprintf(stderr, "covey-pblas: warning: %s: %s\n", consequence, cause);
    has_warned = true;
}

static void refuse(const char *variable, const char *cause)
{
    char consequence[96];
    snprintf(consequence, sizeof consequence, "ScaLAPACK keeps every product, because of %s",
             variable);
    settings_warn(consequence, cause);
}

static covey_options *read_options(void)
{
    covey_options *options;
    covey_error error;
    if (covey_options_create(&options, &error) != COVEY_OK) {
        refuse("a failure", error.message);
        return NULL;
    }
    for (size_t i = 0; i < sizeof forwarded / sizeof *forwarded; i++) {
        const char *value = setting(forwarded[i].variable);
        if (value && covey_options_set(options, forwarded[i].option, value, &error) != COVEY_OK) {
            refuse(forwarded[i].variable, error.message);
            covey_options_free(options);
            return NULL;
        }
    }
    return options;
}

const covey_options *settings_options(void)
{
    static covey_options *options;
    static bool were_read;
    if (!were_read)
        options = read_options();
    were_read = true;
    return options;
}

int settings_least_size(int processes)
{
    static const char variable[] = "COVEY_PBLAS_MIN_SIZE";
    const char *text = setting(variable);
    if (!settings_options())
        return NEVER_CODED;
    if (!text)
        return processes > 1 ? USUAL_LEAST_SIZE : NEVER_CODED;
    char *end;
    long long size = strtoll(text, &end, 10);
    if (*end == '\0' && size >= 0)
        return size < NEVER_CODED ? (int)size : NEVER_CODED;
    refuse(variable, "it must be a whole number, such as 4096, or 0 for every product");
    return NEVER_CODED;
}
