#include "src/base/crc.h"

#include <zlib.h>

#if defined(__x86_64__)
#include <wmmintrin.h>

enum { LANES = 4, STRIDE = LANES * sizeof(__m128i), FEWEST_FOLDED_BYTES = 4 * STRIDE };

/* A message keeps its remainder when its first stride is multiplied by x^512 modulo the polynomial
 * and added to the next. That leaves zlib a single stride. `size` is a multiple of the stride. */
__attribute__((target("pclmul"))) static uint32_t fold(uint32_t so_far, const __m128i *words,
                                                       size_t size)
{
    /* The remainders of x^480 and x^544, in zlib's order of bits. */
    const __m128i powers = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
    __m128i lanes[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        lanes[lane] = _mm_loadu_si128(words++);
    lanes[0] ^= _mm_cvtsi32_si128((int)~so_far);
    for (size_t done = STRIDE; done < size; done += STRIDE)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] = _mm_clmulepi64_si128(lanes[lane], powers, 0x00) ^
                          _mm_clmulepi64_si128(lanes[lane], powers, 0x11) ^
                          _mm_loadu_si128(words++);
    return (uint32_t)crc32_z(UINT32_MAX, (const Bytef *)lanes, sizeof lanes);
}

#endif

uint32_t crc_extend(uint32_t so_far, const void *bytes, size_t size)
{
    size_t folded = 0;
#if defined(__x86_64__)
    if (size >= FEWEST_FOLDED_BYTES && __builtin_cpu_supports("pclmul")) {
        folded = size - size % STRIDE;
        so_far = fold(so_far, bytes, folded);
    }
#endif
    if (folded == size) /* given NULL, zlib would start afresh */
        return so_far;
    return (uint32_t)crc32_z(so_far, (const Bytef *)bytes + folded, size - folded);
}
