/* What the user sees: progress and messages on standard error, results on standard output. */
#ifndef COVEY_CLI_CONSOLE_H
#define COVEY_CLI_CONSOLE_H

#include "src/cli/command.h"

/* Call it first. If a standard stream is closed, the next file to be opened would take its place,
 * and messages would end up in that file. */
void console_reserve_streams(void);

/* Shows the library's notes, warnings and progress: a bar on a terminal, else occasional lines. */
void console_listen(const invocation *call);

int exit_status_of(covey_status status);

/* Returns the exit status of a command that has printed its result: a failure if that was lost. */
int console_flush(void);

/* Shows the outcome: `result`, which is JSON text, or the error. Returns the exit status. */
int console_conclude(const command *chosen, const invocation *call, covey_status status,
                     const char *result, const covey_error *error);

/* Prints users' text, left-aligned in `width` columns, with control characters made harmless. */
void print_text(const char *text, int width);

/* The columns that the widest `key` among the objects in `rows` needs, and at least `heading`. */
int widest_text(const json_t *rows, const char *key, const char *heading);

/* Prints a number right-aligned in `width` columns, with `digits` significant ones or else all
 * before the point; "-" for null. */
void print_number(const json_t *value, int width, int digits);

/* Likewise for Unix seconds, in UTC. */
void print_date(const json_t *seconds, int width);

static inline const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

#endif
