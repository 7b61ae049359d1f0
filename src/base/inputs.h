/* The files that a result is made from, each in the version that was first seen. */
#ifndef COVEY_BASE_INPUTS_H
#define COVEY_BASE_INPUTS_H

#include "src/base/arena.h"
#include "src/base/buffer.h"
#include "src/base/permissions.h"
#include "src/base/stamp.h"

typedef struct {
    const char *path;
    file_stamp stamp;
    double age;  /* in seconds since the last write, when it was stamped */
    double seen; /* that moment, by clock_now() */
} input_file;

/* A zeroed set is empty. */
typedef struct {
    buffer files; /* of input_file */
    readership readers;
    arena memory;
} input_set;

/* Stamps `path`, unless that is NULL or in the set already. It need not exist. Do so before the
 * file is opened. */
covey_status inputs_add(input_set *inputs, const char *path, covey_error *error);

covey_status inputs_add_all(input_set *inputs, const input_set *others, covey_error *error);

static inline size_t inputs_count(const input_set *inputs)
{
    return BUFFER_COUNT(&inputs->files, input_file);
}

static inline const input_file *inputs_at(const input_set *inputs, size_t index)
{
    return BUFFER_ITEMS(&inputs->files, input_file) + index;
}

/* Fails unless every path still leads to its version. */
covey_status inputs_check(const input_set *inputs, covey_error *error);

/* The same, for the end of a reading whose outcome is `status`, which it returns if nothing
 * changed. If another program has just written to a file and still has it open, it first waits some
 * seconds for more. */
covey_status inputs_confirm(const input_set *inputs, covey_status status, covey_error *error);

/* For files that were read and confirmed some time ago, and may since have been replaced: fails
 * only if one that was new then has grown, and so was not complete. */
covey_status inputs_check_complete(const input_set *inputs, covey_error *error);

/* The root shares its stamps, and another rank checks that its own are among them. An empty set
 * asks for nothing. */
void inputs_share(const input_set *inputs, buffer *setup);
covey_status inputs_check_shared(const input_set *inputs, cursor *setup, covey_error *error);

void inputs_release(input_set *inputs);

#endif
