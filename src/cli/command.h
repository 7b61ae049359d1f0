/* A subcommand, and one use of it. Each subcommand is a file that defines one `command`, and a row
 * in main.c. Its options are those that the library has for the job of its name. */
#ifndef COVEY_CLI_COMMAND_H
#define COVEY_CLI_COMMAND_H

#include <covey/covey.h>
#include <jansson.h>
#include <mpi.h>
#include <stdbool.h>

typedef struct {
    const char **operands;
    size_t operand_count;
    covey_options *options;
    const char *output; /* NULL when not given, as are the next two */
    const char *status_file, *scratch;
    bool json, quiet, help;
    covey_table *table;     /* of `table_operand`; only the root has it */
    covey_context *context; /* for distributed commands, as is the next */
    bool is_root;
} invocation;

typedef struct {
    const char *name, *operands, *purpose, *examples;
    size_t fewest_operands, most_operands;
    size_t table_operand; /* from 1: the one that is opened before run(), if it is given */
    bool distributed;     /* it starts MPI, and run() is collective */
    bool needs_output;    /* -o */
    bool wraps_program;   /* its operands are a command line, which run() replaces it with */
    bool can_stream;      /* "-o -" is standard output */

    /* A local command gives its result as JSON text for covey_free(). That of a distributed one is
     * the context's summary; if the root has no table, it must fail on every rank. */
    covey_status (*run)(const invocation *call, char **result, covey_error *error);

    /* Prints that result for people. */
    void (*show)(const invocation *call, const json_t *result);
} command;

extern const command train_command, plan_command, predict_command, explain_command, eval_command,
    matmul_command, import_command, info_command, export_command, calibrate_command, report_command,
    profile_command, serve_command, compact_command;

#endif
