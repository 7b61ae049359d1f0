/* Turning what a source holds in one column into cells.
 *
 * An interpreter either conforms to a known column, and refuses what doesn't fit, or discovers the
 * column's kind from its first value, and counts what doesn't fit for diagnosis.h to judge.
 */
#ifndef COVEY_TABLE_PARSE_INTERPRETER_H
#define COVEY_TABLE_PARSE_INTERPRETER_H

#include "src/table/parse/dates.h"
#include "src/table/parse/levels.h"
#include "src/table/parse/numerals.h"
#include "src/table/parse/reading.h"

typedef struct {
    uint64_t fitting;          /* texts that were numbers or dates, as the kind asks */
    sighting strays;           /* texts that were not */
    sighting ambiguous;        /* dates or numbers read before their order or marks were known */
    sighting spelled_missing;  /* words such as NA */
    sighting imported_missing; /* those that an earlier import turned into blanks */
    sighting unseen;           /* texts that have no level */
    bool has_leading_zeros;    /* a number like 007 */
    bool dropped_a_level; /* a word such as "None", before the column proved to be a category */
} observations;

typedef struct {
    const char *name;
    const char *array_shape; /* as in a column */
    notation spelling;
    const double *na_numbers; /* the spellings of missing that are numbers */
    size_t na_number_count;
    bool conforms;
    enum { KIND_OPEN, KIND_GUESSED, KIND_GIVEN } certainty;
    column_kind kind;
    number_style numbers;
    date_style dates;
    level_set levels;
    observations seen;
} interpreter;

/* The spellings of missing are those of `spelling` and of `earlier_na`, whose texts are borrowed.
 */
covey_status interpreter_set_spelling(interpreter *reader, const notation *spelling,
                                      text_list earlier_na, arena *memory, covey_error *error);

/* Also sets the spelling, in which what `known` remembers is added to `given`. */
covey_status interpreter_conform(interpreter *reader, const column *known, const notation *given,
                                 arena *memory, covey_error *error);

/* For a column that was imported before: takes over what that reading found. */
void interpreter_inherit(interpreter *reader, const column *origin, const notation *given);

/* Learns the marks of numbers and the order of dates from a cell that is yet to be read. */
void interpreter_preview(interpreter *reader, const char *text);

/* Whether `text` is a value of that kind, without learning from it. */
bool interpreter_peek(const interpreter *reader, column_kind kind, const char *text, double *value);

/* `text` has no spaces around it. */
covey_status interpret_text(interpreter *reader, const reading *context, const char *text,
                            uint64_t position, double *cell, covey_error *error);

covey_status interpret_number(interpreter *reader, const reading *context, double number,
                              uint64_t position, double *cell, covey_error *error);

/* What an interpreter has settled, and will hold to for the rest of its pass. It says which cells
 * may be converted elsewhere, ahead of their turn. */
typedef struct {
    uint8_t numbers : 1, dates : 1, levels : 1;
    uint8_t words : 1;      /* free text, of which no level is known */
    uint8_t but_doubts : 1; /* numbers like 1.234 are judged one by one */
    uint8_t order : 2;      /* of dates */
    uint8_t but_zeros : 1;  /* numbers like 007 are still being watched for */
    number_style style;
} shortcut;

shortcut interpreter_shortcut(const interpreter *reader);

/* An interpreter's spelling, for another rank. */
typedef struct {
    notation spelling;
    const double *na_numbers;
    size_t na_number_count;
} speller;

void speller_write(const interpreter *reader, buffer *out);

/* Borrows from `in`. Check memory->failed. */
speller speller_read(cursor *in, arena *memory);

/* Gives the cell that interpret_text() would, unless that might learn from `text` more than one to
 * add to `fitting`: then it is false. */
bool interpret_ahead(const speller *spelled, const shortcut *allowed, const char *text,
                     double *cell, uint32_t *fitting);

/* For a category: whether `text` is sure to give the same cell each time. */
bool interpret_repeats(const speller *spelled, const char *text);

/* Counts so many more texts like the one that interpret_text() has just made this `cell` of. */
void interpret_again(interpreter *reader, double cell, uint64_t times);

/* True when interpret_number() would give every number back as it is. */
bool interpreter_keeps_numbers(const interpreter *reader);

/* The failure for a cell that doesn't fit a column of numbers or dates. */
covey_status interpreter_refuse(const interpreter *reader, const reading *context, column_kind kind,
                                const char *text, uint64_t position, covey_error *error);

/* Forgets the cells, but not the kind or the styles that they showed. */
void interpreter_rewind(interpreter *reader);

#endif
