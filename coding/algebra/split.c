#include "coding/algebra/split.h"

#include "src/base/sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PARTS = 1000000 }; /* along one side, so that m n p can't overflow */

/* Moving one number takes about as long as this many operations of a GEMM. */
static const double operand_cost = 40, result_cost = 20;

covey_status code_split_parse(const char *text, code_split *split, covey_error *error)
{
    size_t parts[3] = {1, 1, 1};
    const char *at = text;
    for (size_t count = 0; count < COUNT_OF(parts) && isdigit((unsigned char)*at); count++) {
        char *end;
        parts[count] = strtoul(at, &end, 10);
        if (parts[count] == 0 || parts[count] > MOST_PARTS)
            break;
        if (*end == '\0' && count > 0) {
            *split = (code_split){parts[0], parts[1], parts[2]};
            return COVEY_OK;
        }
        at = *end == 'x' || *end == 'X' ? end + 1 : end;
    }
    return BAD_INPUT(error,
                     "--split \"%s\" is not of the form MxNxP, as in 2x2x1: the parts of A's rows, "
                     "of B's columns and of the inner dimension, each from 1 to %d.",
                     text, MOST_PARTS);
}

static bool has_form(const code_kind *kind, code_split split)
{
    return (kind->cuts_rows || split.m == 1) && (kind->cuts_columns || split.n == 1) &&
           (kind->cuts_inner || split.p == 1);
}

static bool fits(const code_kind *kind, code_split split, size_t ranks, size_t tolerate)
{
    size_t spare = kind->deals_tiles ? 0 : tolerate;
    return has_form(kind, split) && kind->results_needed(split, ranks) + spare <= ranks;
}

bool code_next_split(const code_kind *kind, size_t ranks, size_t tolerate, code_split *split)
{
    if (split->m == 0)
        *split = (code_split){0, 1, 1};
    code_split candidates[] = {
        {split->m + 1, split->n, split->p}, {1, split->n + 1, split->p}, {1, 1, split->p + 1}};
    for (size_t c = 0; c < COUNT_OF(candidates); c++)
        if (fits(kind, candidates[c], ranks, tolerate)) {
            *split = candidates[c];
            return true;
        }
    return false;
}

/* One share's product and operands, and the results, which one rank decodes for each panel. */
static double cost_of(const code_kind *kind, code_split split, product_shape shape, size_t ranks)
{
    product_shape block = code_block_shape(split, shape);
    double rows = (double)block.rows, columns = (double)block.columns, inner = (double)block.inner;
    double results =
        (double)(kind->coefficient ? kind->results_needed(split, ranks) : split_products(split));
    return 2 * rows * columns * inner + operand_cost * (rows + columns) * inner +
           result_cost * results * rows * columns;
}

/* Whoever names a code gets that code, and a simpler one in disguise only if nothing else fits. */
code_split code_best_split(const code_kind *kind, product_shape shape, size_t ranks,
                           size_t tolerate)
{
    code_split best = {1, 1, 1};
    double least = INFINITY;
    bool best_is_disguised = true;
    for (code_split split = {0}; code_next_split(kind, ranks, tolerate, &split);) {
        bool disguised = kind->reduces_to && kind->reduces_to(split);
        double cost = cost_of(kind, split, shape, ranks);
        if (disguised == best_is_disguised ? cost < least : best_is_disguised) {
            best = split;
            least = cost;
            best_is_disguised = disguised;
        }
    }
    return best;
}

static size_t fewest_ranks(const code_kind *kind, code_split split, size_t tolerate)
{
    size_t too_few = 0, enough = SIZE_MAX / 2;
    while (enough - too_few > 1) {
        size_t middle = too_few + (enough - too_few) / 2;
        *(fits(kind, split, middle, tolerate) ? &enough : &too_few) = middle;
    }
    return enough;
}

covey_status code_check_split(const code_kind *kind, code_split split, size_t ranks,
                              size_t tolerate, covey_error *error)
{
    if (tolerate >= ranks)
        return BAD_INPUT(error, "--tolerate %zu needs at least %zu ranks, and the job has %zu.",
                         tolerate, tolerate + 1, ranks);
    if (has_form(kind, split) && (kind->deals_tiles || fits(kind, split, ranks, tolerate)))
        return COVEY_OK;

    size_t large = (size_t)1 << 24;
    code_split finest =
        code_best_split(kind, (product_shape){large, large, large}, ranks, tolerate);
    if (!has_form(kind, split))
        return BAD_INPUT(error,
                         "--split %zux%zux%zu: the splits of code %s have the form %cx%cx%c. "
                         "Use --split %zux%zux%zu, or another code.",
                         split.m, split.n, split.p, kind->name, kind->cuts_rows ? 'M' : '1',
                         kind->cuts_columns ? 'N' : '1', kind->cuts_inner ? 'P' : '1', finest.m,
                         finest.n, finest.p);

    char lower[64] = "";
    size_t needed = kind->results_needed(split, ranks);
    if (needed <= ranks)
        snprintf(lower, sizeof lower, ", or --tolerate %zu", ranks - needed);
    return BAD_INPUT(error,
                     "--split %zux%zux%zu: code %s needs %zu ranks for it with --tolerate %zu, and "
                     "the job has %zu. Use more ranks, or --split %zux%zux%zu%s.",
                     split.m, split.n, split.p, kind->name, fewest_ranks(kind, split, tolerate),
                     tolerate, ranks, finest.m, finest.n, finest.p, lower);
}
