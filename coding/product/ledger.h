/* The root's record of which rank holds which result, and so of what can be decoded or stored. It
 * tells the schedule which panels are complete, and how far ahead to go. It needs no MPI.
 *
 * A panel's shares are held until it is decoded, and the panel until its segments are stored.
 */
#ifndef COVEY_PRODUCT_LEDGER_H
#define COVEY_PRODUCT_LEDGER_H

#include "coding/algebra/decoder.h"
#include "coding/product/segments.h"

/* A task on a rank, or its result. A ticket of 0 means none. */
typedef struct {
    size_t rank;
    uint64_t ticket;
} holding;

typedef struct {
    holding *shares;
    bool decodable;  /* from those */
    holding whole;   /* the panel itself */
    size_t unstored; /* segments that need it */
} panel_record;

typedef struct {
    segment place;
    size_t missing; /* panels that it needs, and nobody holds */
    bool stored;
} segment_record;

/* Others may read it. */
typedef struct {
    const tiling *cut;
    const code_scheme *scheme;
    schedule *plan;
    size_t columns;
    panel_record *panels;
    segment_record *segments;
    size_t segment_count, first_unstored;
    size_t whole_count, stored_count; /* of panels that are or were held, and of segments */
    size_t first_open, open_end;      /* no other panel has results */
    buffer *litter;                   /* by rank */
    decoder *judge;
} ledger;

/* Borrows the pointers. Release it afterwards, on failure too. */
covey_status ledger_begin(ledger *book, const tiling *cut, const code_scheme *scheme,
                          page_grid pages, schedule *plan, arena *memory, covey_error *error);

/* For a share that the schedule took as news. Fails if not even all shares would decode. */
covey_status ledger_add_share(ledger *book, const duty *done, covey_error *error);

/* What became of a panel that was decodable. */
void ledger_add_decoded(ledger *book, size_t panel, holding result);
void ledger_distrust(ledger *book, size_t panel);

void ledger_note_stored(ledger *book, size_t index);

/* Gives up all that the rank holds, to be computed again. */
covey_status ledger_lose(ledger *book, size_t rank, covey_error *error);

/* The rows of a panel that a segment needs. There may be none. */
static inline matrix_block ledger_overlap(const ledger *book, size_t segment, size_t panel)
{
    return range_within(book->segments[segment].place.entries, book->columns,
                        book->cut->panels[panel]);
}

/* Nobody wants this result, if there is one. Its rank is told so with its next tasks. */
void ledger_drop(ledger *book, holding result);

/* Appends the tickets that the rank should discard, for the order of the task with `ticket`. They
 * are repeated until such a task is done, since a cancelled one may never read its order. */
void ledger_list_litter(ledger *book, holding task, buffer *tickets);
void ledger_note_done(ledger *book, holding task);

void ledger_release(ledger *book);

#endif
