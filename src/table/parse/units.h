/* Numbers that have a unit or a currency sign. */
#ifndef COVEY_TABLE_PARSE_UNITS_H
#define COVEY_TABLE_PARSE_UNITS_H

#include "src/table/column.h"

typedef struct {
    char number[64]; /* in whatever notation, with its sign */
    unit_text unit;
} measurement;

/* False unless `text` is digits with a currency sign before them, a unit after them, or both. */
bool unit_split(const char *text, measurement *parts);

/* True for % and k: without them, the same amount might well be another number. */
bool unit_is_factor(const unit_text *unit);

/* True for a currency or a usual symbol such as kg, as opposed to a word such as "stars". */
bool unit_is_symbol(const char *text);

/* True unless both have a unit and those differ, or one alone has a factor. */
bool unit_matches(const unit_text *one, const unit_text *other);

/* True for currencies whose users write decimal points. */
bool unit_implies_points(const unit_text *unit);

/* Looser than unit_split(): for a number with a unit, a bound's sign, brackets or the like, gives
 * what follows the digits. Otherwise NULL. */
const char *unit_suspected(const char *text);

#endif
