#include "ensembles/trees/gain_search.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <string.h>

enum { LANES = 8 };

/* Candidate cuts: the sum of what goes left at each, and then its score. */
typedef struct {
    gradient_pair left[BIN_LIMIT + LANES];
    int32_t scores[BIN_LIMIT + LANES]; /* the bits of floats, which order alike when not negative */
} cut_list;

/* Scores cuts [first, end), and returns the highest score. Cuts that are not allowed score 0.
 *
 * The gain of a cut is GL²/(HL + l2) + GR²/(HR + l2) - G²/(H + l2). Those terms nearly cancel, so
 * the children's gradients are first centred on the parent's step, after which floats suffice. */
VECTORISED static int32_t score_cuts(const gain_terms *terms, float extra_l2, size_t first,
                                     size_t end, cut_list *restrict cuts)
{
    const int32_t gradient = pair_gradient(terms->total);
    const int32_t hessian = pair_hessian(terms->total);
    const int32_t least = terms->least_hessian;
    const float l2 = terms->l2;
    const float step = (float)gradient / ((float)hessian + l2);
    const float penalty = l2 * step * step;

    memset(&cuts->left[end], 0, LANES * sizeof(gradient_pair));
    size_t count = round_up(end - first, LANES);
    int32_t highest = 0;
    for (size_t i = first; i < first + count; i++) {
        int32_t left_gradient = pair_gradient(cuts->left[i]);
        int32_t left_hessian = pair_hessian(cuts->left[i]);
        int32_t right_hessian = hessian - left_hessian;
        float left_weight = (float)left_hessian + l2;
        float right_weight = (float)right_hessian + l2;
        float left = (float)left_gradient - step * left_weight;
        float right = (float)(gradient - left_gradient) - step * right_weight;
        left_weight += extra_l2;
        right_weight += extra_l2;
        float gain = (left * left * right_weight + right * right * left_weight) /
                         (left_weight * right_weight) -
                     penalty;
        int32_t score;
        memcpy(&score, &gain, sizeof score);
        score &= -(int32_t)((left_hessian >= least) & (right_hessian >= least));
        cuts->scores[i] = score;
        highest = score > highest ? score : highest;
    }
    return highest;
}

/* If one of cuts [first, end) beats `best`, notes its gain and sums there, and its place in `cut`.
 */
static bool improve(const gain_terms *terms, float extra_l2, size_t first, size_t end,
                    cut_list *cuts, gain_split *best, size_t *cut)
{
    int32_t highest = score_cuts(terms, extra_l2, first, end, cuts);
    float gain;
    memcpy(&gain, &highest, sizeof gain);
    if (gain <= best->choice.gain)
        return false;
    *cut = first;
    while (cuts->scores[*cut] != highest)
        ++*cut;
    best->choice.gain = gain;
    best->left = cuts->left[*cut];
    return true;
}

static bool right_is_heavier(const gain_terms *terms, gradient_pair left)
{
    return pair_hessian(left) < pair_hessian(terms->total - left);
}

/* Narrows cuts [*first, *end) to one, drawn from those that are allowed. */
static void draw_cut(const gain_terms *terms, uint64_t purpose, const cut_list *cuts, size_t *first,
                     size_t *end)
{
    while (*first < *end && pair_hessian(cuts->left[*first]) < terms->least_hessian)
        ++*first;
    while (*first < *end &&
           pair_hessian(terms->total - cuts->left[*end - 1]) < terms->least_hessian)
        --*end;
    if (*first < *end) {
        random_stream stream = {random_derive(terms->seed, purpose)};
        *first += random_below(&stream, *end - *first);
        *end = *first + 1;
    }
}

/* An empty side rules out the cuts whose steps would go against the direction. */
static void forbid_reversals(const gain_terms *terms, int direction, size_t first, size_t end,
                             cut_list *cuts)
{
    for (size_t cut = first; cut < end; cut++) {
        gradient_pair left = cuts->left[cut], right = terms->total - left;
        double rise = pair_gradient(left) * ((double)pair_hessian(right) + terms->l2) -
                      pair_gradient(right) * ((double)pair_hessian(left) + terms->l2);
        if (cut != MISSING_BIN && rise * direction < 0)
            cuts->left[cut] = 0;
    }
}

static void search_thresholds(const gain_terms *terms, const active_feature *feature,
                              const gradient_pair *bins, bool missing_right, gain_split *best)
{
    cut_list cuts;
    gradient_pair missing = bins[MISSING_BIN];
    gradient_pair running = missing_right ? 0 : missing;
    size_t end = feature->bin_count - 1;
    cuts.left[MISSING_BIN] = running;
#pragma GCC unroll 4
    for (size_t bin = 1; bin < end; bin++) {
        running += bins[bin];
        cuts.left[bin] = running;
    }

    size_t first = 0;
    size_t cut;
    if (terms->random)
        draw_cut(terms, feature->feature, &cuts, &first, &end);
    if (feature->direction)
        forbid_reversals(terms, feature->direction, first, end, &cuts);
    if (!improve(terms, 0, first, end, &cuts, best, &cut))
        return;

    /* What the leaf has not seen: values in the gap go to the nearer side, and missing cells to
     * the heavier. */
    size_t gap = 0;
    while (cut + gap + 1 < end && cut != MISSING_BIN && bins[cut + gap + 1] == 0)
        gap++;
    best->choice.feature = feature->feature;
    best->choice.rule = threshold_rule(
        cut + gap / 2, missing ? missing_right : right_is_heavier(terms, best->left));
}

/* Moves the `wanted` with the lowest keys to the front, in order, when `step` is 1. With -1 and the
 * last of the bins, moves those with the highest keys to the back. */
static void sort_one_end(ranked_bin *end, ptrdiff_t step, size_t count, size_t wanted)
{
    float sign = (float)step;
    for (ptrdiff_t i = 1; i < (ptrdiff_t)count; i++) {
        ranked_bin moved = end[step * i];
        ptrdiff_t place = i < (ptrdiff_t)wanted ? i : (ptrdiff_t)wanted;
        if (!(sign * end[step * (place - 1)].key > sign * moved.key))
            continue;
        end[step * i] = end[step * place];
        for (; place > 0 && sign * end[step * (place - 1)].key > sign * moved.key; place--)
            end[step * place] = end[step * (place - 1)];
        end[step * place] = moved;
    }
}

/* Orders the levels by the step that each would take, which puts the best subset at one end. Only
 * small subsets are tried, since among many levels a large one gains much by chance alone. Rare
 * levels, whose own steps would be mostly noise, form one group under the bin of the first. */
static void search_levels(const gain_terms *terms, const active_feature *feature,
                          const gradient_pair *bins, gain_split *best)
{
    ranked_bin ranked[BIN_LIMIT];
    size_t count = 0;
    gradient_pair rare = terms->total;
    for (size_t bin = 0; bin < feature->bin_count; bin++) {
        if (pair_hessian(bins[bin]) >= terms->least_level_hessian) {
            ranked[count++].bin = (uint8_t)bin;
            rare -= bins[bin];
        }
    }
    size_t stand_in = 0;
    if (rare) {
        while (pair_hessian(bins[stand_in]) >= terms->least_level_hessian)
            stand_in++;
        ranked[count++].bin = (uint8_t)stand_in;
    }

    gradient_pair groups[BIN_LIMIT];
    float step = (float)pair_gradient(terms->total) / (float)pair_hessian(terms->total);
    for (size_t i = 0; i < count; i++) {
        gradient_pair group = rare && i == count - 1 ? rare : bins[ranked[i].bin];
        float hessian = (float)pair_hessian(group);
        groups[ranked[i].bin] = group;
        ranked[i].key =
            ((float)pair_gradient(group) - step * hessian) / (hessian + terms->category_smoothing);
    }
    size_t most = terms->most_levels;
    sort_one_end(ranked, 1, count, most);
    if (count > most)
        sort_one_end(ranked + count - 1, -1, count - most, most);

    cut_list cuts;
    gradient_pair running = 0;
    size_t rare_place = 0;
    for (size_t i = 0; i < count; i++) {
        running += groups[ranked[i].bin];
        cuts.left[i] = i < most || count - i - 1 <= most ? running : 0; /* or not allowed */
        rare_place = ranked[i].bin == stand_in ? i : rare_place;
    }
    size_t cut;
    if (!improve(terms, terms->category_l2, 0, count, &cuts, best, &cut))
        return;
    best->choice.feature = feature->feature;
    choose_bins(&best->choice, ranked, count, cut + 1, rare_place > cut);

    /* Levels that the leaf has not seen join the rare ones, or else most others; never blanks. */
    gradient_pair missing = bins[MISSING_BIN];
    if (rare != (pair_hessian(missing) < terms->least_level_hessian ? missing : 0))
        return;
    gradient_pair left =
        best->left - (bin_set_has(&best->choice.right_bins, MISSING_BIN) ? 0 : missing);
    choose_bins(&best->choice, ranked, count, cut + 1,
                pair_hessian(left) < pair_hessian(terms->total - missing - left));
}

void gain_search(const gain_terms *terms, const active_feature *feature, const gradient_pair *bins,
                 gain_split *best)
{
    if (feature->is_category) {
        search_levels(terms, feature, bins, best);
        return;
    }
    search_thresholds(terms, feature, bins, false, best);
    if (bins[MISSING_BIN])
        search_thresholds(terms, feature, bins, true, best);
}
