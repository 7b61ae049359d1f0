#include "ensembles/trees/histogram.h"

#include "src/base/sizes.h"
#include "src/base/words.h"

#include <string.h>

enum { TILE_ROWS = 4096 };

ALWAYS_INLINE void add_rows(const frame *shard, const gradient_pair *pairs, growing_leaf leaf,
                            const uint32_t *positions, size_t count, bool neighbours,
                            histogram *restrict built)
{
    const uint8_t *row_bins = shard->row_bins;
    const uint8_t *first_cells = row_bins + positions[0];
    size_t span = positions[count - 1] - positions[0];
    size_t width = shard->width;
    for (size_t i = 0; i < leaf.count; i++) {
        size_t coming = coming_row(leaf, i);
        __builtin_prefetch(first_cells + coming * width);
        for (size_t line = CACHE_LINE; !neighbours && line < span; line += CACHE_LINE)
            __builtin_prefetch(first_cells + coming * width + line);
        __builtin_prefetch(first_cells + coming * width + span);
        __builtin_prefetch(&pairs[coming]);

        size_t row = leaf.rows[i];
        if (neighbours)
            add_neighbours(first_cells + row * width, count, pairs[row], built);
        else
            add_scattered(row_bins + row * width, positions, count, pairs[row], built);
    }
}

/* Reads down a group of columns at a time, over tiles of rows whose pairs stay in cache. */
static void add_columns(const frame *shard, const gradient_pair *pairs, growing_leaf leaf,
                        const uint32_t *positions, size_t count, histogram *restrict built)
{
    for (size_t first = 0; first < leaf.count; first += TILE_ROWS) {
        size_t end = size_min(first + TILE_ROWS, leaf.count);
        for (size_t group = 0; group < count; group += HISTOGRAM_GROUP) {
            const uint8_t *columns[HISTOGRAM_GROUP];
            for (size_t f = 0; f < HISTOGRAM_GROUP; f++)
                columns[f] = shard->column_bins + positions[group + f] * shard->column_stride;
            histogram *sums = built + group;
            for (size_t i = first; i < end; i++) {
                size_t row = leaf.rows[i];
                gradient_pair pair = pairs[row];
                for (size_t f = 0; f < HISTOGRAM_GROUP; f++)
                    sums[f].bins[columns[f][row]] += pair;
            }
        }
    }
}

void histograms_clear(const active_feature *features, size_t count, histogram *built)
{
    for (size_t f = 0; f < count; f++)
        memset(built[f].bins, 0, features[f].bin_count * sizeof(gradient_pair));
}

void histograms_add(const frame *shard, const gradient_pair *pairs, const growing_leaf *leaf,
                    const active_feature *features, size_t count, histogram *built)
{
    uint32_t positions[HISTOGRAM_BLOCK] = {0};
    for (size_t f = 0; f < count; f++)
        positions[f] = features[f].position;

    /* In a wide table, a leaf with many of the rows is cheaper to read by column. */
    size_t row_bytes = size_min(positions[count - 1] - positions[0] + CACHE_LINE, shard->width);
    bool by_column = shard->width > CACHE_LINE && 2 * row_bytes * leaf->count > count * shard->rows;
    size_t done = by_column ? count - count % HISTOGRAM_GROUP : 0;
    if (done > 0)
        add_columns(shard, pairs, *leaf, positions, done, built);
    if (done == count)
        return;
    if (are_neighbours(positions + done, count - done))
        add_rows(shard, pairs, *leaf, positions + done, count - done, true, built + done);
    else
        add_rows(shard, pairs, *leaf, positions + done, count - done, false, built + done);
}

gradient_pair histogram_total(const active_feature *feature, const histogram *sums)
{
    gradient_pair total = 0;
    for (size_t bin = 0; bin < feature->bin_count; bin++)
        total += sums->bins[bin];
    return total;
}

void histograms_subtract(const active_feature *features, size_t count, const histogram *part,
                         histogram *whole)
{
    for (size_t f = 0; f < count; f++)
        words_subtract(part[f].bins, features[f].bin_count, whole[f].bins);
}
