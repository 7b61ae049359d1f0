/* The rows of A, or the columns of B, that a panel needs. Both are called lines here, and a piece
 * of a band has one row for each of its lines, so that one source serves both operands. */
#ifndef COVEY_PRODUCT_BAND_H
#define COVEY_PRODUCT_BAND_H

#include "coding/algebra/encode.h"
#include "coding/algebra/whole.h"
#include "coding/matrix/matrix.h"
#include "coding/product/stash.h"
#include "src/base/control.h"

typedef struct {
    const code_scheme *scheme;
    const matrix_reader *source;
    operand side;
    size_t first, lines;
    size_t block_lines, block_inner; /* the sides of a block */
    bool reused;                     /* other panels need this band too */
    stash *store;
    task_control *control;

    /* Set by band_survey(). */
    const struct band_findings *findings;
    const scale_exponent *exponents; /* by line; NULL if the lines are alike as they are */
    const line_kind *kinds;          /* by line */
    int top;                         /* the exponent of its largest entry */
    bool even; /* after that scaling, its peaks are alike all along the inner dimension */

    const scale_exponent *inner_exponents; /* for the caller to set; may be NULL */
} band;

/* Reads the whole band, and refuses NaN and infinity. Return `findings` to the stash afterwards. */
covey_status band_survey(band *of, covey_error *error);

/* The exponents of the peaks of the lines, or else of the inner indices, under the band's present
 * exponents. Reads the whole band. */
covey_status band_tops(const band *of, scale_exponent *of_lines, scale_exponent *of_inner,
                       covey_error *error);

/* The share's operand, for `depth` of a block's inner indices from `start` on. Survey the band
 * first, unless the share is plain. A block that needs no encoding may be ragged.
 * Return `*borrowed` to the stash afterwards. */
covey_status band_operand(const band *of, size_t share, size_t start, size_t depth, matrix *piece,
                          void **borrowed, covey_error *error);

#endif
