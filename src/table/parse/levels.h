/* The levels of a category: gathered from a table, or looked up in a known column. */
#ifndef COVEY_TABLE_PARSE_LEVELS_H
#define COVEY_TABLE_PARSE_LEVELS_H

#include "src/table/parse/lexicon.h"
#include "src/table/parse/notation.h"

/* Per column. They bound the memory that free text can take. */
enum { LEVEL_COUNT_LIMIT = 1 << 20, LEVEL_TEXT_LIMIT = 1 << 26 };

typedef struct {
    size_t text; /* its offset among the texts of the spellings */
    uint64_t count, first_position;
} level_tally;

/* A zeroed set is empty. */
typedef struct {
    lexicon spellings;   /* several may lead to one level */
    buffer tallies;      /* of level_tally, in order of appearance; empty for a known column */
    const column *known; /* borrowed */
    bool has_aliases;
    lexicon folded, shared_folds; /* of the known levels; the latter fit several */
} level_set;

covey_status levels_adopt(level_set *levels, const column *known, covey_error *error);

/* Works out the other spellings of adopted levels. Otherwise the first miss does, since most tables
 * spell their levels as the known ones are. */
covey_status levels_add_aliases(level_set *levels, covey_error *error);

/* Finds a level by a spelling that has been met, and counts the cell. */
bool levels_find(level_set *levels, const char *text, double *cell);

/* For text that levels_find() doesn't know: another spelling of a level, as "1.0" is of "1" and
 * "TRUE" of "true", or else a new level. The cell is UNSEEN_LEVEL where none may be added. A known
 * level also matches in another letter case, unless several do. */
covey_status levels_meet(level_set *levels, const notation *spelling, const char *text,
                         uint64_t position, double *cell, covey_error *error);

const char *level_text(const level_set *levels, const level_tally *tally);

/* Lists the levels in `described`, the most frequent first. Cell i becomes (*ranks)[i]. */
covey_status levels_rank(const level_set *levels, arena *memory, column *described,
                         const uint32_t **ranks, covey_error *error);

void levels_release(level_set *levels);

#endif
