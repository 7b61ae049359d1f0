/* What is known of one column. It borrows everything from the arena that made it. */
#ifndef COVEY_TABLE_COLUMN_H
#define COVEY_TABLE_COLUMN_H

#include "src/base/arena.h"
#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

/* Every cell is a double: a number, a date in Unix seconds, or the index of a level. NaN is a
 * missing cell, and UNSEEN_LEVEL one whose text is not among its column's levels. */
#define UNSEEN_LEVEL (-1.0)

/* Every cell also has a bin of one byte. */
enum { MISSING_BIN = 0, BIN_LIMIT = 256, EDGE_LIMIT = BIN_LIMIT - 2 };

enum { COLUMN_LIMIT = 1 << 18, FIELD_BYTE_LIMIT = 1 << 20, RECORD_BYTE_LIMIT = 1 << 28 };

/* With fewer cells than this, it says little that they all differ. */
enum { FEWEST_IDENTIFIERS = 20 };

typedef enum { COLUMN_NUMBER, COLUMN_DATE, COLUMN_CATEGORY } column_kind;

typedef struct {
    const char **items;
    size_t count;
} text_list;

static inline bool text_list_has(text_list texts, const char *text)
{
    for (size_t i = 0; i < texts.count; i++)
        if (strcmp(texts.items[i], text) == 0)
            return true;
    return false;
}

/* False without memory. */
bool text_list_copy(const text_list *texts, arena *memory, text_list *copy);

/* How to read a date such as 01/02/2024. */
typedef enum { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } date_order;

/* What stands around a number, with "#" in its place and no spaces: "$#" or "#kg". May be empty. */
typedef struct {
    char text[24];
} unit_text;

typedef struct {
    const char *name;
    const char *array_shape; /* such as "4x4", if it is one cell of an array in each row; or NULL */
    column_kind kind;
    uint64_t missing_count;
    text_list na; /* the --na that it was read with, which then applies to later tables too */
    bool identifies_rows;   /* numbers that only label their rows, or more levels than are kept */
    bool had_leading_zeros; /* numbers such as 007, whose text the cells can't give back */
    bool had_thousands_points; /* numbers in which 1.234 was more than a thousand */
    char decimal;              /* the decimal mark, where a comma had a meaning; otherwise 0 */
    unit_text unit;

    /* Categories. A table lists the most frequent first. Level i is in bin min(i + 1, 255), and an
     * unseen level where the next would be. */
    const char *const *levels;
    size_t level_count;
    size_t first_level_count;    /* before updates of a model appended any; 0 if there was none */
    const char *missing_word;    /* the first usual spelling of missing, such as NA, or NULL */
    uint64_t missing_word_count; /* of the cells that had any */
    bool is_text;                /* a model learns from its words */
    bool keeps_blanks_apart;     /* from its rarest levels, in a dense model */

    /* Numbers and dates. The edges are finite and ascending, at most 254, and a value's bin is one
     * more than the number of edges below it. The statistics are of the finite values in a sample;
     * they are finite, and `spread` and `deviation` are above zero. */
    const double *edges;
    size_t edge_count;
    const struct bin_guide *guide; /* speeds up the search among these edges; may be NULL */
    const uint8_t *byte_bins;      /* the bins of the values 0 to 255; may be NULL */
    double median, spread;         /* the interquartile range, or half the range where that is 0 */
    double mean, deviation;
    bool has_infinities; /* or stand-ins such as 3e38, which the statistics leave out too */
    double least, most;  /* with `has_infinities`: the range of the other values */
    date_order order;    /* as the source's dates showed it */
    int direction;       /* 1 or -1 if predictions must rise or fall with it; for training alone */
} column;

/* Free text, of which a model keeps no level. A prepared table still has bins for it. */
static inline bool column_is_text_alone(const column *described)
{
    return described->is_text && described->level_count == 0;
}

static inline size_t column_first_levels(const column *described)
{
    return described->first_level_count > 0 ? described->first_level_count : described->level_count;
}

/* The text that reads back as this cell of a category. */
static inline const char *column_level_text(const column *described, double cell)
{
    if (cell >= 0 && cell < (double)described->level_count)
        return described->levels[(size_t)cell];
    return isnan(cell) ? "" : "\ufffd"; /* a level beyond those that were kept */
}

/* "number", "date" or "category". */
const char *column_kind_name(column_kind kind);
bool column_kind_parse(const char *name, column_kind *kind);

/* Bins in use, the missing one included: at most BIN_LIMIT. */
size_t column_bin_count(const column *described);

/* The bin of a category's level, or with `level_count` of those that it lacks. */
static inline uint8_t level_bin(size_t level)
{
    return (uint8_t)size_min(level + 1, BIN_LIMIT - 1);
}

/* Why the column can't serve as a feature of a table of `rows` rows ("is empty", "is constant",
 * "holds identifiers or free text", ...), or NULL if it can. */
const char *column_uselessness(const column *described, uint64_t rows);

#endif
