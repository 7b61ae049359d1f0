#include "ensembles/trees/packed_sum.h"

#include "src/base/cpu.h"
#include "src/base/words.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    TILE_ROWS = 512,           /* their records stay in cache from one column to the next */
    LEAST_PART_ROWS = 1 << 11, /* fewer are summed faster than their histograms are merged */
};

/* A gradient pair in half the bits, and likewise summed by one addition. A record is one of these,
 * and then the bin of each feature. */
typedef uint32_t short_pair;

/* A row's load is the most that it adds to the 16 bits of either half. The short bins are emptied
 * before the loads could overflow one. A heavy row would hasten that, so it bypasses them. */
enum { LOAD_LIMIT = UINT16_MAX, HEAVIEST_LOAD = 511 };
static const short_pair HEAVY_PAIR = UINT16_MAX;

typedef struct {
    _Alignas(CACHE_LINE) short_pair bins[HISTOGRAM_BLOCK][BIN_LIMIT + 16];
    uint32_t load;

    const active_feature *features;
    size_t count, stride;
    uint32_t positions[HISTOGRAM_BLOCK];
    histogram *built;
} short_sums;

size_t packed_stride(size_t chosen_rows, size_t feature_count)
{
    size_t stride = sizeof(short_pair);
    while (stride < sizeof(short_pair) + feature_count)
        stride *= 2;
    return chosen_rows >= LEAST_COARSE_ROWS && stride <= CACHE_LINE ? stride : 0;
}

typedef struct {
    const frame *rows;
    size_t stride;
    uint8_t *records;
} packing_job;

static void pack_tile(void *context, size_t tile, size_t member)
{
    (void)member;
    const packing_job *job = context;
    size_t stride = job->stride, first = tile * TILE_ROWS;
    size_t end = size_min(first + TILE_ROWS, job->rows->rows);
    for (size_t f = 0; f < job->rows->feature_count; f++) {
        const uint8_t *bins = frame_feature_bins(job->rows, f);
        uint8_t *cells = job->records + sizeof(short_pair) + f;
        for (size_t row = first; row < end; row++)
            cells[row * stride] = bins[row];
    }
}

void packed_copy(const frame *rows, size_t stride, uint8_t *records, thread_pool *pool)
{
    thread_pool_run(pool, divide_up(rows->rows, TILE_ROWS), pack_tile,
                    &(packing_job){rows, stride, records});
}

static inline uint32_t load_of(int32_t gradient, uint32_t hessian)
{
    uint32_t doubled = 2 * (uint32_t)abs(gradient);
    return doubled > hessian ? doubled : hessian;
}

static inline short_pair pair_shorten(gradient_pair pair)
{
    uint32_t hessian = (uint32_t)pair_hessian(pair);
    return load_of(pair_gradient(pair), hessian) > HEAVIEST_LOAD
               ? HEAVY_PAIR
               : (uint32_t)pair_gradient(pair) << 16 | hessian;
}

void packed_store_pairs(const gradient_pair *pairs, size_t rows, size_t stride, uint8_t *records)
{
    for (size_t row = 0; row < rows; row++)
        memcpy(records + row * stride, &(short_pair){pair_shorten(pairs[row])}, sizeof(short_pair));
}

VECTORISED static void empty_short_bins(short_sums *sums)
{
    for (size_t f = 0; f < sums->count; f++) {
        short_pair *restrict from = sums->bins[f];
        gradient_pair *restrict to = sums->built[f].bins;
        size_t count = round_up(sums->features[f].bin_count, 8);
        for (size_t bin = 0; bin < count; bin++) {
            to[bin] += pair_of((int32_t)from[bin] >> 16, (int32_t)(from[bin] & UINT16_MAX));
            from[bin] = 0;
        }
    }
    sums->load = 0;
}

/* Instructions are the limit, so a row is straight code, and one load fetches two cells. */
ALWAYS_INLINE void add_short_neighbours(const uint8_t *cells, size_t count, short_pair pair,
                                        short_sums *restrict sums)
{
#pragma GCC unroll 16
    for (size_t f = 0; f < HISTOGRAM_BLOCK; f += 2) {
        if (f % HISTOGRAM_GROUP == 0 && f >= count)
            break;
        uint16_t both;
        memcpy(&both, cells + f, sizeof both);
        size_t two_bins = le16toh(both);
        sums->bins[f][two_bins & UINT8_MAX] += pair;
        sums->bins[f + 1][two_bins >> 8] += pair;
    }
}

ALWAYS_INLINE void add_records(short_sums *restrict sums, packed_stretch from, bool neighbours,
                               bool is_root)
{
    size_t stride = sums->stride, count = sums->count, first_position = sums->positions[0];
    uint32_t load = sums->load;
    for (size_t i = 0; i < size_min(PREFETCH_ROWS, from.leaf.count); i++)
        __builtin_prefetch(from.records + from.leaf.rows[i] * stride);
    for (size_t i = 0; i < from.leaf.count; i++) {
        size_t row = from.leaf.rows[i], coming = coming_row(from.leaf, i);
        __builtin_prefetch(from.records + coming * stride);
        uint8_t *record = from.records + row * stride;
        short_pair pair;
        if (is_root) {
            __builtin_prefetch(&from.pairs[coming]);
            pair = pair_shorten(from.pairs[row]);
            memcpy(record, &pair, sizeof pair);
        } else {
            memcpy(&pair, record, sizeof pair);
        }
        if (__builtin_expect(pair == HEAVY_PAIR, false)) {
            add_scattered(record, sums->positions, count, from.pairs[row], sums->built);
            continue;
        }
        if (neighbours)
            add_short_neighbours(record + first_position, count, pair, sums);
        else
#pragma GCC unroll 4
            for (size_t f = 0; f < count; f++)
                sums->bins[f][record[sums->positions[f]]] += pair;
        load += load_of((int32_t)pair >> 16, pair & UINT16_MAX);
        if (__builtin_expect(load > LOAD_LIMIT - HEAVIEST_LOAD, false)) {
            empty_short_bins(sums);
            load = 0;
        }
    }
    sums->load = load;
}

/* Each call gets a loop of its own, without the tests that its arguments settle. Neighbours go in
 * whole groups, whose surplus cells must lie within the record, and land in bins that nobody reads.
 */
static void add_stretch(short_sums *sums, packed_stretch from)
{
    bool is_root = from.leaf.depth == 0;
    if (!are_neighbours(sums->positions, sums->count) ||
        sums->positions[0] + round_up(sums->count, HISTOGRAM_GROUP) > sums->stride)
        add_records(sums, from, false, is_root);
    else if (is_root)
        add_records(sums, from, true, true);
    else
        add_records(sums, from, true, false);
}

void packed_sum_stretches(const packed_stretch *stretches, size_t stretch_count, size_t stride,
                          const active_feature *features, size_t count, histogram *built)
{
    for (size_t first = 0; first < count; first += HISTOGRAM_BLOCK) {
        short_sums sums = {.features = features + first,
                           .count = size_min(HISTOGRAM_BLOCK, count - first),
                           .stride = stride,
                           .built = built + first};
        histograms_clear(sums.features, sums.count, sums.built);
        for (size_t f = 0; f < sums.count; f++)
            sums.positions[f] = sizeof(short_pair) + sums.features[f].feature;
        for (size_t i = 0; i < stretch_count; i++)
            add_stretch(&sums, stretches[i]);
        empty_short_bins(&sums);
    }
}

struct packed_summer {
    thread_pool *pool;
    uint8_t *records;
    size_t stride;
    histogram *partial_sums; /* a set for each thread but the first */
};

typedef struct {
    const packed_summer *summer;
    const gradient_pair *pairs;
    growing_leaf leaf;
    const active_feature *features;
    size_t count, parts;
    histogram *built;
} summing_job;

/* With small pages, scattered rows miss the TLB as well as the cache. */
static uint8_t *allocate_huge_pages(arena *memory, size_t bytes)
{
    size_t whole = round_up(bytes, HUGE_PAGE);
    uint8_t *block = ARENA_ARRAY(memory, uint8_t, whole + HUGE_PAGE);
    if (!block)
        return NULL;
    uint8_t *aligned = block + -(uintptr_t)block % HUGE_PAGE;
    (void)madvise(aligned, whole, MADV_HUGEPAGE); /* a refusal costs only speed */
    return aligned;
}

packed_summer *packed_summer_make(const frame *shard, size_t stride, thread_pool *pool,
                                  arena *memory)
{
    size_t partial_count = (thread_pool_size(pool) - 1) * shard->feature_count;
    packed_summer made = {
        .pool = pool,
        .records = allocate_huge_pages(memory, shard->rows * stride),
        .stride = stride,
        .partial_sums = ARENA_ARRAY(memory, histogram, partial_count),
    };
    if (made.records)
        packed_copy(shard, stride, made.records, pool);
    return arena_copy(memory, &made, 1, sizeof made);
}

static histogram *sums_of_part(const summing_job *job, size_t part)
{
    return part == 0 ? job->built : job->summer->partial_sums + (part - 1) * job->count;
}

static void sum_part(void *context, size_t part, size_t member)
{
    (void)member;
    const summing_job *job = context;
    size_t start = job->leaf.count * part / job->parts;
    size_t end = job->leaf.count * (part + 1) / job->parts;
    packed_stretch stretch = {job->summer->records,
                              job->pairs,
                              {job->leaf.rows + start, (uint32_t)(end - start), job->leaf.depth}};
    packed_sum_stretches(&stretch, 1, job->summer->stride, job->features, job->count,
                         sums_of_part(job, part));
}

/* Threads share the rows, since sharing the features would have each fetch every record. */
void packed_sum(packed_summer *summer, const gradient_pair *pairs, const growing_leaf *leaf,
                const active_feature *features, size_t count, histogram *built)
{
    size_t parts = size_clamp(leaf->count / LEAST_PART_ROWS, 1, thread_pool_size(summer->pool));
    summing_job job = {summer, pairs, *leaf, features, count, parts, built};
    thread_pool_run(summer->pool, parts, sum_part, &job);
    for (size_t part = 1; part < parts; part++) {
        const histogram *partial = sums_of_part(&job, part);
        for (size_t f = 0; f < count; f++)
            words_add(partial[f].bins, features[f].bin_count, built[f].bins);
    }
}
