#include "src/table/binning.h"

#include "src/base/cpu.h"

#include <math.h>
#include <string.h>

enum { SLOTS_PER_EDGE = 8, BATCH = 128, TILE = 8 };

/* An even grid over the edges. The slot of a value never falls as the value rises, rounding
 * included, so only the edges in its own slot need comparing: one or two, rather than eight. */
struct bin_guide {
    double origin, scale, last_slot;
    size_t window;   /* the most edges in one slot */
    uint8_t first[]; /* for each slot, where its window starts among the edges */
};

static inline int32_t slot_of(const struct bin_guide *guide, double value)
{
    double slot = (value - guide->origin) * guide->scale;
    slot = slot > 0 ? slot : 0;
    return (int32_t)(slot < guide->last_slot ? slot : guide->last_slot);
}

static const uint8_t *tabulate_bytes(const column *described, arena *memory)
{
    uint8_t *bins = ARENA_ARRAY(memory, uint8_t, UINT8_MAX + 1);
    for (size_t byte = 0, below = 0; bins && byte <= UINT8_MAX; byte++) {
        while (below < described->edge_count && described->edges[below] < (double)byte)
            below++;
        bins[byte] = (uint8_t)(below + 1);
    }
    return bins;
}

/* Sets each slot's start to the number of edges in the slots before it, and returns the window. */
static size_t count_into_slots(struct bin_guide *guide, size_t slots, const double *edges,
                               size_t count)
{
    size_t window = 0, filled = 0;
    for (size_t edge = 0; edge < count; edge++) {
        size_t slot = (size_t)slot_of(guide, edges[edge]);
        memset(guide->first + filled, (int)edge, slot + 1 - filled);
        filled = slot + 1;
        window = size_max(window, edge + 1 - guide->first[slot]);
    }
    memset(guide->first + filled, (int)count, slots - filled);
    return window;
}

bool column_build_guide(column *described, arena *memory)
{
    size_t count = described->edge_count, slots = SLOTS_PER_EDGE * count;
    const double *edges = described->edges;
    described->guide = NULL;
    described->byte_bins = tabulate_bytes(described, memory);
    if (!described->byte_bins)
        return false;
    if (count < 2)
        return true;
    double scale = (double)(slots - 1) / (edges[count - 1] - edges[0]);
    if (!isnormal(scale))
        return true;
    struct bin_guide *guide = arena_alloc(memory, 1, sizeof *guide + slots);
    if (!guide)
        return false;
    *guide = (struct bin_guide){edges[0], scale, (double)(slots - 1), 0};
    guide->window = count_into_slots(guide, slots, edges, count);
    uint8_t last_start = (uint8_t)(count - guide->window);
    for (size_t slot = slots; slot > 0 && guide->first[slot - 1] > last_start; slot--)
        guide->first[slot - 1] = last_start;
    described->guide = guide;
    return true;
}

/* The binary searches of a batch go in step and without branches, so that their loads overlap. */
static inline void search_windows(const double *edges, size_t window, const double *values,
                                  size_t count, uint8_t *restrict bins)
{
    for (size_t candidates = window + 1; candidates > 1;) {
        size_t half = candidates / 2;
        const double *probe = edges + half - 1;
        for (size_t i = 0; i < count; i++)
            bins[i] += (uint8_t)(half & -(size_t)(probe[bins[i]] < values[i]));
        candidates -= half;
    }
}

VECTORISED static void bin_numbers(const column *described, const double *restrict values,
                                   size_t count, uint8_t *restrict bins)
{
    const struct bin_guide *guide = described->guide;
    const double *edges = described->edges;
    int32_t slots[BATCH];
    for (size_t i = 0; guide && i < count; i++)
        slots[i] = slot_of(guide, values[i]);
    if (guide && guide->window == 1) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            size_t first = guide->first[slots[i]];
            bins[i] = (uint8_t)(first + (edges[first] < values[i]));
        }
    } else {
        for (size_t i = 0; i < count; i++)
            bins[i] = guide ? guide->first[slots[i]] : 0;
        search_windows(edges, guide ? guide->window : described->edge_count, values, count, bins);
    }
    for (size_t i = 0; i < count; i++)
        bins[i] += !isnan(values[i]);
}

static uint8_t bin_of_level(const column *described, double cell)
{
    if (isnan(cell))
        return MISSING_BIN;
    bool known = cell >= 0 && cell < (double)described->level_count;
    return level_bin(known ? (size_t)cell : described->level_count);
}

static void gather(const void *stored, cell_type type, size_t stride, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = cell_at(stored, type, i * stride);
}

static void look_up_bytes(const uint8_t *byte_bins, const uint8_t *bytes, size_t stride,
                          size_t count, uint8_t *restrict bins)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        bins[i] = byte_bins[bytes[i * stride]];
}

void column_bin_stored(const column *described, const void *stored, cell_type type, size_t stride,
                       size_t count, uint8_t *bins)
{
    if (type == CELL_U8 && described->kind != COLUMN_CATEGORY && described->byte_bins) {
        look_up_bytes(described->byte_bins, stored, stride, count, bins);
        return;
    }
    double values[BATCH];
    for (size_t first = 0; first < count; first += BATCH) {
        size_t length = size_min(BATCH, count - first);
        gather((const char *)stored + first * stride * cell_size(type), type, stride, length,
               values);
        if (described->kind == COLUMN_CATEGORY)
            for (size_t i = 0; i < length; i++)
                bins[first + i] = bin_of_level(described, values[i]);
        else
            bin_numbers(described, values, length, bins + first);
    }
}

/* Eight words of eight bytes: swaps the off-diagonal halves, then quarters, then single bytes. */
static void transpose_tile(const uint8_t *from, size_t from_stride, uint8_t *to, size_t to_stride)
{
    static const uint64_t masks[] = {0x00000000ffffffff, 0x0000ffff0000ffff, 0x00ff00ff00ff00ff};
    uint64_t words[TILE];
    for (size_t i = 0; i < TILE; i++)
        memcpy(&words[i], from + i * from_stride, TILE);
    for (size_t level = 0; level < COUNT_OF(masks); level++) {
        size_t apart = TILE / 2 >> level;
        for (size_t i = 0; i < TILE; i++) {
            if (i & apart)
                continue;
            uint64_t swapped = (words[i] >> 8 * apart ^ words[i + apart]) & masks[level];
            words[i] ^= swapped << 8 * apart;
            words[i + apart] ^= swapped;
        }
    }
    for (size_t i = 0; i < TILE; i++)
        memcpy(to + i * to_stride, &words[i], TILE);
}

void bins_transpose(const uint8_t *by_column, size_t stride, size_t rows, size_t width,
                    uint8_t *bins)
{
    size_t tiled_rows = rows - rows % TILE, tiled_width = width - width % TILE;
    for (size_t c = 0; c < tiled_width; c += TILE)
        for (size_t r = 0; r < tiled_rows; r += TILE)
            transpose_tile(by_column + c * stride + r, stride, bins + r * width + c, width);
    for (size_t c = 0; c < width; c++)
        for (size_t r = c < tiled_width ? tiled_rows : 0; r < rows; r++)
            bins[r * width + c] = by_column[c * stride + r];
}
