#include "ensembles/trees/route.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK_ROWS = 2048, VECTOR_ROWS = 32 };

/* A sweep costs as much for one row as for VECTOR_ROWS, and a walk less for up to these. */
enum { WALKED_ROWS = 4, WALKED_TREES = 64 };

void move_by_set_plain(const bin_set *set, const uint8_t *bins, size_t count, uint8_t from,
                       uint8_t to, uint8_t *leaves)
{
    for (size_t i = 0; i < count; i++) {
        bool moves = (leaves[i] == from) & bin_set_has(set, bins[i]);
        leaves[i] = moves ? to : leaves[i];
    }
}

#ifdef __x86_64__
/* Byte shuffles look up 32 bins at once: first each one's byte of the set, then its bit. */
__attribute__((target("avx2"))) static void move_by_set_avx2(const bin_set *set,
                                                             const uint8_t *bins, size_t count,
                                                             uint8_t from, uint8_t to,
                                                             uint8_t *leaves)
{
    __m256i low_half = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)set->bits));
    __m256i high_half = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)&set->bits[16]));
    __m256i single_bits = _mm256_set1_epi64x((long long)0x8040201008040201U);
    for (size_t i = 0; i < count; i += VECTOR_ROWS) {
        __m256i bin = _mm256_loadu_si256((const void *)&bins[i]);
        __m256i leaf = _mm256_loadu_si256((const void *)&leaves[i]);
        __m256i place = _mm256_and_si256(_mm256_srli_epi16(bin, 3), _mm256_set1_epi8(15));
        __m256i byte = _mm256_blendv_epi8(_mm256_shuffle_epi8(low_half, place),
                                          _mm256_shuffle_epi8(high_half, place), bin);
        __m256i bit = _mm256_shuffle_epi8(single_bits, _mm256_and_si256(bin, _mm256_set1_epi8(7)));
        __m256i moves = _mm256_and_si256(_mm256_cmpeq_epi8(_mm256_and_si256(byte, bit), bit),
                                         _mm256_cmpeq_epi8(leaf, _mm256_set1_epi8((char)from)));
        _mm256_storeu_si256((void *)&leaves[i],
                            _mm256_blendv_epi8(leaf, _mm256_set1_epi8((char)to), moves));
    }
}
#endif

void move_by_set(const bin_set *set, const uint8_t *bins, size_t count, uint8_t from, uint8_t to,
                 uint8_t *leaves)
{
#ifdef __x86_64__
    if (cpu_has_avx2()) {
        move_by_set_avx2(set, bins, count, from, to, leaves);
        return;
    }
#endif
    move_by_set_plain(set, bins, count, from, to, leaves);
}

/* A small tree puts every split to every row. That is ten times the comparisons of a descent, but
 * they go 32 to an instruction, and nothing is gathered. */
VECTORISED static void sweep(const tree *swept, const frame *block, uint32_t *restrict found)
{
    _Alignas(VECTOR_ROWS) uint8_t leaves[BLOCK_ROWS];
    size_t count = round_up(block->rows, VECTOR_ROWS);
    memset(leaves, 0, count);
    for (size_t s = 0; s < swept->split_count; s++) {
        tree_split split = swept->splits[s];
        const uint8_t *bins = frame_feature_bins(block, split.feature);
        uint8_t from = (uint8_t)split.leaf;
        uint8_t to = (uint8_t)(s + 1);
        if (split.rule >= FIRST_SET_RULE) {
            move_by_set(&swept->sets[split.rule - FIRST_SET_RULE], bins, count, from, to, leaves);
            continue;
        }
        uint8_t step = (uint8_t)(to - from);
        for (size_t i = 0; i < count; i++) {
            uint8_t moves = (leaves[i] == from) & threshold_goes_right(split.rule, bins[i]);
            leaves[i] += step & (uint8_t)-moves;
        }
    }
    for (size_t i = 0; i < count; i++)
        found[i] = leaves[i];
}

/* All rows go down a level at a time, so that their cache misses overlap. Those that have reached
 * a leaf drop out of the list, without a branch. */
static void descend(const tree *deep, const frame *block, uint32_t *restrict found)
{
    uint16_t under_way[BLOCK_ROWS];
    for (size_t row = 0; row < block->rows; row++) {
        under_way[row] = (uint16_t)row;
        found[row] = 0;
    }
    for (size_t count = block->rows; count > 0;) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            uint16_t row = under_way[i];
            const tree_node *node = &deep->nodes[found[row]];
            uint8_t bin = frame_feature_bins(block, node->feature)[row];
            uint32_t child = node->children[rule_goes_right(node->rule, deep->sets, bin)];
            found[row] = child & ~LEAF_MARK;
            under_way[kept] = row;
            kept += child < LEAF_MARK;
        }
        count = kept;
    }
}

static void add_values(const tree *added, const uint32_t *leaves, size_t count, size_t width,
                       float *restrict sums)
{
    if (added->output != SEVERAL_OUTPUTS) {
        for (size_t row = 0; row < count; row++)
            sums[row * width + added->output] += added->values[leaves[row]];
        return;
    }
    for (size_t row = 0; row < count; row++) {
        const uint32_t *start = &added->value_starts[leaves[row]];
        for (size_t j = start[0]; j < start[1]; j++)
            sums[row * width + added->value_outputs[j]] += added->values[j];
    }
}

/* As descend(), but one row goes down many trees at once. Each of them has nodes or turns. */
static void walk(const tree *trees, size_t tree_count, const frame *row, uint32_t *restrict found)
{
    uint8_t under_way[WALKED_TREES];
    size_t count = 0;
    for (size_t t = 0; t < tree_count; t++) {
        found[t] = 0;
        under_way[count] = (uint8_t)t;
        count += trees[t].split_count > 0;
    }
    while (count > 0) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            uint8_t t = under_way[i];
            const tree *walked = &trees[t];
            under_way[kept] = t;
            if (walked->turns) {
                const tree_split *split = &walked->splits[found[t]];
                uint8_t bin = *frame_feature_bins(row, split->feature);
                uint16_t next =
                    walked->turns[2 * found[t] + rule_goes_right(split->rule, walked->sets, bin)];
                found[t] = next % SMALL_TREE_LEAVES;
                kept += next < SMALL_TREE_LEAVES;
            } else {
                const tree_node *node = &walked->nodes[found[t]];
                uint8_t bin = *frame_feature_bins(row, node->feature);
                uint32_t child = node->children[rule_goes_right(node->rule, walked->sets, bin)];
                found[t] = child & ~LEAF_MARK;
                kept += child < LEAF_MARK;
            }
        }
        count = kept;
    }
}

static void add_to_few_rows(const tree *trees, size_t tree_count, const frame *rows, size_t width,
                            float *sums)
{
    uint32_t leaves[WALKED_TREES];
    for (size_t r = 0; r < rows->rows; r++) {
        frame row = frame_slice(rows, r, 1);
        for (size_t first = 0; first < tree_count; first += WALKED_TREES) {
            size_t count = size_min(WALKED_TREES, tree_count - first);
            walk(trees + first, count, &row, leaves);
            for (size_t t = 0; t < count; t++)
                add_values(&trees[first + t], &leaves[t], 1, width, &sums[r * width]);
        }
    }
}

static void add_to_many_rows(const tree *trees, size_t tree_count, const frame *rows, size_t width,
                             float *sums)
{
    uint32_t leaves[BLOCK_ROWS] = {0};
    for (size_t first = 0; first < rows->rows; first += BLOCK_ROWS) {
        frame block = frame_slice(rows, first, size_min(BLOCK_ROWS, rows->rows - first));
        for (size_t t = 0; t < tree_count; t++) {
            if (trees[t].nodes)
                descend(&trees[t], &block, leaves);
            else
                sweep(&trees[t], &block, leaves);
            add_values(&trees[t], leaves, block.rows, width, &sums[first * width]);
        }
    }
}

void trees_add(const tree *trees, size_t tree_count, const frame *rows, size_t width, float *sums)
{
    bool walks = rows->rows <= WALKED_ROWS;
    for (size_t t = 0; walks && t < tree_count; t++)
        walks = trees[t].turns || trees[t].nodes;
    (walks ? add_to_few_rows : add_to_many_rows)(trees, tree_count, rows, width, sums);
}
