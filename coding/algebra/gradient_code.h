/* A code for sums: any workers - tolerate of the workers' partial sums give the whole.
 *
 * The items are cut into parts, and each part goes to at least tolerate + 1 workers, so the
 * stragglers leave one for each. Every coefficient is 0 or 1, and decoding is as accurate as
 * adding. A part's workers are far apart, so that a slow node has few of them.
 *
 * The parts form a tree, with part 0 at the top, along which they are added.
 */
#ifndef COVEY_ALGEBRA_GRADIENT_CODE_H
#define COVEY_ALGEBRA_GRADIENT_CODE_H

#include <stddef.h>

typedef struct {
    size_t workers, tolerate; /* tolerate < workers */
} gradient_code;

/* Worker w has the part w modulo this. */
static inline size_t gradient_code_parts(gradient_code code)
{
    return code.workers / (code.tolerate + 1);
}

typedef struct {
    size_t first, count;
} item_range;

/* One of `pieces` nearly equal runs of `whole`. */
item_range item_range_piece(item_range whole, size_t piece, size_t pieces);

enum { GRADIENT_FAN_IN = 2 };

/* The parts whose totals are added to this one's own sum. */
item_range gradient_code_children(gradient_code code, size_t part);

/* The levels of the tree from this part down, its own included. */
size_t gradient_code_height(gradient_code code, size_t part);

#endif
