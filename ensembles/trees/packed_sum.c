#include "ensembles/trees/packed_sum.h"

#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    TILE_ROWS = 512,           /* their records stay in cache from one column to the next */
    LEAST_PART_ROWS = 1 << 11, /* fewer are summed faster than their histograms are merged */
};

/* A gradient pair in half the bits. A zeroed one says to look up the whole pair. */
typedef struct {
    int16_t gradient;
    uint16_t hessian;
} short_pair;

struct packed_summer {
    const frame *shard;
    thread_pool *pool;
    uint8_t *records; /* each is a short pair, and then the bin of each feature */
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

size_t packed_stride(size_t chosen_rows, size_t feature_count)
{
    size_t stride = sizeof(short_pair);
    while (stride < sizeof(short_pair) + feature_count)
        stride *= 2;
    return chosen_rows >= LEAST_PACKED_ROWS && stride <= CACHE_LINE ? stride : 0;
}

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

static void pack_tile(void *context, size_t tile, size_t member)
{
    (void)member;
    const packed_summer *summer = context;
    size_t stride = summer->stride;
    size_t first = tile * TILE_ROWS;
    size_t end = size_min(first + TILE_ROWS, summer->shard->rows);
    for (size_t f = 0; f < summer->shard->feature_count; f++) {
        const uint8_t *bins = frame_feature_bins(summer->shard, f);
        uint8_t *cells = summer->records + sizeof(short_pair) + f;
        for (size_t row = first; row < end; row++)
            cells[row * stride] = bins[row];
    }
}

packed_summer *packed_summer_make(const frame *shard, size_t stride, thread_pool *pool,
                                  arena *memory)
{
    size_t partial_count = (thread_pool_size(pool) - 1) * shard->feature_count;
    packed_summer made = {
        .shard = shard,
        .pool = pool,
        .records = allocate_huge_pages(memory, shard->rows * stride),
        .stride = stride,
        .partial_sums = ARENA_ARRAY(memory, histogram, partial_count),
    };
    if (made.records)
        thread_pool_run(pool, divide_up(shard->rows, TILE_ROWS), pack_tile, &made);
    return arena_copy(memory, &made, 1, sizeof made);
}

static short_pair pair_shorten(gradient_pair pair)
{
    const gradient_pair high_bits = 0xFFFF0000FFFF0000U;
    if (__builtin_expect(((pair - pair_of(INT16_MIN, 0)) & high_bits) != 0, false))
        return (short_pair){0};
    return (short_pair){(int16_t)pair_gradient(pair), (uint16_t)pair_hessian(pair)};
}

ALWAYS_INLINE void add_records(const summing_job *job, growing_leaf leaf, const uint32_t *positions,
                               size_t count, bool neighbours, bool is_root,
                               histogram *restrict built)
{
    uint8_t *records = job->summer->records;
    size_t stride = job->summer->stride;
    const gradient_pair *pairs = job->pairs;
    size_t first_position = positions[0];
    for (size_t i = 0; i < leaf.count; i++) {
        size_t coming = coming_row(leaf, i);
        __builtin_prefetch(records + coming * stride);
        if (is_root)
            __builtin_prefetch(&pairs[coming]);
        size_t row = leaf.rows[i];
        uint8_t *record = records + row * stride;
        short_pair *stored = (void *)record;
        gradient_pair pair;
        if (is_root) {
            pair = pairs[row];
            *stored = pair_shorten(pair);
        } else {
            pair = pair_of(stored->gradient, stored->hessian);
            if (__builtin_expect(pair == 0, false))
                pair = pairs[row];
        }
        if (neighbours)
            add_neighbours(record + first_position, count, pair, built);
        else
            add_scattered(record, positions, count, pair, built);
    }
}

/* Each call gets a loop of its own, without the tests that its arguments settle. */
static void sum_block(const summing_job *job, growing_leaf stretch, const active_feature *features,
                      size_t count, histogram *built)
{
    uint32_t positions[HISTOGRAM_BLOCK] = {0};
    for (size_t f = 0; f < count; f++) {
        positions[f] = sizeof(short_pair) + features[f].feature;
        memset(built[f].bins, 0, features[f].bin_count * sizeof(gradient_pair));
    }
    bool is_root = stretch.depth == 0;
    if (!are_neighbours(positions, count))
        add_records(job, stretch, positions, count, false, is_root, built);
    else if (is_root)
        add_records(job, stretch, positions, count, true, true, built);
    else
        add_records(job, stretch, positions, count, true, false, built);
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
    growing_leaf stretch = {job->leaf.rows + start, (uint32_t)(end - start), job->leaf.depth};
    for (size_t first = 0; first < job->count; first += HISTOGRAM_BLOCK)
        sum_block(job, stretch, job->features + first,
                  size_min(HISTOGRAM_BLOCK, job->count - first), sums_of_part(job, part) + first);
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
            for (size_t bin = 0; bin < features[f].bin_count; bin++)
                built[f].bins[bin] += partial[f].bins[bin];
    }
}
