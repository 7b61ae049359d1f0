/* The features that single columns call for, which need no screening. */
#ifndef COVEY_ENSEMBLES_FEATURES_PROPOSALS_H
#define COVEY_ENSEMBLES_FEATURES_PROPOSALS_H

#include "ensembles/features/generator.h"

typedef enum {
    NOT_TEXT,
    TEXT_AND_LEVELS, /* its texts recur, so they are levels too */
    TEXT_ALONE
} text_use;

/* For a column of a table of `rows` rows. With `is_forced`, any category is text. */
text_use text_use_of(const column *described, uint64_t rows, bool is_forced);

/* Appends to `recipes`: the parts of dates, the statistics of categories that have many levels, and
 * the scores of texts. A column with a direction gets none, since they would not follow it. */
void features_propose(const schema *features, buffer *recipes);

#endif
