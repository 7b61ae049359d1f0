#include "coding/erasure/erasure_code.h"

#include <string.h>

/* x^8 + x^4 + x^3 + x^2 + 1 */
enum { FIELD_POLYNOMIAL = 0x11d, FIELD_SIZE = 256 };

static uint8_t times(unsigned left, unsigned right)
{
    unsigned product = 0;
    for (; right > 0; right >>= 1) {
        product ^= right & 1 ? left : 0;
        left = left << 1 ^ (left & 0x80 ? FIELD_POLYNOMIAL : 0);
    }
    return (uint8_t)product;
}

/* The inverse is the power 254, which is 2 + 4 + ... + 128. */
static uint8_t over(uint8_t dividend, uint8_t divisor)
{
    for (int bit = 1; bit < 8; bit++) {
        divisor = times(divisor, divisor);
        dividend = times(dividend, divisor);
    }
    return dividend;
}

static uint8_t coefficient(erasure_code code, size_t piece, size_t plain)
{
    return over((uint8_t)(code.plain ^ plain), (uint8_t)(piece ^ plain));
}

static void add_multiple(uint8_t factor, const uint8_t *restrict term, size_t size,
                         uint8_t *restrict sum)
{
    if (factor == 1) {
        for (size_t i = 0; i < size; i++)
            sum[i] ^= term[i];
        return;
    }
    uint8_t multiples[FIELD_SIZE];
    for (unsigned value = 0; value < FIELD_SIZE; value++)
        multiples[value] = times(value, factor);
    for (size_t i = 0; i < size; i++)
        sum[i] ^= multiples[term[i]];
}

void erasure_encode(erasure_code code, const uint8_t *word, size_t piece, uint8_t *encoded)
{
    size_t size = code.piece_bytes;
    if (piece < code.plain) {
        memcpy(encoded, word + piece * size, size);
        return;
    }
    memset(encoded, 0, size);
    for (size_t plain = 0; plain < code.plain; plain++)
        add_multiple(coefficient(code, piece, plain), word + plain * size, size, encoded);
}

/* One for each lost piece, which is at most half of a word's. */
enum { EQUATION_LIMIT = ERASURE_PIECE_LIMIT / 2 };

typedef struct {
    uint8_t factors[EQUATION_LIMIT]; /* of the lost pieces */
    uint8_t *sum;
} equation;

static void pose(erasure_code code, uint8_t *const *pieces, size_t parity, equation *posed)
{
    posed->sum = pieces[parity];
    for (size_t plain = 0, lost = 0; plain < code.plain; plain++) {
        uint8_t factor = coefficient(code, parity, plain);
        if (pieces[plain])
            add_multiple(factor, pieces[plain], code.piece_bytes, posed->sum);
        else
            posed->factors[lost++] = factor;
    }
}

/* No minor of a Cauchy matrix is zero, so there is no need to pivot. */
static void diagonalise(equation *equations, size_t count, size_t size)
{
    for (size_t pivot = 0; pivot < count; pivot++) {
        const equation *used = &equations[pivot];
        for (equation *other = equations; other < equations + count; other++) {
            if (other == used)
                continue;
            uint8_t factor = over(other->factors[pivot], used->factors[pivot]);
            add_multiple(factor, used->factors, count, other->factors);
            add_multiple(factor, used->sum, size, other->sum);
        }
    }
}

size_t erasure_decode(erasure_code code, uint8_t *const *pieces, uint8_t *word)
{
    equation equations[EQUATION_LIMIT];
    size_t size = code.piece_bytes, count = 0;
    for (size_t plain = 0, parity = code.plain; plain < code.plain; plain++) {
        if (pieces[plain])
            continue;
        while (!pieces[parity])
            parity++;
        pose(code, pieces, parity++, &equations[count++]);
    }
    diagonalise(equations, count, size);
    for (size_t plain = 0, lost = 0; plain < code.plain; plain++, word += size) {
        if (pieces[plain]) {
            memcpy(word, pieces[plain], size);
            continue;
        }
        memset(word, 0, size);
        add_multiple(over(1, equations[lost].factors[lost]), equations[lost].sum, size, word);
        lost++;
    }
    return count;
}
