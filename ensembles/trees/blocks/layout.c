#include "ensembles/trees/blocks/layout.h"

#include "ensembles/trees/packed_sum.h"

/* Enough blocks to share out evenly, unless each would be too small to be worth a visit. */
enum { WANTED_BLOCKS = 32, FEWEST_BLOCK_ROWS = 1 << 13 };

enum { STEP_BYTES = 8 << 20, KEPT_BYTES = 64 << 20 };

/* A step adds at most half to the leaves, and takes at most half of those that are left. So the
 * tree is nearly the one that splitting the best leaf first would give. */
enum { GROWTH_DIVISOR = 2, SMALL_BATCH = 4 };

static size_t most_bins(const schema *features, size_t count)
{
    size_t total = 0;
    for (size_t f = 0; f < features->count; f++)
        total += column_bin_count(&features->columns[f]);
    return size_clamp(total, 1, size_max(count, 1) * BIN_LIMIT);
}

block_layout block_layout_for(const problem *posed, const boosting_settings *settings,
                              uint64_t rows, size_t shard_rows, uint64_t chosen_rows)
{
    size_t wanted_rows = size_clamp(rows / WANTED_BLOCKS, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS);
    size_t per_shard = divide_up(shard_rows, wanted_rows);
    size_t feature_count = newton_feature_count(settings, posed->features.count);
    size_t leaf_bytes =
        most_bins(&posed->features, feature_count) * sizeof(uint64_t) * (rows > GROUP_ROWS ? 2 : 1);
    size_t leaf_limit = size_clamp(chosen_rows, 1, settings->leaves);
    return (block_layout){
        .rows = rows,
        .block_count = per_shard * divide_up(rows, shard_rows),
        .blocks_per_shard = per_shard,
        .block_rows = divide_up(shard_rows, per_shard),
        .is_coarse = chosen_rows >= LEAST_COARSE_ROWS,
        .stride = packed_stride(chosen_rows, posed->features.count),
        .feature_count = feature_count,
        .leaf_limit = leaf_limit,
        .batch_limit = size_clamp(STEP_BYTES / leaf_bytes, 1, leaf_limit / 3 + SMALL_BATCH),
        .kept_leaves = size_clamp(KEPT_BYTES / leaf_bytes, 1, leaf_limit),
        .leaf_bytes = leaf_bytes,
    };
}

block_layout block_layout_of(const fit_request *request)
{
    const shard_stream *stream = request->stream;
    block_layout layout =
        block_layout_for(request->posed, request->settings, stream->rows,
                         divide_up(stream->rows, stream->shard_count), request->chosen_count);
    layout.block_count = layout.blocks_per_shard * stream->shard_count;
    return layout;
}

row_range block_layout_range(const block_layout *layout, const shard_stream *stream, size_t block)
{
    size_t parts = layout->blocks_per_shard, shard = block / parts, part = block % parts;
    size_t rows = stream->shard_rows(stream, shard), first = rows * part / parts;
    return (row_range){shard, first, rows * (part + 1) / parts - first, false};
}

size_t block_layout_batch(const block_layout *layout, size_t leaves)
{
    size_t left = layout->leaf_limit - leaves;
    size_t by_rest = size_min(size_max(left / GROWTH_DIVISOR, SMALL_BATCH), left);
    return size_min(size_min(divide_up(leaves, GROWTH_DIVISOR), by_rest), layout->batch_limit);
}

static double rows_in_a_word(const block_layout *layout, bool is_wide)
{
    return (double)(is_wide ? size_min(layout->rows, GROUP_ROWS) : layout->rows);
}

/* Rounding adds less than 1 for each row, and the floats behind the means err by far less than the
 * margin. */
bool block_layout_holds(const block_layout *layout, sum_scale scale, gradient_sizes means)
{
    double units = fmax(means.gradient / scale.units.gradient, means.hessian / scale.units.hessian);
    return (1.001 * units + 1) * rows_in_a_word(layout, scale.is_wide) < INT32_MAX;
}

sum_scale block_layout_scale(const block_layout *layout, gradient_sizes means)
{
    gradient_sizes of_group = means;
    of_group.gradient *= rows_in_a_word(layout, true);
    of_group.hessian *= rows_in_a_word(layout, true);
    sum_scale scale = {gradients_units(of_group, 1), false};
    scale.is_wide = !block_layout_holds(layout, scale, means);
    return scale;
}
