/* Reading any covey_table as a stream of chunks of cells. */
#ifndef COVEY_TABLE_READ_SOURCE_H
#define COVEY_TABLE_READ_SOURCE_H

#include "src/base/control.h"
#include "src/table/schema.h"

#include <covey/table.h>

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
    bool is_prompt; /* a chunk also ends where the writer of a pipe pauses */

    /* For preparing a table. */
    const struct range_helpers *helpers; /* who else can parse a CSV file; may be NULL */
    const char *scratch;                 /* a folder for the first pass; NULL for the target's */
    size_t memory_limit;                 /* a table that needs more is refused; 0 for none */
} read_options;

/* Unless `is_prompt`, every chunk but the last has a multiple of CHUNK_ROW_MULTIPLE rows, and how
 * many depends on the width alone: predictions rely on these fixed bounds. */
enum { CHUNK_ROW_MULTIPLE = 256, CHUNK_ROW_LIMIT = 2048 };

size_t chunk_rows_for(size_t width);

typedef struct {
    uint64_t first_row;
    size_t rows, width;
    const double *cells; /* row after row */

    /* From source_read_keeping(): row after row, one for each kept column. */
    const char *const *texts;
} chunk;

/* Rows of a source that were skipped, and that predictions must make room for. */
typedef struct {
    uint64_t before_row, rows;
} row_gap;

typedef struct {
    const row_gap *items; /* ascending */
    size_t count;
} gap_list;

/* The chunk is borrowed for the call, and never empty. */
typedef covey_status (*chunk_sink)(void *user, const chunk *rows, covey_error *error);

/* The table's path, or a phrase for one in memory: for messages. */
const char *source_name(const covey_table *table);

/* The file that the table is read from, without any ":/group"; NULL for one in memory, and for
 * standard input. */
const char *source_file(const covey_table *table);

/* A path of what an output must not replace: that file, or the one behind standard input. */
const char *source_origin(const covey_table *table);

/* True for the table "-": CSV on standard input, which can be read only once. */
bool source_is_stream(const covey_table *table);

/* Refuses an option that can't apply to the table's kind of file, such as --decimal to an import.
 */
covey_status source_check_options(const covey_table *table, const read_options *options,
                                  covey_error *error);

/* Reads `table` the way a schema that is already known sees it. Cell i of each row comes from the
 * column named as wanted[i], wherever that is, as a value of that column's kind and levels. A NULL
 * in `wanted` gives missing cells, and other columns are passed over. Safe from several threads. */
covey_status source_read_as(const covey_table *table, const read_options *options,
                            const column *const *wanted, size_t width, chunk_sink sink, void *user,
                            covey_error *error);

/* The same, and each chunk has the text of the columns named in `kept`, wanted or not: a CSV's
 * fields without their quotes and outer spaces, HDF5's integers exactly, other numbers so that they
 * read back the same, and "" where there is no value. It fails where an import has lost the text.
 */
covey_status source_read_keeping(const covey_table *table, const read_options *options,
                                 const column *const *wanted, size_t width, text_list kept,
                                 chunk_sink sink, void *user, covey_error *error);

#endif
