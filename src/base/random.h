/* Seeded random streams (SplitMix64). The numbers are the same on every machine. */
#ifndef COVEY_BASE_RANDOM_H
#define COVEY_BASE_RANDOM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} random_stream;

static inline uint64_t random_next(random_stream *stream)
{
    uint64_t bits = stream->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* The seed of an independent stream for one `purpose`; also a good hash of the pair. */
static inline uint64_t random_derive(uint64_t seed, uint64_t purpose)
{
    random_stream stream = {seed};
    stream.state = random_next(&stream) ^ purpose;
    return random_next(&stream);
}

/* Maps 64 random bits to [0, 1). */
static inline double random_fraction(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

static inline double random_uniform(random_stream *stream)
{
    return random_fraction(random_next(stream));
}

/* In [0, bound), for bounds far below 2^53. */
static inline size_t random_below(random_stream *stream, size_t bound)
{
    return (size_t)(random_uniform(stream) * (double)bound);
}

static inline double random_normal(random_stream *stream)
{
    double radius = sqrt(-2 * log(1 - random_uniform(stream)));
    return radius * cos(2 * M_PI * random_uniform(stream));
}

/* Step `position` of a shuffle: swaps a random one of the remaining items there and returns it. */
static inline uint32_t random_draw(random_stream *stream, uint32_t *items, size_t count,
                                   size_t position)
{
    size_t other = position + random_below(stream, count - position);
    uint32_t drawn = items[other];
    items[other] = items[position];
    items[position] = drawn;
    return drawn;
}

#endif
