/* One fitted tree, in memory and as bytes. docs/formats.md describes the layout. */
#ifndef COVEY_ENSEMBLES_TREES_TREE_H
#define COVEY_ENSEMBLES_TREES_TREE_H

#include "ensembles/learner.h"
#include "ensembles/trees/rule.h"

/* All rows start in leaf 0. Split i moves those of `leaf` that go right to a new leaf, i + 1. */
typedef struct {
    uint32_t leaf, feature, rule;
} tree_split;

/* Split i as a node with links. The root is node 0, and a child comes after its parent. */
typedef struct {
    uint32_t feature, rule;
    uint32_t children[2]; /* left and right: a node, or LEAF_MARK plus a leaf */
} tree_node;

#define LEAF_MARK 0x80000000U
#define SEVERAL_OUTPUTS UINT32_MAX

/* Up to here, the number of a leaf fits a byte. */
enum { SMALL_TREE_LEAVES = 256 };

typedef struct {
    uint32_t split_count, set_count, value_count;
    const tree_split *splits;
    const bin_set *sets;

    /* Leaf i adds values[i] to this output. With SEVERAL_OUTPUTS it adds values[j] to output
     * value_outputs[j], for each j in [value_starts[i], value_starts[i + 1]). */
    uint32_t output;
    const float *values;
    const uint32_t *value_starts, *value_outputs;

    /* Not stored. */
    const tree_node *nodes; /* NULL in small trees */
    const uint16_t *turns;  /* NULL but in the small trees of a loaded model */
} tree;

void tree_write(const tree *written, buffer *out);

/* Borrows the next tree of `in`, without checks or nodes. */
tree tree_view(cursor *in);

/* The same with both. False unless every index is in range and every value sane. */
bool tree_read(cursor *in, const problem *posed, arena *memory, tree *read);

/* Makes the `split_count` nodes of a tree; NULL without memory. */
const tree_node *tree_link(const tree *linked, arena *memory);

/* The links of a small tree in a quarter of the bytes, for few rows. A row that goes left at split
 * i goes on to split turns[2 * i], or right to turns[2 * i + 1]; or to SMALL_TREE_LEAVES + a leaf.
 */
void tree_find_turns(const tree *small, uint16_t *turns);

#endif
