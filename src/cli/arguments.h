/* From a subcommand's words to its invocation, through popt. */
#ifndef COVEY_CLI_ARGUMENTS_H
#define COVEY_CLI_ARGUMENTS_H

#include "src/cli/command.h"

#include <popt.h>

enum { FLAG_LIMIT = 96 };

/* Owns what the invocation borrows. */
typedef struct {
    const command *chosen;
    poptContext parser;
    struct poptOption groups[FLAG_GROUP_LIMIT + 1], rows[FLAG_LIMIT];
    const flag *flags[FLAG_LIMIT]; /* of each row */
    char *values[FLAG_LIMIT];      /* the last of each row's flag, or NULL if it was not given */
} arguments;

/* `words` start with the subcommand's name. Call arguments_release() afterwards, on failure too. */
covey_status arguments_parse(arguments *parsed, const command *chosen, int count,
                             const char **words, invocation *call, covey_error *error);

void arguments_print_help(const arguments *parsed);
void arguments_release(arguments *parsed, invocation *call);

#endif
