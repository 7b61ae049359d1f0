/* How an operator is spread over the ranks, and what its root and its ranks tell each other.
 *
 * The rows are cut into stripes. Each stripe is a code word of its own: `plain` blocks of rows and
 * `tolerance` blocks of parity, one to a rank, and the parity of each stripe is on other ranks than
 * that of the one before. So the ranks share the encoding evenly, and while all are healthy each
 * multiplies only its plain blocks, which is as much as without a code.
 */
#ifndef COVEY_OPERATOR_STRIPES_H
#define COVEY_OPERATOR_STRIPES_H

#include "coding/algebra/code.h"
#include "coding/algebra/whole.h"
#include "coding/matrix/matrix.h"
#include "coding/operator/source.h"
#include "src/base/arena.h"

typedef struct {
    size_t rows, columns; /* of the operator, after any transposition */
    size_t ranks, plain, stripes;
    size_t share_rows; /* that a rank keeps, padding included */
    code_scheme code;
} striping;

striping striping_for(const operator_shape *shape, size_t ranks);

/* The block's `share` is its number in the stripe's code word: parity from `plain` on. */
typedef struct {
    uint32_t stripe, share;
} block_name;

block_name block_of_rank(const striping *layout, size_t stripe, size_t rank);

/* Where a stripe's block starts among the rows that a rank keeps, and its rows. Both are even. */
size_t stripe_start(const striping *layout, size_t stripe);
size_t stripe_height(const striping *layout, size_t stripe);

/* Rows of the operator, which may reach past its last: those are zeros. */
typedef struct {
    size_t first, count;
} row_range;

/* The rows that a block is made of: its own if it is plain, and otherwise the whole stripe's. */
row_range block_sources(const striping *layout, block_name block);

/* What was found out about some rows as they were scaled. */
typedef struct {
    scale_exponent *exponents;
    line_kind *kinds;
} row_notes;

static inline row_notes notes_from(row_notes notes, size_t row)
{
    return (row_notes){notes.exponents + row, notes.kinds + row};
}

row_notes notes_create(size_t rows, arena *memory);
void notes_copy(row_notes to, row_notes from, size_t rows);

/* An order is this and the names of the blocks to multiply, and the round's input is the scaled x,
 * row by row. An empty order asks only for the encoding. The result has, for each block, its name,
 * its product, and the exponents and the kinds of its source rows, each padded to ORDER_ALIGNMENT
 * bytes. */
typedef struct {
    uint64_t block_count, width;
} order_head;

enum { ORDER_ALIGNMENT = 8 };

typedef struct {
    size_t product_bytes, exponent_bytes, kind_bytes;
} result_sizes;

result_sizes block_result_sizes(const striping *layout, block_name block, size_t width);

#endif
