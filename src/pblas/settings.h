/* What the environment asks of libcovey-pblas, and the lines that it writes to standard error: the
 * program doesn't know of Covey, so there is nobody to return a status to. */
#ifndef COVEY_PBLAS_SETTINGS_H
#define COVEY_PBLAS_SETTINGS_H

#include <covey/core.h>
#include <limits.h>
#include <stdbool.h>

enum { NEVER_CODED = INT_MAX };

/* The least that m, n and k must each be for Covey to take a product. After a bad setting, which
 * gets a warning, it is NEVER_CODED. */
int settings_least_size(int processes);

/* For covey_pdgemm(), and valid until the process ends. NULL after a bad setting. */
const covey_options *settings_options(void);

bool settings_are_verbose(void);

/* Unless they are verbose, only a process's first warning is written. */
void settings_warn(const char *consequence, const char *cause);

#endif
