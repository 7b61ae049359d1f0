/* A map from texts to small numbers. A zeroed lexicon is empty. */
#ifndef COVEY_TABLE_PARSE_LEXICON_H
#define COVEY_TABLE_PARSE_LEXICON_H

#include "src/base/buffer.h"

typedef struct {
    buffer texts; /* each ends in a zero */
    struct lexicon_slot *slots;
    size_t slot_count, count;
    uint64_t initials; /* bits for the texts' first bytes, so that most misses need no hash */
} lexicon;

bool lexicon_find(const lexicon *words, const char *text, uint32_t *value);

/* Copies `text` to the end of words->texts, unless it is there already with whatever value. */
covey_status lexicon_add(lexicon *words, const char *text, uint32_t value, covey_error *error);

void lexicon_release(lexicon *words);

#endif
