/* What all the columns of one reading of a table share, and the parts of messages about them. */
#ifndef COVEY_TABLE_PARSE_READING_H
#define COVEY_TABLE_PARSE_READING_H

#include "src/base/control.h"
#include "src/table/parse/notation.h"

typedef struct {
    const char *source;
    bool has_lines;       /* positions are lines of a file, rather than rows; both count from 1 */
    bool keeps_every_row; /* as for predictions, which must line up with the rows */
    notation spelling;
    listener audience;
    text_list parts; /* the names of a folder's; `source` and `has_lines` are of the one at hand */
    size_t part;
} reading;

/* A position in the part at hand, in a form that place_in() still knows during later parts. */
uint64_t lasting_position(const reading *context, uint64_t position);

typedef struct {
    char text[400];
} place;

/* Such as "sales.csv:1042" or "sales.h5, row 7". */
place place_in(const reading *context, uint64_t position);

typedef struct {
    char text[64];
} excerpt;

/* Shortens users' text for a message, between characters. */
excerpt excerpt_of(const char *text);

/* Cells of one sort, and the first of them. */
typedef struct {
    uint64_t count, position;
    excerpt first;
} sighting;

static inline void sighting_add(sighting *seen, const char *text, uint64_t position)
{
    if (seen->count++ == 0) {
        seen->position = position;
        seen->first = excerpt_of(text);
    }
}

covey_status reading_check_utf8(const reading *context, const char *text, uint64_t position,
                                covey_error *error);

#endif
