#include "src/base/error.h"

#include <stdarg.h>
#include <stdio.h>

static covey_error format_line(covey_status status, const char *format, va_list arguments)
{
    covey_error line = {.status = status};
    vsnprintf(line.message, sizeof line.message, format, arguments);
    for (char *at = line.message; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    return line;
}

void error_format(covey_error *error, covey_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (error)
        *error = format_line(status, format, arguments);
    va_end(arguments);
}

covey_status first_failure(const covey_error *outcomes, size_t count, covey_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].status != COVEY_OK)
            return FAIL(error, outcomes[i].status, "%s", outcomes[i].message);
    return COVEY_OK;
}

static void tell(const listener *audience, covey_event event, const char *format, va_list arguments)
{
    if (!audience->function)
        return;
    covey_error line = format_line(COVEY_OK, format, arguments);
    audience->function(audience->user, event, line.message, 0);
}

void listener_note(const listener *audience, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(audience, COVEY_EVENT_NOTE, format, arguments);
    va_end(arguments);
}

void listener_warn(const listener *audience, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(audience, COVEY_EVENT_WARNING, format, arguments);
    va_end(arguments);
}

void listener_progress(const listener *audience, const char *stage, double fraction)
{
    if (audience->function)
        audience->function(audience->user, COVEY_EVENT_PROGRESS, stage, fraction);
}
