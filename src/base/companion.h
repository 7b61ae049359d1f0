/* Programs and modules that are installed with the library. */
#ifndef COVEY_BASE_COMPANION_H
#define COVEY_BASE_COMPANION_H

#include <limits.h>
#include <stdbool.h>

/* Beside this code, as in a build folder or a Python package, or else where it is installed. If it
 * is missing, `path` is where it belongs. */
bool companion_find(const char *name, char path[PATH_MAX]);

#endif
