/* What any rank does for a product: it computes shares, decodes panels, and stores segments of C.
 * Results stay on its shelf, and peers fetch them through the depot. */
#ifndef COVEY_PRODUCT_TASKS_H
#define COVEY_PRODUCT_TASKS_H

#include "coding/algebra/decoder.h"
#include "coding/product/permits.h"
#include "coding/product/share.h"
#include "coding/product/shelf.h"
#include "src/runtime/context.h"
#include "src/runtime/stage.h"

/* The stage's state, which starts zeroed but for the context. */
typedef struct {
    product_operands operands;
    const covey_context *context;
    shelf *results;
    matrix_writer output; /* closed if C is an array */

    /* The root's. */
    matrix array;
    permit_book *permits; /* borrowed; NULL while it gives none */
} product_state;

extern const stage_kind product_stage;

/* The root has opened the operands and set their scheme. This gets its own state ready, and
 * appends what the other `ranks` need to `setup`. */
covey_status product_describe(product_state *state, const product_target *target, size_t ranks,
                              const char *scratch_stem, buffer *setup, covey_error *error);

/* On every rank, after the job. */
void product_release(product_state *state);

/* An order is this, its inputs, and then the tickets of results to discard. */
typedef struct {
    duty_kind kind;
    uint64_t ticket;
    matrix_block panel;  /* to compute a share of, or to decode */
    size_t share;        /* for DUTY_SHARE */
    entry_range entries; /* for DUTY_STORE */
    bool syncs;          /* likewise: the root's own flush won't reach this rank's cache */
    double patience;     /* the seconds to wait for the next input */
    size_t input_count;
} task_order;

typedef struct {
    size_t rank;
    uint64_t ticket;
    size_t share;      /* for DUTY_DECODE */
    matrix_block part; /* for DUTY_STORE: some rows of a panel, which start at its row `skipped` */
    size_t skipped;
} task_input;

typedef enum { CHORE_DONE, CHORE_UNANSWERED, CHORE_FORBIDDEN } chore_verdict;

/* The result of a chore. That of a share is empty. */
typedef struct {
    chore_verdict verdict;
    size_t holder; /* who did not answer */
    decode_report decoded;
} chore_outcome;

#endif
