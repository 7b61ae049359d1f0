/* How numbers, truth values and missing values are spelled. */
#ifndef COVEY_TABLE_PARSE_NOTATION_H
#define COVEY_TABLE_PARSE_NOTATION_H

#include "src/table/column.h"

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\u00a0"
#define MINUS_SIGN "\u2212"

typedef struct {
    char decimal;
    char thousands; /* 0 for none. A space or an apostrophe stands for its typographic forms too. */
    text_list na;   /* spellings of missing */
    bool only_listed_na;  /* among texts, the usual spellings are levels */
    bool has_given_marks; /* otherwise each column's numbers show their own */
    char delimiter;       /* of a CSV file, where it hints at the meaning of 1.234 and of 1,5 */
} notation;

/* The spellings that are missing in a column of any kind, unless --na replaces them. */
extern const text_list usual_na;

bool notation_read_number(const notation *spelling, const char *text, double *value);

/* The same under a decimal mark, '.' or ',', with whichever thousands marks go with that. */
bool notation_read_grouped(char decimal, const char *text, double *value);

/* The number that a spelling of --na is, preferably under `decimal`. */
bool notation_read_na(char decimal, const char *text, double *value);

/* Some usual spellings, such as "None" and "-", are missing only `among_numbers`, where no list
 * replaces them. */
bool notation_is_missing(const notation *spelling, const char *text, bool among_numbers);

/* A sentence that names the options under which `text` would be a number, or NULL. */
const char *notation_remedy(const char *text);

/* 1 for "true" and 0 for "false", in any letter case; otherwise -1. */
int notation_truth(const char *text);

/* True for a word such as "Total", which may label a row of totals. */
bool notation_is_totals_label(const char *text);

/* Drops the spaces around the `*length` bytes at `text`, no-break ones too. Returns their start. */
const char *notation_trim(const char *text, size_t *length);

#endif
