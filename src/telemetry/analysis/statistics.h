/* Statistics that a few wild values don't move. */
#ifndef COVEY_TELEMETRY_STATISTICS_H
#define COVEY_TELEMETRY_STATISTICS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    float value, weight;
} weighted;

/* The least value with more than `share` of the weight at or below it, or NaN if there are no
 * items. Reorders them, in linear time. */
double quantile(weighted *items, size_t count, double share);

/* Just under a quarter, so that of four equals the fastest is taken. */
static inline double fastest_quartile(weighted *items, size_t count)
{
    return quantile(items, count, 0.24);
}

enum { JITTER_BINS = 512 };

/* How much a pace changes from one span to the next. A lasting slowdown is one step among many, so
 * it doesn't pass for noise. A zeroed tally is empty. */
typedef struct {
    uint64_t steps[JITTER_BINS], total;
} jitter_tally;

void jitter_add(jitter_tally *tally, float ratio);
void jitter_merge(jitter_tally *tally, const jitter_tally *other);

/* The standard deviation of the logarithm of one span's pace. */
double jitter_deviation(const jitter_tally *tally);

/* The factor that noise is very unlikely to give to the mean of `spans` spans, in any of `trials`.
 */
double noise_ceiling(double deviation, double spans, double trials);

/* The factor that noise usually gives to the slowest of `count` spans. */
double noise_of_slowest(double deviation, double count);

#endif
