/* From a subcommand's words to its invocation, through popt. */
#ifndef COVEY_CLI_ARGUMENTS_H
#define COVEY_CLI_ARGUMENTS_H

#include "src/cli/command.h"

#include <popt.h>

enum { FLAG_LIMIT = 96, FLAG_GROUP_LIMIT = 8 };

/* Owns what the invocation borrows. */
typedef struct {
    const command *chosen;
    json_t *known; /* from covey_options_describe() */
    poptContext parser;
    struct poptOption groups[FLAG_GROUP_LIMIT + 1], rows[FLAG_LIMIT];
    char titles[FLAG_GROUP_LIMIT][32];
    size_t group_count, row_count; /* the rows include an empty one before each group */
    char *values[FLAG_LIMIT];      /* the last of each row's flag, or NULL if it was not given */
} arguments;

/* `words` start with the subcommand's name. Call arguments_release() afterwards, on failure too. */
covey_status arguments_parse(arguments *parsed, const command *chosen, int count,
                             const char **words, invocation *call, covey_error *error);

/* Sets call->table, if the command takes one. */
covey_status arguments_open_table(const command *chosen, invocation *call, covey_error *error);

int arguments_print_help(const arguments *parsed); /* returns the exit status */
void arguments_release(arguments *parsed, invocation *call);

/* For completion: prints the choices of an option such as "--code", one on each line. False if the
 * job has no such option. */
bool arguments_print_choices(const char *job, const char *option);

/* Fills `error` for bad usage, and returns COVEY_BAD_INPUT. */
covey_status usage_error(covey_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
