/* Checks that keep an output from replacing another file. */
#ifndef COVEY_WORKFLOW_PATH_GUARD_H
#define COVEY_WORKFLOW_PATH_GUARD_H

#include "src/base/inputs.h"
#include "src/table/schema.h"

/* A file that a command writes, and those that it writes or removes beside it. */
typedef struct {
    const char *flag;           /* the option that names it */
    const char *path;           /* NULL if it is not wanted */
    const char *const *endings; /* of the files beside it, up to a NULL */
} planned_output;

/* The path with `ending`, beside the file that `path` leads to. NULL without memory. */
const char *path_beside(const char *path, const char *ending, arena *memory);

/* Refuses outputs of which any file is one of `inputs`, or belongs to another output too, by
 * whatever name or link. It touches no file. */
covey_status paths_check_apart(const planned_output *outputs, size_t count, const input_set *inputs,
                               covey_error *error);

/* Refuses standard output if it is redirected to one of `inputs`, as by `>>`. */
covey_status path_check_standard_output(text_list inputs, covey_error *error);

/* Refuses a path that holds what is costly to make again, such as a model or a trace. `flag` is the
 * option that named it. */
covey_status path_check_replaceable(const char *path, const char *flag, covey_error *error);

#endif
