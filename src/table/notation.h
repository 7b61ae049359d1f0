/* How numbers, truth values and missing values are spelled. */
#ifndef COVEY_TABLE_NOTATION_H
#define COVEY_TABLE_NOTATION_H

#include "src/table/source.h"

typedef struct {
    char decimal;
    char thousands; /* 0 for none. A space or an apostrophe stands for its typographic forms too. */
    text_list na;   /* empty for the usual spellings */
} notation;

covey_status notation_from_options(const read_options *options, notation *spelling,
                                   covey_error *error);

bool notation_read_number(const notation *spelling, const char *text, double *value);

/* Some usual spellings, such as "None" and "-", are missing only `among_numbers`. */
bool notation_is_missing(const notation *spelling, const char *text, bool among_numbers);

/* A sentence that names the options under which `text` would be a number, or NULL. */
const char *notation_remedy(const char *text);

/* True for a number with a unit, a currency sign, accountants' brackets or the like. */
bool notation_is_decorated(const char *text);

/* 1 for "true" and 0 for "false", in any letter case; otherwise -1. */
int notation_truth(const char *text);

/* Drops the spaces around the `*length` bytes at `text`, no-break ones too. Returns their start. */
const char *notation_trim(const char *text, size_t *length);

#endif
