#include "ensembles/trees/histogram.h"

#include "src/base/cpu.h"

#include <string.h>

enum { PREFETCH_ROWS = 24 };

/* Instructions are the limit here, so the loop over features is unrolled with one test for each
 * group, and neighbouring cells go without the table of positions. */
__attribute__((always_inline)) static inline void
add_rows(const frame *shard, const gradient_pair *pairs, growing_leaf leaf,
         const uint32_t *positions, size_t count, bool neighbours, histogram *restrict built)
{
    const uint8_t *first_cells = shard->row_bins + positions[0];
    const uint8_t *last_cells = shard->row_bins + positions[count - 1];
    const uint8_t *base = neighbours ? first_cells : shard->row_bins;
    size_t width = shard->width;
    size_t grouped = count - count % HISTOGRAM_GROUP;
    for (size_t i = 0; i < leaf.count; i++) {
        size_t coming = leaf.rows[i + PREFETCH_ROWS < leaf.count ? i + PREFETCH_ROWS : i];
        __builtin_prefetch(first_cells + coming * width);
        __builtin_prefetch(last_cells + coming * width);
        __builtin_prefetch(&pairs[coming]);

        size_t row = leaf.rows[i];
        gradient_pair pair = pairs[row];
        const uint8_t *cells = base + row * width;
#pragma GCC unroll 8
        for (size_t group = 0; group < HISTOGRAM_BLOCK; group += HISTOGRAM_GROUP) {
            if (group == grouped)
                break;
            for (size_t f = group; f < group + HISTOGRAM_GROUP; f++)
                built[f].bins[cells[neighbours ? f : positions[f]]] += pair;
        }
        for (size_t f = grouped; f < count; f++)
            built[f].bins[cells[neighbours ? f : positions[f]]] += pair;
    }
}

void histograms_build(const frame *shard, const gradient_pair *pairs, const growing_leaf *leaf,
                      const active_feature *features, size_t count, histogram *built)
{
    uint32_t positions[HISTOGRAM_BLOCK] = {0};
    for (size_t f = 0; f < count; f++) {
        positions[f] = features[f].position;
        memset(built[f].bins, 0, features[f].bin_count * sizeof(gradient_pair));
    }
    if (positions[count - 1] - positions[0] == count - 1)
        add_rows(shard, pairs, *leaf, positions, count, true, built);
    else
        add_rows(shard, pairs, *leaf, positions, count, false, built);
}

VECTORISED static void subtract(const gradient_pair *part, size_t count,
                                gradient_pair *restrict whole)
{
    for (size_t bin = 0; bin < count; bin++)
        whole[bin] -= part[bin];
}

void histograms_subtract(const active_feature *features, size_t count, const histogram *part,
                         histogram *whole)
{
    for (size_t f = 0; f < count; f++)
        subtract(part[f].bins, features[f].bin_count, whole[f].bins);
}
