/* Getting the blocks of C from the shares of one code word, as they arrive.
 *
 * One thread uses a decoder at a time. For A times thin matrices, use code_mds: B is then neither
 * cut nor encoded, may have any width, and its columns never mix.
 */
#ifndef COVEY_ALGEBRA_DECODER_H
#define COVEY_ALGEBRA_DECODER_H

#include "coding/algebra/code.h"

typedef struct decoder decoder;

/* For shares below `share_limit`, which is at least scheme->shares. Copies `scheme`. */
covey_status decoder_create(const code_scheme *scheme, size_t share_limit, decoder **created,
                            covey_error *error);

/* Accepts NULL. */
void decoder_free(decoder *state);

/* Forgets all shares, for the next code word. */
void decoder_reset(decoder *state);

/* Takes a share, and says whether those in hand now give C accurately. If not, offer more: beyond
 * the number needed they are combined by least squares. Repeats are ignored, and so is everything
 * after the first true.
 *
 * `result` is borrowed until the last decoder_decode(), which alone reads it. That of a plain share
 * may be ragged; the others have the full size. */
bool decoder_offer(decoder *state, size_t share, matrix result);

bool decoder_is_ready(const decoder *state);

/* Names shares, below scheme->shares, whose recomputation would make the decoder ready: plain ones
 * where the code has them. `shares` has room for `share_limit`. Returns their number. */
size_t decoder_wanted(decoder *state, size_t *shares);

/* Whether block i * n + j of C is in hand as plain shares, so that it needs no decoding. */
bool decoder_has_plain(const decoder *state, size_t block);

typedef struct {
    size_t decoded_blocks; /* recovered from parity */
    double amplification;  /* of rounding errors in the worst block; 1 if nothing is decoded */
    double error_estimate; /* relative, in the Frobenius norm */
} decode_report;

/* The error estimate of a plain GEMM with sums of this length. */
double decoder_plain_error(covey_precision type, size_t length);

/* These two need a decoder that is ready. `inner` is the length of the whole product's sums. */
decode_report decoder_report(const decoder *state, size_t inner);

/* Writes block (i, j) of C to blocks[i * n + j], which may be ragged. Skips a block whose `data` is
 * NULL, or is where its plain share already lies; no other may overlap a share. */
void decoder_decode(decoder *state, const matrix *blocks);

#endif
