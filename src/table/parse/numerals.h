/* Reading a column's numbers in the style that they themselves show: their decimal mark, and any
 * unit that they all have. Every rule for choosing the mark is here. */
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

/* Learns no more from `text` than the mark that it shows. */
void number_preview(const char *text, const notation *given, number_style *style);

/* For a column that has been read to its end: takes a mark from elsewhere, if it has shown none. */
void number_style_settle(number_style *style, bool others_show_point, bool others_show_comma);

/* True when the column's ambiguous numbers may well have been misread. */
bool number_style_is_doubtful(const number_style *style, const notation *given);

/* Whether an ambiguous number can stand as `value` in a known column, which is not read again. */
bool number_suits_known(const number_style *style, const notation *given, const column *known,
                        double value);

/* The style in which to read more numbers of a known column. */
number_style number_style_of(const column *known);

/* Sets what a column remembers of how its numbers were read, and the reverse. */
void number_style_remember(const number_style *style, const notation *given, column *described);
number_style number_style_recall(const column *described);

#endif
