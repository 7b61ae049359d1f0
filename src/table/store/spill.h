/* Rows parked in a scratch file, for any rank to read back.
 *
 * They lie in *pieces*, each in its narrowest cell type. The spill's owner appends pieces, and
 * adopts those that other ranks have put into slots of the file. Once all are there, it cuts the
 * rows into *entries*, whose bounds don't depend on who parked what.
 */
#ifndef COVEY_TABLE_STORE_SPILL_H
#define COVEY_TABLE_STORE_SPILL_H

#include "src/base/buffer.h"
#include "src/table/cells.h"
#include "src/table/chunk.h"

/* This and the next three are plain data, which may be sent to another rank. */
typedef struct {
    uint64_t offset, size;
} spill_extent;

typedef struct {
    uint64_t offset, first_row, rows;
    uint64_t text_size; /* the kept texts follow the cells, row after row, each ending in a zero */
    spill_extent patches;
    cell_type type;
} spill_piece;

/* A cell that the owner settled after the piece was written. Where a patch `is_code`, all cells of
 * that column are NaN or the number of a patch. */
typedef struct {
    double value;
    uint32_t cell, is_code;
} spill_patch;

typedef struct {
    uint64_t listed_at; /* where the file describes the piece with the first row, and those after */
    uint64_t first_row;
    uint64_t text_bound; /* its texts take no more bytes */
    uint32_t rows, width;
} spill_entry;

/* Set the first two, and zero the rest. */
typedef struct {
    const file *scratch; /* borrowed */
    size_t text_count;   /* of each row */

    uint64_t rows, bytes;
    size_t width;
    buffer text_widths; /* of uint32_t: the bytes of the longest text in each kept column */
    buffer pieces;
    buffer entries; /* from spill_cut() */
    buffer staged;
} spill;

/* A chunk_sink whose `user` is a spill. */
covey_status spill_append(void *user, const chunk *rows, covey_error *error);

cell_type spill_newest_type(const spill *parked);

/* Stores any other bytes. */
covey_status spill_put(spill *parked, const void *bytes, size_t size, spill_extent *stored,
                       covey_error *error);

/* Room for one writer, which shares no page with anything else and is never given out again. So a
 * rank that writes late does no harm. What stays unwritten is a hole. */
spill_extent spill_reserve(spill *parked, uint64_t size);

/* Appends the rows of a piece that is in the file already. Only its offset, rows, type and size of
 * texts count. */
covey_status spill_adopt(spill *parked, spill_piece piece, size_t width, const buffer *patches,
                         const uint32_t *text_widths, covey_error *error);

/* Makes the entries, and the file visible to other nodes. */
covey_status spill_cut(spill *parked, size_t rows_each, covey_error *error);

typedef struct {
    const spill_entry *entries;
    size_t count, rows;
} spill_run;

/* Run `index` of those with `each` entries. */
spill_run spill_run_at(const spill *parked, size_t index, size_t each);
size_t spill_run_count(const spill *parked, size_t each);

void spill_run_write(spill_run run, buffer *order);
spill_run spill_run_read(cursor *order); /* borrows from `order` */

/* Frees the disk space of the pieces before this row, where holes can be punched. Only for a spill
 * that has adopted none. */
void spill_discard_before(const spill *parked, uint64_t row);

/* Forgets the rows. Their room in the file is not used again. */
void spill_release(spill *parked);

/* These two are safe from several threads. */

/* Fills entry->rows * entry->width cells of a `type` that holds them exactly. */
covey_status spill_read(const file *scratch, const spill_entry *entry, cell_type type, void *cells,
                        covey_error *error);

/* Gives the `count` texts of each row, in `memory`. */
covey_status spill_read_texts(const file *scratch, const spill_entry *entry, size_t count,
                              arena *memory, const char **texts, covey_error *error);

#endif
