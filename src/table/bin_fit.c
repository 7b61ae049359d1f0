#include "src/table/bin_fit.h"

#include "src/table/binning.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { RADIX = 256, KEY_BYTES = 8 };

/* Programs write 1e30 or the largest float for infinity. In a column whose other values are far
 * smaller, those are no measurements. */
#define LEAST_STAND_IN 1e30
#define MOST_BESIDE_STAND_INS 1e18

static const uint64_t sign_bit = UINT64_C(1) << 63;

/* Keys are in the order of their values, and keep the trailing zeros of short fractions. */
static uint64_t key_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & sign_bit ? -bits : bits | sign_bit;
}

static double value_of(uint64_t key)
{
    uint64_t bits = key & sign_bit ? key ^ sign_bit : -key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A radix sort that skips the bytes in which all keys agree. Returns the array with the result. */
static const uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= keys[i] ^ keys[0];
    for (unsigned shift = 0; shift < 8 * KEY_BYTES; shift += 8) {
        if ((uint8_t)(varying >> shift) == 0)
            continue;
        size_t start[RADIX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            start[(uint8_t)(keys[i] >> shift) + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            start[digit] += start[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[start[(uint8_t)(keys[i] >> shift)]++] = keys[i];
        uint64_t *emptied = keys;
        keys = spare;
        spare = emptied;
    }
    return keys;
}

typedef struct {
    double *values; /* finite and ascending */
    size_t count;
    size_t *repeats; /* of each distinct value in turn */
    size_t distinct;
} sorted_sample;

/* Values that are all bytes need only be counted. */
static void sort_bytes(sorted_sample *sorted)
{
    size_t counts[RADIX] = {0};
    for (size_t i = 0; i < sorted->count; i++)
        counts[(uint8_t)sorted->values[i]]++;
    double *next = sorted->values;
    for (size_t byte = 0; byte < RADIX; byte++) {
        for (size_t i = 0; i < counts[byte]; i++)
            *next++ = (double)byte;
        if (counts[byte] > 0)
            sorted->repeats[sorted->distinct++] = counts[byte];
    }
}

static bool sort_numbers(sorted_sample *sorted, arena *scratch)
{
    size_t count = sorted->count, distinct = 0, run_start = 0;
    uint64_t *keys = ARENA_ARRAY(scratch, uint64_t, 2 * count);
    if (!keys)
        return false;
    for (size_t i = 0; i < count; i++)
        keys[i] = key_of(sorted->values[i]);
    const uint64_t *ordered = sort_keys(keys, keys + count, count);
    for (size_t i = 0; i < count; i++) {
        sorted->values[i] = value_of(ordered[i]);
        if (i + 1 == count || ordered[i] != ordered[i + 1]) {
            sorted->repeats[distinct++] = i + 1 - run_start;
            run_start = i + 1;
        }
    }
    sorted->distinct = distinct;
    return true;
}

static bool sort_sample(const column_sample *sample, arena *scratch, sorted_sample *sorted)
{
    double *values = ARENA_ARRAY(scratch, double, sample->count);
    size_t *repeats = ARENA_ARRAY(scratch, size_t, sample->count), count = 0;
    if (scratch->failed)
        return false;
    for (size_t i = 0; i < sample->count; i++) {
        values[count] = sample->cells[i * sample->stride];
        count += isfinite(values[count]) != 0;
    }
    *sorted = (sorted_sample){.values = values, .count = count, .repeats = repeats};
    if (!cells_are_bytes(values, count))
        return sort_numbers(sorted, scratch);
    sort_bytes(sorted);
    return true;
}

/* The rows that a bin should hold, given that no value can fill more than one bin. */
static size_t fair_share(const sorted_sample *sorted, size_t bins)
{
    size_t share = divide_up(sorted->count, bins);
    for (;;) {
        size_t light_rows = 0, light_bins = bins;
        for (size_t i = 0; i < sorted->distinct; i++) {
            if (sorted->repeats[i] > share)
                light_bins--;
            else
                light_rows += sorted->repeats[i];
        }
        size_t smaller = divide_up(light_rows, size_max(light_bins, 1));
        if (smaller >= share || smaller == 0)
            return share;
        share = smaller;
    }
}

/* A fraction differs a little between a CSV file and a float32 dataset, and must get the same bin
 * from both. So its edge lies just above it. */
static double edge_between(double value, double next)
{
    double edge = value + fmin(fabs(value) * FLT_EPSILON, next / 2 - value / 2);
    return value != floor(value) && edge < next ? edge : value;
}

/* Writes the edge of each bin but the highest, and returns their number. */
static size_t cut_sample(const sorted_sample *sorted, size_t bins, double *edges)
{
    size_t share = fair_share(sorted, bins), weight_left = 0;
    for (size_t i = 0; i < sorted->distinct; i++)
        weight_left += size_min(sorted->repeats[i], share);
    size_t count = 0, passed = 0, filled = 0;
    for (size_t i = 0; i + 1 < sorted->distinct && count + 1 < bins; i++) {
        passed += sorted->repeats[i];
        filled += size_min(sorted->repeats[i], share);
        size_t bins_left = bins - count;
        bool full = filled >= share || filled * bins_left >= weight_left;
        bool room_for_all = sorted->distinct - i <= bins_left;
        if (full || room_for_all || sorted->repeats[i + 1] > share) {
            edges[count++] = edge_between(sorted->values[passed - 1], sorted->values[passed]);
            weight_left -= filled;
            filled = 0;
        }
    }
    return count;
}

/* Extremes that the sample missed get bins where there is room: a rare flag is not a constant. */
static size_t choose_edges(const sorted_sample *sorted, const column_sample *sample, double *edges)
{
    double first = sorted->values[0], last = sorted->values[sorted->count - 1];
    double below = isfinite(sample->lowest) ? sample->lowest : first - fmax(fabs(first), 1);
    bool room = sorted->distinct + 1 <= EDGE_LIMIT;
    size_t count = 0;
    if (room && sample->lowest < first && isfinite(below))
        edges[count++] = edge_between(below, first);
    count += cut_sample(sorted, EDGE_LIMIT + 1, edges + count);
    if (room && sample->highest > last)
        edges[count++] = edge_between(last, sample->highest);
    return count;
}

static double quantile(const double *sorted, size_t count, double fraction)
{
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position, above = size_min(below + 1, count - 1);
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

static double usable_scale(double scale)
{
    return scale >= DBL_MIN ? fmin(scale, DBL_MAX) : 1;
}

/* Scales the values by a power of two first, so that no sum overflows or vanishes. */
static void summarise(column *described, double *values, size_t count)
{
    double largest = fmax(fmax(fabs(values[0]), fabs(values[count - 1])), DBL_MIN);
    double unit = ldexp(1, ilogb(largest)), sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        values[i] /= unit;
    double median = quantile(values, count, 0.5);
    for (size_t i = 0; i < count; i++)
        sum += values[i] - median;
    double mean = median + sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    double spread = quantile(values, count, 0.75) - quantile(values, count, 0.25);
    if (spread == 0)
        spread = (values[count - 1] - values[0]) / 2;
    described->median = median * unit;
    described->mean = mean * unit;
    described->spread = usable_scale(spread * unit);
    described->deviation = usable_scale(sqrt(squares / (double)count) * unit);
}

/* Sets aside the stand-ins for infinity, which would leave the other values no deviation. */
static void summarise_finite(column *described, const sorted_sample *sorted,
                             const column_sample *sample)
{
    double *first = sorted->values, *end = first + sorted->count;
    while (first < end && *first <= -LEAST_STAND_IN)
        first++;
    while (first < end && end[-1] >= LEAST_STAND_IN)
        end--;
    bool stand_apart = first < end && fmax(-*first, end[-1]) <= MOST_BESIDE_STAND_INS;
    if (!stand_apart) {
        first = sorted->values;
        end = first + sorted->count;
    }
    double farthest = fmax(-sample->lowest, sample->highest);
    described->has_infinities = stand_apart ? farthest >= LEAST_STAND_IN : farthest > DBL_MAX;
    described->least = *first;
    described->most = end[-1];
    summarise(described, first, (size_t)(end - first));
}

covey_status column_fit_bins(column *described, const column_sample *sample, arena *memory,
                             covey_error *error)
{
    arena scratch = {0};
    sorted_sample sorted;
    double edges[EDGE_LIMIT];
    described->edge_count = 0;
    described->has_infinities = false;
    described->median = described->mean = 0;
    described->spread = described->deviation = 1;
    bool enough_memory = sort_sample(sample, &scratch, &sorted);
    if (enough_memory && sorted.count > 0) {
        described->edge_count = choose_edges(&sorted, sample, edges);
        summarise_finite(described, &sorted, sample);
    }
    arena_release(&scratch);
    described->edges = arena_copy(memory, edges, described->edge_count, sizeof *edges);
    enough_memory &= described->edges && column_build_guide(described, memory);
    return enough_memory ? COVEY_OK : NO_MEMORY(error);
}
