/* A spec with ranges to search, as in "gbt:leaves=8..256,random=0|1". */
#ifndef COVEY_ENSEMBLES_SPEC_SPACE_H
#define COVEY_ENSEMBLES_SPEC_SPACE_H

#include "ensembles/spec.h"

bool spec_is_space(const char *text);

/* Refuses it unless every choice, and both ends of every range, give a member. Any spec will do. */
covey_status spec_space_check(const char *text, covey_error *error);

/* Whether some member of it may have that word, such as "all", for that setting. */
bool spec_space_offers(const char *text, const char *name, const char *word);

/* A range is drawn from evenly on a logarithmic scale, unless it starts at 0. With `near`, the
 * settings that this member names mostly stay close to its own. */
covey_status spec_space_draw(const char *text, const member_spec *near, random_stream *random,
                             member_spec *drawn, covey_error *error);

#endif
