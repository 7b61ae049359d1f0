/* Reading a column's numbers in the style that they themselves show: their decimal mark, and any
 * unit that they all have. */
#ifndef COVEY_TABLE_PARSE_NUMERALS_H
#define COVEY_TABLE_PARSE_NUMERALS_H

#include "src/table/parse/notation.h"

/* A zeroed style knows nothing. It has no padding, so that styles compare as bytes. */
typedef struct {
    unit_text unit;
    char decimal;                /* 0 until it is shown, remembered or assumed */
    bool is_shown;               /* by a number such as 0,25, which can be read in one way alone */
    bool was_relied_on;          /* for a number such as 1,234, before it was shown */
    bool was_wrong;              /* and then the other mark was shown */
    bool has_commas, has_points; /* of either meaning */
    bool has_bare;               /* numbers without a unit */
    bool is_from_a_model; /* the column is known to hold numbers, which settles some doubts */
} number_style;

typedef enum { NOT_A_NUMBER, NUMBER_READ, NUMBER_AMBIGUOUS } number_outcome;

/* Reads all of `text`, and adds what it shows to `style`. Marks that `given` has overrule those of
 * the style. An ambiguous number has the style's mark, or else its own, as the decimal one. */
number_outcome number_read(const char *text, const notation *given, number_style *style,
                           double *value);

void number_style_show(number_style *style, char decimal);

/* The style in which to read more numbers of a known column. */
number_style number_style_of(const column *known);

/* Sets what a column remembers of how its numbers were read. */
void number_style_remember(const number_style *style, const notation *given, column *described);

#endif
