#include "src/table/binning.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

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

bool column_build_guide(column *described, arena *memory)
{
    size_t count = described->edge_count, slots = SLOTS_PER_EDGE * count;
    const double *edges = described->edges;
    described->guide = NULL;
    if (count < 2)
        return true;
    double scale = (double)(slots - 1) / (edges[count - 1] - edges[0]);
    if (!isnormal(scale))
        return true;
    struct bin_guide *guide = arena_alloc(memory, 1, sizeof *guide + slots);
    if (!guide)
        return false;
    *guide = (struct bin_guide){edges[0], scale, (double)(slots - 1), 0};
    for (size_t slot = 0, edge = 0; slot < slots; slot++) {
        guide->first[slot] = (uint8_t)edge;
        while (edge < count && (size_t)slot_of(guide, edges[edge]) == slot)
            edge++;
        guide->window = size_max(guide->window, edge - guide->first[slot]);
    }
    for (size_t slot = 0; slot < slots; slot++)
        guide->first[slot] = (uint8_t)size_min(guide->first[slot], count - guide->window);
    described->guide = guide;
    return true;
}

/* The binary searches of a batch go in step and without branches, so that their loads overlap. */
VECTORISED static void bin_numbers(const column *described, const double *cells, size_t stride,
                                   size_t count, uint8_t *restrict bins)
{
    const struct bin_guide *guide = described->guide;
    double values[BATCH];
    int32_t slots[BATCH];
    for (size_t i = 0; i < count; i++)
        values[i] = cells[i * stride];
    for (size_t i = 0; guide && i < count; i++)
        slots[i] = slot_of(guide, values[i]);
    for (size_t i = 0; i < count; i++)
        bins[i] = guide ? guide->first[slots[i]] : 0;
    for (size_t candidates = (guide ? guide->window : described->edge_count) + 1; candidates > 1;) {
        size_t half = candidates / 2;
        const double *probe = described->edges + half - 1;
        for (size_t i = 0; i < count; i++)
            bins[i] += (uint8_t)(half & -(size_t)(probe[bins[i]] < values[i]));
        candidates -= half;
    }
    for (size_t i = 0; i < count; i++)
        bins[i] += !isnan(values[i]);
}

static uint8_t bin_of_level(const column *described, double cell)
{
    bool known = cell >= 0 && cell < (double)described->level_count;
    return known ? (uint8_t)size_min((size_t)cell + 1, BIN_LIMIT - 1) : MISSING_BIN;
}

void column_bin_cells(const column *described, const double *cells, size_t stride, size_t count,
                      uint8_t *bins)
{
    if (described->kind == COLUMN_CATEGORY)
        for (size_t i = 0; i < count; i++)
            bins[i] = bin_of_level(described, cells[i * stride]);
    else
        for (size_t i = 0; i < count; i += BATCH)
            bin_numbers(described, cells + i * stride, stride, size_min(BATCH, count - i),
                        bins + i);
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
