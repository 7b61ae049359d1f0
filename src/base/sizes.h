/* Arithmetic on sizes and counts. */
#ifndef COVEY_BASE_SIZES_H
#define COVEY_BASE_SIZES_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { CACHE_LINE = 64 };

/* Saturates at SIZE_MAX, which no allocation or bounds check accepts. */
static inline size_t size_product(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t size_clamp(size_t value, size_t low, size_t high)
{
    return size_min(size_max(value, low), high);
}

static inline size_t divide_up(size_t total, size_t part)
{
    return total / part + (total % part != 0);
}

static inline size_t round_up(size_t total, size_t multiple)
{
    return divide_up(total, multiple) * multiple;
}

#endif
