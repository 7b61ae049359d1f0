/* The test that a split makes of one feature's bin: does the row go left or right? */
#ifndef COVEY_ENSEMBLES_TREES_RULE_H
#define COVEY_ENSEMBLES_TREES_RULE_H

#include "src/table/schema.h"

typedef struct {
    uint8_t bits[BIN_LIMIT / 8];
} bin_set;

static inline bool bin_set_has(const bin_set *set, uint8_t bin)
{
    return (set->bits[bin / 8] >> (bin % 8)) & 1;
}

static inline void bin_set_put(bin_set *set, uint8_t bin, bool member)
{
    unsigned others = set->bits[bin / 8] & ~(1U << (bin % 8));
    set->bits[bin / 8] = (uint8_t)(others | (unsigned)member << (bin % 8));
}

/* A rule is one number. Below FIRST_SET_RULE it is a threshold, plus MISSING_GOES_RIGHT or not.
 * From there on it counts through its tree's sets, each of the bins that go right. */
enum { MISSING_GOES_RIGHT = BIN_LIMIT, FIRST_SET_RULE = 2 * BIN_LIMIT };

/* The bins of values up to `last_left` go left. It is above 0 if missing cells go right. */
static inline uint32_t threshold_rule(size_t last_left, bool missing_right)
{
    return (uint32_t)(missing_right ? MISSING_GOES_RIGHT + last_left - 1 : last_left);
}

static inline size_t threshold_last_left(uint32_t rule)
{
    return rule % BIN_LIMIT + rule / MISSING_GOES_RIGHT;
}

/* Taking one away wraps the missing bin round to the top, so one comparison serves both cases. */
static inline bool threshold_goes_right(uint32_t rule, uint8_t bin)
{
    return (uint8_t)(bin - (uint8_t)(rule / MISSING_GOES_RIGHT)) > (uint8_t)rule;
}

static inline bin_set threshold_right_bins(uint32_t rule)
{
    size_t last_left = threshold_last_left(rule);
    bin_set right = {0};
    right.bits[last_left / 8] = (uint8_t)(0xFE << (last_left % 8));
    for (size_t i = last_left / 8 + 1; i < sizeof right; i++)
        right.bits[i] = UINT8_MAX;
    bin_set_put(&right, MISSING_BIN, rule >= MISSING_GOES_RIGHT);
    return right;
}

static inline bool rule_goes_right(uint32_t rule, const bin_set *sets, uint8_t bin)
{
    return rule < FIRST_SET_RULE ? threshold_goes_right(rule, bin)
                                 : bin_set_has(&sets[rule - FIRST_SET_RULE], bin);
}

/* A way to split a leaf. A zeroed one stands for none. */
typedef struct {
    double gain;
    uint32_t feature;
    uint32_t rule; /* a threshold, or FIRST_SET_RULE for `right_bins` */
    bin_set right_bins;
} split_choice;

/* A bin of a category, and the key that orders it among the others. */
typedef struct {
    float key;
    uint8_t bin;
} ranked_bin;

/* Ascending and stable. By insertion, since a leaf rarely holds many levels. */
static inline void sort_ranked_bins(ranked_bin *ranked, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        ranked_bin moved = ranked[i];
        size_t place = i;
        for (; place > 0 && ranked[place - 1].key > moved.key; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = moved;
    }
}

/* Sends the first `left_count` of the ranked bins left, and the rest of them right. */
static inline void choose_bins(split_choice *choice, const ranked_bin *ranked, size_t count,
                               size_t left_count, bool unranked_go_right)
{
    choice->rule = FIRST_SET_RULE;
    for (size_t i = 0; i < sizeof(bin_set); i++)
        choice->right_bins.bits[i] = unranked_go_right ? UINT8_MAX : 0;
    for (size_t i = 0; i < count; i++)
        bin_set_put(&choice->right_bins, ranked[i].bin, i >= left_count);
}

#endif
