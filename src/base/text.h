/* Numbers as text, whatever the caller's locale, and help with mistyped names. */
#ifndef COVEY_BASE_TEXT_H
#define COVEY_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads the whole of `text` as a decimal number or an infinity, correctly rounded. */
bool text_to_number(const char *text, double *value);

typedef struct {
    char text[32];
} number_text;

/* Short, and reads back as exactly `value`. Equal numbers get equal text. */
number_text text_from_number(double value);

/* As above but three times faster, at the price of always giving 17 digits. */
number_text text_from_number_in_full(double value);

bool text_is_utf8(const char *text);

/* Unless `text` is UTF-8, replaces each of its bytes beyond ASCII with '?'. */
void text_make_utf8(char *text);

bool text_starts_with(const char *text, const char *start);

bool text_is_ascii(const char *text);

/* Texts that differ only in how their accents are encoded are composed alike (NFC). Folding drops
 * letter case too. */
typedef enum {
    TEXT_COMPOSED,
    TEXT_DECOMPOSED,
    TEXT_FOLDED,
    TEXT_IN_CAPITALS,
    TEXT_CAPITALISED,
    TEXT_FORM_COUNT
} text_form;

/* A copy for free(); NULL without memory, or for invalid UTF-8. */
char *text_in_form(const char *text, text_form form);

typedef union {
    int32_t points[256];
    char text[256 * sizeof(int32_t)];
} short_text;

/* The composed or folded form without the heap. False if it has more characters than fit. */
bool text_in_short_form(const char *text, text_form form, short_text *made);

/* True when both are folded alike. */
bool text_same_folded(const char *one, const char *other);

bool text_ends_with(const char *text, const char *ending);

/* Finds the candidate that `typed` was most likely meant to be. Set `typed`, zero the rest, and
 * offer each candidate. */
typedef struct {
    const char *typed;
    const char *nearest; /* borrowed; NULL while none is close */
    size_t distance;
    char hint[160]; /* empty, or a question to append to a message, starting with a space */
} suggestion;

void suggestion_offer(suggestion *best, const char *candidate);

#endif
