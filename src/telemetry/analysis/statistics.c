#include "src/telemetry/analysis/statistics.h"

#include "src/base/random.h"

/* The lower quartile of |x - y| for independent, standard normal x and y. */
static const double QUARTILE_OF_STEPS = 0.4506;

/* With fewer steps than this, the deviation is taken to be large. */
enum { FEWEST_STEPS = 8 };
static const double CAUTIOUS_DEVIATION = 0.2;

static void swap(weighted *a, weighted *b)
{
    weighted kept = *a;
    *a = *b;
    *b = kept;
}

static double weight_of(const weighted *items, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += items[i].weight;
    return total;
}

/* Quickselect, with a part for equals, of which there may be many. */
double quantile(weighted *items, size_t count, double share)
{
    random_stream pivots = {count};
    double wanted = share * weight_of(items, count);
    float pivot = NAN;
    while (count > 0) {
        pivot = items[random_below(&pivots, count)].value;
        size_t below = 0, above = count;
        for (size_t i = 0; i < above;) {
            if (items[i].value < pivot)
                swap(&items[i++], &items[below++]);
            else if (items[i].value > pivot)
                swap(&items[i], &items[--above]);
            else
                i++;
        }
        if (below > 0 && wanted < weight_of(items, below)) {
            count = below;
            continue;
        }
        wanted -= weight_of(items, above);
        if (wanted < 0)
            break;
        items += above;
        count -= above;
    }
    return pivot;
}

/* The bins are equally wide from 1 to 2, which spares every span a logarithm. */
void jitter_add(jitter_tally *tally, float ratio)
{
    float bin = ((ratio > 1 ? ratio : 1 / ratio) - 1) * JITTER_BINS;
    tally->steps[bin < JITTER_BINS ? (size_t)bin : JITTER_BINS - 1]++;
    tally->total++;
}

void jitter_merge(jitter_tally *tally, const jitter_tally *other)
{
    for (size_t bin = 0; bin < JITTER_BINS; bin++)
        tally->steps[bin] += other->steps[bin];
    tally->total += other->total;
}

double jitter_deviation(const jitter_tally *tally)
{
    if (tally->total < FEWEST_STEPS)
        return CAUTIOUS_DEVIATION;
    size_t bins = 0;
    for (uint64_t seen = 0; seen <= tally->total / 4; bins++)
        seen += tally->steps[bins];
    return log1p((double)bins / JITTER_BINS) / QUARTILE_OF_STEPS;
}

double noise_ceiling(double deviation, double spans, double trials)
{
    double expected_extreme = sqrt(2 * log(fmax(trials, 1)));
    return exp((expected_extreme + 2.5) * deviation / sqrt(fmax(spans, 1)));
}

/* The asymptotic maximum of normal variables is about a fifth too high for the sizes of jobs. */
double noise_of_slowest(double deviation, double count)
{
    return exp(0.8 * sqrt(2 * log(fmax(count, 1))) * deviation);
}
