/* The one place where every source delivers: it interprets cells, and hands chunks to a sink. A
 * source calls match_columns(), then puts the cells of some rows, in any order, and calls
 * collector_advance() for them. */
#ifndef COVEY_TABLE_READ_COLLECTOR_H
#define COVEY_TABLE_READ_COLLECTOR_H

#include "src/base/inputs.h"
#include "src/base/parquet_link.h"
#include "src/table/cells.h"
#include "src/table/chunk.h"
#include "src/table/parse/interpreter.h"
#include "src/table/read/keeper.h"
#include "src/table/read/read_options.h"
#include "src/table/read/totals.h"
#include "src/table/store/spill.h"

/* A column whose one value for a whole part is in the name of a folder: "name=value". */
typedef struct {
    const char *name, *value;
} partition_key;

/* Where the columns of a source go. Those of a part are its own, and then its keys. */
typedef struct {
    size_t count;
    const char *const *names; /* neither empty nor repeated */
    size_t *first_cell, *kept_sources;
} column_routes;

/* Set the first group of fields, and zero the rest. */
typedef struct {
    const read_options *options;
    const column *const *wanted; /* as for source_read_as(); NULL to discover every column */
    size_t width;                /* of `wanted`; after match_columns(), of a chunk */
    chunk_sink sink;
    void *user;
    spill *parked; /* if the sink does nothing but append to it; then helpers may too */
    keeper kept;   /* only its names */

    reading context;
    input_set files; /* every pass must find them as the first did */
    arena memory;
    interpreter *readers; /* one for each cell of a row */
    size_t source_count;  /* without the keys */
    const char *const *source_names;
    size_t *first_cell; /* that each source column feeds, or `width` for none */
    size_t *next_cell;  /* that the same source column feeds, likewise */
    double *cells;
    size_t chunk_rows, filled;
    uint64_t rows;        /* handed to the sink */
    column_total *totals; /* of those, for each cell; NULL where no row can be one of totals */
    buffer gaps;          /* of row_gap */
    parquet_link parquet; /* serves all parts and passes */

    /* In a folder. The routes above are then those of the part at hand. */
    column_routes first_routes;
    const char *first_part; /* that had any columns */
    const partition_key *keys;
    size_t key_count;
    uint64_t rows_before_part;
    arena part_memory;
} collector;

/* Before each pass over the source called `name`. */
covey_status collector_start_pass(collector *into, const char *name, covey_error *error);

/* Before each of context.parts is fed as a source of its own. Borrows the keys. */
void collector_start_part(collector *into, size_t index, const partition_key *keys,
                          size_t key_count);

/* Makes room for a chunk, once the columns are matched. */
covey_status collector_begin(collector *into, covey_error *error);

void collector_release(collector *into);

/* A source may leave out the columns for which this is false. */
static inline bool collector_wants(const collector *into, size_t source)
{
    return into->first_cell[source] < into->width || keeper_wants(&into->kept, source);
}

/* The rows that may be put before the next advance. */
static inline size_t collector_room(const collector *into)
{
    return into->chunk_rows - into->filled;
}

/* For place_in(). Here and below, `row` counts from the first that has not been advanced over. */
uint64_t collector_position(const collector *into, size_t row);

covey_status collector_put_text(collector *into, size_t source, size_t row, const char *text,
                                covey_error *error);

/* Source columns [first, first + count) of the next `rows` rows, which are `stride` cells apart. */
covey_status collector_put_numbers(collector *into, size_t first, size_t count, const void *stored,
                                   cell_type type, size_t stride, size_t rows, covey_error *error);

/* For a source that interprets cells itself: the cells of a row that is not yet advanced over. */
static inline double *collector_cells(const collector *into, size_t row)
{
    return into->cells + (into->filled + row) * into->width;
}

covey_status collector_advance(collector *into, size_t rows, covey_error *error);

/* Puts the next row whole, and advances. It has a text for each source column. */
covey_status collector_add_line(collector *into, const char *const *texts, uint64_t line,
                                covey_error *error);

/* Accounts for rows of the source that hold no data. Where every row is kept, they are blank. */
covey_status collector_add_gap(collector *into, uint64_t rows, covey_error *error);

/* What a line, as for collector_add_line(), suggests of being the totals of the rows so far. */
totals_evidence collector_weigh_totals(const collector *into, const char *const *texts);

/* Hands the rows so far to the sink, without waiting for a full chunk. */
covey_status collector_flush(collector *into, covey_error *error);

void collector_progress(const collector *into, double fraction);

#endif
