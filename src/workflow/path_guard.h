/* Checks that keep a report or metrics from replacing another file. */
#ifndef COVEY_WORKFLOW_PATH_GUARD_H
#define COVEY_WORKFLOW_PATH_GUARD_H

#include "src/base/error.h"

#include <stdbool.h>

/* True when both lead to one file, or would if it existed. `other` may be NULL. */
bool paths_collide(const char *path, const char *other);

/* Refuses a path that holds what is costly to make again, such as a model or a trace. `flag` is the
 * option that named it. */
covey_status path_check_replaceable(const char *path, const char *flag, covey_error *error);

#endif
