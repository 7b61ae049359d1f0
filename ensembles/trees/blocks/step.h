/* One step in the growth of a tree on blocks, and how it travels.
 *
 * The leader makes some splits, and asks for a *survey* of each: the best splits of its two leaves.
 * Whoever holds a block sums its rows into histograms. These are cut into slices by feature, and
 * the sum of each slice over all blocks goes to one searcher, whose verdicts go to the leader. Sums
 * are exact and ties go to the first feature, so it never matters who does what. */
#ifndef COVEY_ENSEMBLES_TREES_BLOCKS_STEP_H
#define COVEY_ENSEMBLES_TREES_BLOCKS_STEP_H

#include "ensembles/trees/blocks/layout.h"

typedef struct {
    uint64_t leaf;
    split_choice choice;
} made_split;

/* The two leaves of a split, with the lighter first. A root is the first, and has no second. */
typedef struct {
    uint32_t leaves[2];
    uint64_t parent_step; /* that surveyed the leaf from which they came */
} leaf_survey;

/* A point in the growth of a model. */
typedef struct {
    uint64_t trees, splits; /* that are finished, and that the next tree has */
} growth_mark;

typedef struct {
    uint64_t number;     /* counts from 1 */
    uint64_t kept_since; /* searchers may lack the histograms of earlier steps */
    growth_mark reached;
    sum_scale scale;
    uint64_t survey_count;
} step_head;

typedef struct {
    step_head head;
    buffer trees, tree_ends; /* as tree_write() joins them, and the uint64_t end of each */
    made_split *splits;
    leaf_survey *surveys;
} growth_step;

/* Check memory->failed. */
growth_step step_make(const block_layout *layout, arena *memory);

void step_add_tree(growth_step *step, cursor bytes);
cursor step_tree(const growth_step *step, size_t index);

/* Writes what a reader that has come as far as `known` lacks. */
void step_write(const growth_step *step, growth_mark known, buffer *order);
covey_status step_read(growth_step *step, cursor order, covey_error *error);

void step_release(growth_step *step);

static inline size_t step_sides(const growth_step *step)
{
    return step->head.reached.splits > 0 ? 2 : 1;
}

/* Whether the second leaf's histograms are its parent's less the first's, and so are not summed. */
bool step_subtracts(const growth_step *step, const block_layout *layout, const leaf_survey *survey);

/* The seed of the tree that is growing, and of its round. */
uint64_t step_round_seed(const growth_step *step, const fit_request *request);
uint64_t step_tree_seed(const growth_step *step, const fit_request *request);

/* The sums of one slice are words: how many blocks the scale doesn't hold, then the rows of each
 * survey's two leaves, and then the bins of each leaf that is summed. Wide ones have a leaf's
 * gradients and then its hessians. */
enum { UNHELD_WORD = 0, FIRST_COUNT_WORD = 1 };

static inline size_t step_first_bin_word(const growth_step *step)
{
    return FIRST_COUNT_WORD + 2 * step->head.survey_count;
}

/* Neighbouring features of the tree. */
typedef struct {
    size_t first, count;
    size_t bins, leaf_words;
} feature_slice;

/* Cuts the features into `count` slices of about as many bins, none of them empty. */
void step_slice(const growth_step *step, const active_feature *features, size_t feature_count,
                size_t count, feature_slice *slices);

typedef struct {
    int64_t gradient, hessian;
} wide_pair;

/* What a searcher finds of a leaf. The gain is in the units of the loss. */
typedef struct {
    wide_pair total, left;
    split_choice choice;
} leaf_verdict;

/* What the leader gathers in a step. */
typedef struct {
    gradient_sizes means;   /* for block_layout_scale() */
    leaf_verdict *verdicts; /* two for each survey */
} step_outcome;

void outcome_clear(step_outcome *outcome, const growth_step *step);
void outcome_add_means(gradient_sizes *largest, gradient_sizes means);
void outcome_add_verdicts(step_outcome *outcome, const growth_step *step, cursor verdicts);

#endif
