/* An exact MDS code for bytes: any `plain` of a word's pieces give all of it, bit for bit.
 *
 * It is a systematic Cauchy code over GF(256), scaled so that the first parity is the exclusive or
 * of the plain pieces. So one lost piece costs no multiplication. */
#ifndef COVEY_ERASURE_ERASURE_CODE_H
#define COVEY_ERASURE_ERASURE_CODE_H

#include <stddef.h>
#include <stdint.h>

enum { ERASURE_PIECE_LIMIT = 256 };

typedef struct {
    size_t plain, parity; /* pieces, which are numbered in this order */
    size_t piece_bytes;
} erasure_code;

/* `word` has the plain pieces, one after another. */
void erasure_encode(erasure_code code, const uint8_t *word, size_t piece, uint8_t *encoded);

/* Fills `word`. `pieces` has NULL for those that are lost, and at least `plain` others, of which
 * the parity is overwritten. Returns how many plain pieces were lost. */
size_t erasure_decode(erasure_code code, uint8_t *const *pieces, uint8_t *word);

#endif
