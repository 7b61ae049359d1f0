/* What other tools call Covey's options, kinds of member and settings. */
#ifndef COVEY_BASE_SYNONYMS_H
#define COVEY_BASE_SYNONYMS_H

#include <stdbool.h>

bool is_synonym(const char *typed, const char *own_name);

#endif
