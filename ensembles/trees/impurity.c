#include "ensembles/trees/impurity.h"

#include "src/base/sizes.h"

#include <string.h>

/* A tally sums some rows: their number, their weight, and then each channel. A channel is the
 * weighted target, or the weight of one of the classes that the leaf holds. Deep in a tree those
 * are few, however many the table has. */
enum { TALLY_ROWS, TALLY_WEIGHT, TALLY_CHANNELS };

enum { WORD_BITS = 64, ORDERINGS_TRIED = 3 };

typedef struct {
    double weight, amount;
    uint32_t slot; /* of a tally, that gets the amount */
} leaf_row;

struct impurity_finder {
    const fit_request *request;
    const float *weights;
    double min_leaf;

    growing_leaf leaf;
    leaf_row *rows;
    size_t channel_count, tally_size;
    uint32_t *class_slots; /* by class; 0 between leaves */
    uint32_t *outputs;     /* by channel, as are the means */
    double *means;
    double *total;

    uint8_t *bins;   /* of the leaf's rows, for the features being searched */
    double *tallies; /* by bin; zero between searches */
    double *left;
};

/* The best place found to cut an ordered list of bins. */
typedef struct {
    double gain;
    size_t left_count;
    bool right_is_heavier;
} list_cut;

impurity_finder *impurity_finder_make(const fit_request *request, const float *weights,
                                      size_t min_leaf, arena *memory)
{
    size_t width = request->posed->goal.width;
    impurity_finder made = {
        .request = request,
        .weights = weights,
        .min_leaf = (double)min_leaf,
        .rows = ARENA_ARRAY(memory, leaf_row, request->chosen_count),
        .class_slots = ARENA_ARRAY(memory, uint32_t, width),
        .outputs = ARENA_ARRAY(memory, uint32_t, width),
        .means = ARENA_ARRAY(memory, double, width),
        .total = ARENA_ARRAY(memory, double, TALLY_CHANNELS + width),
        .bins = ARENA_ARRAY(memory, uint8_t, IMPURITY_BATCH * request->chosen_count),
        .tallies = ARENA_ARRAY(memory, double, BIN_LIMIT *(TALLY_CHANNELS + width)),
        .left = ARENA_ARRAY(memory, double, TALLY_CHANNELS + width),
    };
    return arena_copy(memory, &made, 1, sizeof made);
}

static inline void tally_add(double *restrict tally, const leaf_row *row)
{
    tally[TALLY_ROWS] += 1;
    tally[TALLY_WEIGHT] += row->weight;
    tally[row->slot] += row->amount;
}

static uint32_t slot_of_class(impurity_finder *finder, uint32_t class)
{
    if (!finder->class_slots[class]) {
        finder->outputs[finder->channel_count] = class;
        finder->class_slots[class] = (uint32_t)(TALLY_CHANNELS + finder->channel_count++);
    }
    return finder->class_slots[class];
}

leaf_means impurity_enter(impurity_finder *finder, const growing_leaf *leaf)
{
    const float *targets = finder->request->shard.targets;
    bool by_class = finder->request->posed->goal.width > 1;
    bool is_pure = true;
    finder->leaf = *leaf;
    finder->channel_count = by_class ? 0 : 1;
    memset(finder->total, 0, finder->tally_size * sizeof(double));
    for (size_t i = 0; i < leaf->count; i++) {
        double weight = finder->weights[leaf->rows[i]];
        float target = targets[leaf->rows[i]];
        finder->rows[i] = by_class
                              ? (leaf_row){weight, weight, slot_of_class(finder, (uint32_t)target)}
                              : (leaf_row){weight, weight * target, TALLY_CHANNELS};
        tally_add(finder->total, &finder->rows[i]);
        is_pure &= target == targets[leaf->rows[0]];
    }
    finder->tally_size = TALLY_CHANNELS + finder->channel_count;
    for (size_t c = 0; c < finder->channel_count; c++) {
        finder->means[c] = finder->total[TALLY_CHANNELS + c] / finder->total[TALLY_WEIGHT];
        finder->class_slots[finder->outputs[c]] = 0;
    }
    return (leaf_means){finder->channel_count, finder->outputs, finder->means, is_pure};
}

/* Lists the bins that occur, ascending. The leaf's i-th row has its bin at bins[i * stride]. */
static size_t tally_bins(impurity_finder *finder, const uint8_t *bins, size_t stride,
                         ranked_bin *listed)
{
    double *restrict tallies = finder->tallies;
    const leaf_row *rows = finder->rows;
    size_t tally_size = finder->tally_size;
    size_t row_count = finder->leaf.count;
    size_t count = 0;
    if (row_count >= BIN_LIMIT) {
        for (size_t i = 0; i < row_count; i++)
            tally_add(&tallies[bins[i * stride] * tally_size], &rows[i]);
        for (size_t bin = 0; bin < BIN_LIMIT; bin++) {
            listed[count].bin = (uint8_t)bin;
            count += tallies[bin * tally_size + TALLY_ROWS] > 0;
        }
        return count;
    }

    /* A bitmap sorts the bins of a small leaf, and spares it the walk over all of them. */
    uint64_t occupied[BIN_LIMIT / WORD_BITS] = {0};
    for (size_t i = 0; i < row_count; i++) {
        size_t bin = bins[i * stride];
        occupied[bin / WORD_BITS] |= UINT64_C(1) << (bin % WORD_BITS);
        tally_add(&tallies[bin * tally_size], &rows[i]);
    }
    for (size_t word = 0; word < COUNT_OF(occupied); word++)
        for (uint64_t bits = occupied[word]; bits; bits &= bits - 1)
            listed[count++].bin = (uint8_t)(word * WORD_BITS + (size_t)__builtin_ctzll(bits));
    return count;
}

/* Tries each cut that leaves from `fewest` to `most` of the listed bins on the left. */
static list_cut best_cut(const impurity_finder *finder, const ranked_bin *listed, size_t fewest,
                         size_t most)
{
    const double total_weight = finder->total[TALLY_WEIGHT];
    const double most_rows = finder->total[TALLY_ROWS] - finder->min_leaf;
    double *restrict left = finder->left;
    memset(left, 0, finder->channel_count * sizeof *left);
    double rows = 0;
    double weight = 0;
    list_cut best = {0};
    for (size_t i = 0; i < most; i++) {
        const double *tally = &finder->tallies[listed[i].bin * finder->tally_size];
        rows += tally[TALLY_ROWS];
        weight += tally[TALLY_WEIGHT];
        double excess = 0;
        for (size_t c = 0; c < finder->channel_count; c++) {
            left[c] += tally[TALLY_CHANNELS + c] - tally[TALLY_WEIGHT] * finder->means[c];
            excess += left[c] * left[c];
        }
        double balance = weight * (total_weight - weight);
        if (excess * total_weight > best.gain * balance && balance > 0 && i + 1 >= fewest &&
            rows >= finder->min_leaf && rows <= most_rows)
            best = (list_cut){excess * total_weight / balance, i + 1, 2 * weight < total_weight};
    }
    return best;
}

static void search_thresholds(const impurity_finder *finder, const ranked_bin *listed, size_t count,
                              random_stream *random, split_choice *best)
{
    size_t missing = listed[0].bin == MISSING_BIN;
    const ranked_bin *values = listed + missing;
    size_t value_count = count - missing;

    /* Counted in bins of values: 0 on the left leaves the missing cells there alone. */
    size_t fewest = 0;
    size_t most = value_count - 1;
    size_t drawn = 0;
    if (random && value_count > 1) {
        drawn = values[0].bin + random_below(random, values[most].bin - values[0].bin);
        while (values[fewest].bin <= drawn)
            fewest++;
        most = fewest;
    }
    for (size_t skipped = 0; skipped <= missing; skipped++) {
        size_t leading = missing - skipped;
        list_cut cut = best_cut(finder, listed + skipped, fewest + leading, most + leading);
        if (cut.gain <= best->gain)
            continue;
        const ranked_bin *first_right = listed + skipped + cut.left_count;
        size_t last_left = first_right[-1].bin;
        if (last_left != MISSING_BIN)
            last_left = drawn ? drawn : (last_left + first_right->bin - 1) / 2;
        best->gain = cut.gain;
        best->rule = threshold_rule(last_left, missing ? skipped : cut.right_is_heavier);
    }
}

/* The channel with the highest mean below that of channel `previous`, or else `previous`. */
static size_t next_commonest(const impurity_finder *finder, size_t previous, bool is_first)
{
    size_t found = previous;
    double highest = -INFINITY;
    for (size_t c = 0; c < finder->channel_count; c++)
        if (finder->means[c] > highest &&
            (is_first || finder->means[c] < finder->means[previous])) {
            highest = finder->means[c];
            found = c;
        }
    return found;
}

/* Levels that the leaf has not seen follow, whichever way the blank cells go. */
static bool most_levels_go_right(const impurity_finder *finder, const ranked_bin *listed,
                                 size_t count, size_t left_count)
{
    double sides[2] = {0};
    for (size_t i = 0; i < count; i++)
        if (listed[i].bin != MISSING_BIN)
            sides[i >= left_count] +=
                finder->tallies[listed[i].bin * finder->tally_size + TALLY_WEIGHT];
    return sides[0] < sides[1];
}

/* With one channel or two, the best subset of levels is at one end of their order by mean. More
 * classes have no such order, so those of the commonest few are tried. */
static void search_levels(const impurity_finder *finder, ranked_bin *listed, size_t count,
                          random_stream *random, split_choice *best)
{
    size_t orderings = random || finder->channel_count <= 2 ? 1 : ORDERINGS_TRIED;
    size_t channel = 0;
    for (size_t ordering = 0; ordering < orderings; ordering++) {
        channel = next_commonest(finder, channel, ordering == 0);
        for (size_t i = 0; i < count; i++) {
            const double *tally = &finder->tallies[listed[i].bin * finder->tally_size];
            listed[i].key = (float)(random ? random_uniform(random)
                                           : tally[TALLY_CHANNELS + channel] / tally[TALLY_WEIGHT]);
        }
        sort_ranked_bins(listed, count);
        size_t most = random ? 1 + random_below(random, count - 1) : count - 1;
        list_cut cut = best_cut(finder, listed, random ? most : 1, most);
        if (cut.gain > best->gain) {
            best->gain = cut.gain;
            choose_bins(best, listed, count, cut.left_count,
                        most_levels_go_right(finder, listed, count, cut.left_count));
        }
    }
}

/* False if the feature is constant in the leaf. */
static bool search_feature(impurity_finder *finder, uint32_t feature, const uint8_t *bins,
                           size_t stride, random_stream *random, split_choice *best)
{
    ranked_bin listed[BIN_LIMIT];
    size_t count = tally_bins(finder, bins, stride, listed);
    double gain_before = best->gain;
    if (count > 1 && finder->request->posed->features.columns[feature].kind == COLUMN_CATEGORY)
        search_levels(finder, listed, count, random, best);
    else if (count > 1)
        search_thresholds(finder, listed, count, random, best);
    if (best->gain > gain_before)
        best->feature = feature;
    for (size_t i = 0; i < count; i++)
        memset(&finder->tallies[listed[i].bin * finder->tally_size], 0,
               finder->tally_size * sizeof(double));
    return count > 1;
}

static void fetch_column(const uint8_t *cells, growing_leaf leaf, uint8_t *restrict bins)
{
    for (size_t i = 0; i < leaf.count; i++)
        bins[i] = cells[leaf.rows[i]];
}

static void fetch_rows(const frame *shard, growing_leaf leaf, const uint32_t *features,
                       size_t count, uint8_t *restrict bins)
{
    uint32_t positions[IMPURITY_BATCH];
    for (size_t f = 0; f < count; f++)
        positions[f] = shard->position[features[f]];
    for (size_t i = 0; i < leaf.count; i++) {
        const uint8_t *cells = shard->row_bins + leaf.rows[i] * shard->width;
        for (size_t f = 0; f < count; f++)
            bins[i * count + f] = cells[positions[f]];
    }
}

/* Bins come from whichever layout has them in fewer cache lines. For a small leaf that is its rows,
 * which then stay in cache for all its descendants. */
size_t impurity_search(impurity_finder *finder, const uint32_t *features, size_t count,
                       random_stream *random, split_choice *best)
{
    const frame *shard = &finder->request->shard.rows;
    bool by_row = finder->leaf.count * (shard->width + CACHE_LINE) < count * shard->rows;
    if (by_row)
        fetch_rows(shard, finder->leaf, features, count, finder->bins);
    size_t varying = 0;
    for (size_t f = 0; f < count; f++) {
        if (!by_row)
            fetch_column(frame_feature_bins(shard, features[f]), finder->leaf, finder->bins);
        varying += search_feature(finder, features[f], finder->bins + (by_row ? f : 0),
                                  by_row ? count : 1, random, best);
    }
    return varying;
}
