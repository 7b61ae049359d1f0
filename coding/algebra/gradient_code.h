/* A code for sums: any workers - tolerate of the workers' partial sums give the whole.
 *
 * The workers form tolerate + 1 teams of nearly equal size, and each team shares out all the items,
 * so the stragglers always leave one team whole. Every coefficient is 0 or 1, and decoding is as
 * accurate as adding. A worker has (tolerate + 1) / workers of the items on average, and exactly
 * that when the teams are equal.
 */
#ifndef COVEY_ALGEBRA_GRADIENT_CODE_H
#define COVEY_ALGEBRA_GRADIENT_CODE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t workers, tolerate; /* tolerate < workers */
} gradient_code;

typedef struct {
    size_t first, count;
} item_range;

/* The items, out of `item_count` rows or parts, whose plain sum is `worker`'s result. */
item_range gradient_code_items(gradient_code code, size_t worker, size_t item_count);

/* Given which workers' results have `arrived`, lists in `chosen` those that add up to the whole, in
 * the order of their items. Returns their number, or 0 if more must arrive. Both arrays have an
 * entry for each worker. */
size_t gradient_code_decode(gradient_code code, const bool *arrived, size_t *chosen);

#endif
