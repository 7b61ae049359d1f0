#include "ensembles/trees/blocks/searcher.h"

#include "src/base/words.h"

#include <stdlib.h>

enum { BINS_WORTH_THREADS = 1 << 16, NARROW_BITS = 30 };

slice_searcher searcher_make(const block_layout *layout, arena *memory)
{
    return (slice_searcher){ARENA_ARRAY(memory, buffer, layout->leaf_limit), layout->leaf_limit,
                            ARENA_ARRAY(memory, size_t, layout->batch_limit)};
}

typedef struct {
    slice_searcher *searcher;
    const slice_search *asked;
    const growth_step *step;
    const uint64_t *words;
    leaf_verdict *verdicts;
} search_job;

/* The bins of one feature in one leaf. Only wide ones have `hessians`. */
typedef struct {
    const uint64_t *words, *hessians;
    size_t count;
    bool is_wide;
} feature_bins;

static feature_bins bins_at(const search_job *job, const uint64_t *words, size_t count)
{
    bool is_wide = job->step->head.scale.is_wide;
    return (feature_bins){words, is_wide ? words + job->asked->slice.bins : words, count, is_wide};
}

/* Over the bins that go left, or over all of them if there is no choice. */
static wide_pair sum_bins(feature_bins bins, const split_choice *choice)
{
    wide_pair sum = {0};
    for (size_t bin = 0; bin < bins.count; bin++) {
        if (choice && rule_goes_right(choice->rule, &choice->right_bins, (uint8_t)bin))
            continue;
        sum.gradient += bins.is_wide ? (int64_t)bins.words[bin] : pair_gradient(bins.words[bin]);
        sum.hessian += bins.is_wide ? (int64_t)bins.hessians[bin] : pair_hessian(bins.words[bin]);
    }
    return sum;
}

static int surplus_bits(uint64_t amount)
{
    return amount >> NARROW_BITS ? 64 - __builtin_clzll(amount) - NARROW_BITS : 0;
}

/* A search computes in floats, so it loses nothing if wide sums drop their lowest bits. Returns the
 * total of the narrowed bins, and scales `units` to suit them. */
static gradient_pair narrow(feature_bins bins, uint64_t hessian, pair_units *units,
                            gradient_pair *narrowed)
{
    uint64_t magnitude = 0;
    for (size_t bin = 0; bin < bins.count; bin++)
        magnitude += (uint64_t)llabs((int64_t)bins.words[bin]);
    int gradient_shift = surplus_bits(magnitude), hessian_shift = surplus_bits(hessian);
    uint64_t rounding_up = (UINT64_C(1) << hessian_shift) - 1;
    gradient_pair total = 0;
    for (size_t bin = 0; bin < bins.count; bin++)
        total += narrowed[bin] =
            pair_of((int32_t)((int64_t)bins.words[bin] >> gradient_shift),
                    (int32_t)((bins.hessians[bin] + rounding_up) >> hessian_shift));
    *units =
        (pair_units){ldexp(units->gradient, gradient_shift), ldexp(units->hessian, hessian_shift)};
    return total;
}

static leaf_verdict search_leaf(const search_job *job, uint32_t leaf, uint64_t rows)
{
    const fit_request *request = job->asked->context->request;
    const boosting_settings *settings = request->settings;
    const active_feature *features = job->asked->features;
    const uint64_t *words = BUFFER_ITEMS(&job->searcher->kept[leaf], uint64_t);
    leaf_verdict verdict = {.total = sum_bins(bins_at(job, words, features->bin_count), NULL)};
    if (rows < 2 * (uint64_t)settings->min_leaf)
        return verdict;
    uint64_t seed = random_derive(step_tree_seed(job->step, request),
                                  job->step->head.reached.splits << 32 | leaf);
    feature_bins best_bins = bins_at(job, words, 0);
    for (size_t f = 0; f < job->asked->slice.count; words += features[f++].bin_count) {
        feature_bins bins = bins_at(job, words, features[f].bin_count);
        pair_units units = job->step->head.scale.units;
        gradient_pair narrowed[BIN_LIMIT];
        gradient_pair total =
            bins.is_wide ? narrow(bins, (uint64_t)verdict.total.hessian, &units, narrowed)
                         : pair_of((int32_t)verdict.total.gradient, (int32_t)verdict.total.hessian);
        gain_terms terms = newton_terms(settings, total, rows, units, seed);
        double gain_unit = newton_gain_unit(units), to_beat = verdict.choice.gain / gain_unit;
        gain_split best = {.choice.gain = to_beat};
        gain_search(&terms, &features[f], bins.is_wide ? narrowed : words, &best);
        if (best.choice.gain == to_beat)
            continue;
        verdict.choice = best.choice;
        verdict.choice.gain *= gain_unit;
        best_bins = bins;
    }
    verdict.left = sum_bins(best_bins, &verdict.choice);
    return verdict;
}

static void keep(buffer *kept, const uint64_t *words, size_t count)
{
    kept->size = 0;
    buffer_put(kept, words, count, sizeof *words);
}

static void search_survey(void *context, size_t index, size_t member)
{
    (void)member;
    const search_job *job = context;
    const leaf_survey *survey = &job->step->surveys[index];
    const block_layout *layout = &job->asked->context->layout;
    size_t count = job->asked->slice.leaf_words, sides = step_sides(job->step);
    const uint64_t *summed = job->words + job->searcher->first_words[index];
    buffer *first = &job->searcher->kept[survey->leaves[0]];
    buffer *second = &job->searcher->kept[survey->leaves[1]];
    if (step_subtracts(job->step, layout, survey)) {
        if (first < second) { /* it is the parent's */
            buffer parents = *first;
            *first = *second;
            *second = parents;
        }
        words_subtract(summed, count, BUFFER_ITEMS(second, uint64_t));
    } else if (sides == 2) {
        keep(second, summed + count, count);
    }
    keep(first, summed, count);
    for (size_t side = 0; side < sides && !first->failed && !second->failed; side++) {
        uint32_t leaf = survey->leaves[side];
        job->verdicts[2 * index + side] =
            search_leaf(job, leaf, job->words[FIRST_COUNT_WORD + 2 * index + side]);
        if (leaf >= layout->kept_leaves)
            buffer_release(&job->searcher->kept[leaf]);
    }
}

covey_status searcher_run(slice_searcher *self, const slice_search *asked, cursor sums,
                          buffer *verdicts, covey_error *error)
{
    const growth_step *step = asked->context->step;
    size_t surveys = step->head.survey_count, words = step_first_bin_word(step);
    for (size_t i = 0; i < surveys; i++) {
        self->first_words[i] = words;
        words +=
            asked->slice.leaf_words *
            (step_sides(step) - step_subtracts(step, &asked->context->layout, &step->surveys[i]));
    }
    search_job job = {self, asked, step, cursor_take(&sums, words, sizeof(uint64_t)),
                      buffer_extend(verdicts, 2 * surveys, sizeof(leaf_verdict))};
    if (!job.verdicts)
        return NO_MEMORY(error);
    if (!cursor_finished(&sums))
        return FAIL(error, COVEY_FAILED, "the sums of a step of boosting have the wrong size");
    memset(job.verdicts, 0, 2 * surveys * sizeof *job.verdicts);
    if (job.words[UNHELD_WORD] > 0)
        return COVEY_OK;
    thread_pool_run(words >= BINS_WORTH_THREADS ? asked->pool : NULL, surveys, search_survey, &job);
    for (size_t leaf = 0; leaf <= step->head.reached.splits; leaf++)
        TRY(buffer_status(&self->kept[leaf], error));
    return COVEY_OK;
}

void searcher_release(slice_searcher *self)
{
    for (size_t leaf = 0; self->kept && leaf < self->leaf_limit; leaf++)
        buffer_release(&self->kept[leaf]);
}
