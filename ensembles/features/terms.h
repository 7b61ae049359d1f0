/* The terms of a text, as hashes. Models store these, so the way to make them never changes. */
#ifndef COVEY_ENSEMBLES_FEATURES_TERMS_H
#define COVEY_ENSEMBLES_FEATURES_TERMS_H

#include "ensembles/features/key_table.h"
#include "src/table/column.h"

/* Words and pairs of neighbours; or runs of 3 to 5 characters in a word with its two ends. */
typedef enum { TERMS_OF_WORDS, TERMS_OF_CHARACTERS } term_style;

/* Of a longer text, only this many characters count. */
enum { TEXT_CHARACTER_LIMIT = 1 << 13 };

/* Lists each term once, in `memory`, whatever its letter case. False without memory. */
bool terms_of(const char *text, term_style style, arena *memory, key_index *terms);

/* The means over a sample of a category's levels. */
typedef struct {
    double bytes, letters, words;
} wordiness;

wordiness wordiness_of(const column *category);

#endif
