/* Checks that keep an output from replacing another file. */
#ifndef COVEY_JOB_PATH_GUARD_H
#define COVEY_JOB_PATH_GUARD_H

#include "src/base/files.h"
#include "src/base/inputs.h"
#include "src/job/file_kind.h"

/* A file that a command writes, and those that it writes or removes beside it. */
typedef struct {
    const char *flag; /* the option that names it */
    file_kind kind;
    const char *path;           /* NULL if it is not wanted */
    const char *const *endings; /* of the files beside it, up to a NULL */
} planned_output;

/* The path with `ending`, beside the file that `path` leads to. NULL without memory. */
const char *path_beside(const char *path, const char *ending, arena *memory);

/* Refuses outputs of which any file is one of `inputs`, or belongs to another output too, by
 * whatever name or link, or holds something of another kind. It touches no file. */
covey_status paths_check(const planned_output *outputs, size_t count, const input_set *inputs,
                         covey_error *error);

/* paths_check() and then output_claim(), for a command whose only output is `path`. */
covey_status path_claim(output_file *output, file_kind kind, const char *path,
                        const input_set *inputs, covey_error *error);

/* Refuses standard output if it is redirected to one of `inputs`, as by `>>`. */
covey_status path_check_standard_output(const input_set *inputs, covey_error *error);

#endif
