/* Exact sums of arrays of 64-bit words, which wrap round. The two arrays must not overlap. */
#ifndef COVEY_BASE_WORDS_H
#define COVEY_BASE_WORDS_H

#include <stddef.h>
#include <stdint.h>

void words_add(const uint64_t *part, size_t count, uint64_t *whole);
void words_subtract(const uint64_t *part, size_t count, uint64_t *whole);

#endif
