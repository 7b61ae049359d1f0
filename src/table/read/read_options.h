/* How a table is to be read. */
#ifndef COVEY_TABLE_READ_READ_OPTIONS_H
#define COVEY_TABLE_READ_READ_OPTIONS_H

#include "src/base/control.h"
#include "src/table/parse/notation.h"

/* Zeroed means the defaults. Each field is the option of its name. */
typedef struct {
    const char *delimiter, *decimal, *thousands, *encoding;
    bool no_header;
    text_list na;          /* replaces the usual spellings of missing; a blank is always missing */
    text_list categorical; /* columns to read as categories, whatever they hold */
    text_list ignore;      /* columns that are not parsed, and read as missing throughout */
    listener audience;
    stop_source stop; /* asked between chunks */

    bool are_checked; /* source_check_options() is not to be asked, since they serve two tables */

    /* For reading with a known schema: its columns that are not features, for messages. Without a
     * target the reading is for predictions, and skips no row. */
    const char *target, *weight;
    bool takes_new_levels; /* so that nobody is warned of them */
    bool is_prompt;        /* a chunk also ends where the writer of a pipe pauses */

    /* Likewise: columns whose text each chunk has too, wanted or not: a CSV's fields without their
     * quotes and outer spaces, HDF5's integers exactly, other numbers so that they read back the
     * same, and "" where there is no value. The reading fails where an import has lost the text. */
    text_list kept;

    const struct table_helpers *helpers; /* who else can work on parked rows; may be NULL */

    /* For preparing a table. */
    const char *scratch; /* a folder for the first pass; NULL for the target's */
    size_t memory_limit; /* a table that needs more is refused; 0 for none */
} read_options;

covey_status notation_from_options(const read_options *options, notation *spelling,
                                   covey_error *error);

/* An option that is given and is for CSV alone, such as "--delimiter"; or NULL. */
const char *csv_option_given(const read_options *options);

#endif
