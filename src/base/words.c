#include "src/base/words.h"

#include "src/base/cpu.h"

VECTORISED static void add_words(const uint64_t *part, size_t count, uint64_t *restrict whole)
{
    for (size_t i = 0; i < count; i++)
        whole[i] += part[i];
}

VECTORISED static void subtract_words(const uint64_t *part, size_t count, uint64_t *restrict whole)
{
    for (size_t i = 0; i < count; i++)
        whole[i] -= part[i];
}

void words_add(const uint64_t *part, size_t count, uint64_t *whole)
{
    add_words(part, count, whole);
}

void words_subtract(const uint64_t *part, size_t count, uint64_t *whole)
{
    subtract_words(part, count, whole);
}
