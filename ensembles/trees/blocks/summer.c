#include "ensembles/trees/blocks/summer.h"

#include "ensembles/trees/packed_sum.h"
#include "src/base/cpu.h"
#include "src/base/words.h"

#include <pthread.h>

/* A typical core sums this many cells, or visits this many bins, in a nanosecond. */
enum { CELLS_PER_NANOSECOND = 2, BINS_PER_NANOSECOND = 1 };

typedef struct {
    uint32_t leaf;
    pthread_mutex_t lock; /* guards its bins in the sums */
} summed_leaf;

typedef struct {
    histogram *built;
    uint32_t *spare;
    packed_stretch *stretches;
} workbench;

/* A *group* of blocks is summed by one thread a leaf at a time, so that the leaf's histograms stay
 * in cache and are added to the sums only once. */
struct block_summer {
    const block_context *context;
    thread_pool *pool;
    workbench *benches;
    size_t *group_starts;
    summed_leaf *leaves;

    /* The step in hand. */
    const summing *asked;
    buffer *sums;
    size_t group_count, leaf_count;
    pthread_mutex_t counting; /* guards the words before the bins, and the time */
    uint64_t nanoseconds;
};

block_summer *summer_make(const block_context *context, thread_pool *pool, arena *memory)
{
    const block_layout *layout = &context->layout;
    size_t threads = thread_pool_size(pool);
    block_summer made = {.context = context,
                         .pool = pool,
                         .benches = ARENA_ARRAY(memory, workbench, threads),
                         .group_starts = ARENA_ARRAY(memory, size_t, layout->block_count + 1),
                         .leaves = ARENA_ARRAY(memory, summed_leaf, 2 * layout->batch_limit),
                         .counting = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; !memory->failed && i < threads; i++)
        made.benches[i] = (workbench){ARENA_ARRAY(memory, histogram, HISTOGRAM_BLOCK),
                                      ARENA_ARRAY(memory, uint32_t, layout->block_rows),
                                      ARENA_ARRAY(memory, packed_stretch, layout->block_count)};
    return arena_copy(memory, &made, 1, sizeof made);
}

static row_block *block_at(const block_summer *self, size_t index)
{
    return &self->asked->blocks[self->asked->chosen[index]];
}

/* A streamed block is a group of its own, so that a thread has only one in memory. */
static void form_groups(block_summer *self)
{
    const block_context *context = self->context;
    size_t count = self->asked->chosen_count, start = 0;
    size_t most = divide_up(count, thread_pool_size(self->pool));
    if (context->step->head.scale.is_wide)
        most = size_min(most, GROUP_ROWS / context->layout.block_rows);
    self->group_count = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || i - start == most || block_is_spilled(block_at(self, i)) ||
            block_is_spilled(block_at(self, i - 1)))
            self->group_starts[self->group_count++] = start = i;
    self->group_starts[self->group_count] = count;
}

static void list_leaves(block_summer *self)
{
    const growth_step *step = self->context->step;
    self->leaf_count = 0;
    for (const leaf_survey *survey = step->surveys;
         survey < step->surveys + step->head.survey_count; survey++) {
        size_t sides = step_sides(step) - step_subtracts(step, &self->context->layout, survey);
        for (size_t side = 0; side < sides; side++)
            self->leaves[self->leaf_count++] =
                (summed_leaf){survey->leaves[side], PTHREAD_MUTEX_INITIALIZER};
    }
}

VECTORISED static void add_wide_bins(const gradient_pair *bins, size_t count,
                                     uint64_t *restrict gradients, uint64_t *restrict hessians)
{
    for (size_t bin = 0; bin < count; bin++) {
        gradients[bin] += (uint64_t)(int64_t)pair_gradient(bins[bin]);
        hessians[bin] += (uint32_t)pair_hessian(bins[bin]);
    }
}

/* Where the next feature's bins go. */
typedef struct {
    size_t slice, feature, bin;
} sum_place;

static void add_to_sums(block_summer *self, size_t index, const histogram *built, size_t count,
                        sum_place *place)
{
    const growth_step *step = self->context->step;
    pthread_mutex_lock(&self->leaves[index].lock);
    for (size_t f = 0; f < count; f++) {
        const feature_slice *slice = &self->asked->slices[place->slice];
        uint64_t *words = BUFFER_ITEMS(&self->sums[place->slice], uint64_t) +
                          step_first_bin_word(step) + index * slice->leaf_words + place->bin;
        size_t bins = self->asked->features[place->feature++].bin_count;
        if (step->head.scale.is_wide)
            add_wide_bins(built[f].bins, bins, words, words + slice->bins);
        else
            words_add(built[f].bins, bins, words);
        place->bin += bins;
        if (place->bin == slice->bins)
            *place = (sum_place){place->slice + 1, place->feature, 0};
    }
    pthread_mutex_unlock(&self->leaves[index].lock);
}

static void build(const block_summer *self, size_t group, uint32_t leaf,
                  const active_feature *features, size_t count, const workbench *bench)
{
    size_t stride = self->context->layout.stride, stretch_count = 0;
    if (!stride)
        histograms_clear(features, count, bench->built);
    for (size_t i = self->group_starts[group]; i < self->group_starts[group + 1]; i++) {
        const row_block *block = block_at(self, i);
        if (stride)
            bench->stretches[stretch_count++] =
                (packed_stretch){block->records, block->pairs, block->leaves[leaf]};
        else
            histograms_add(&block->bins, block->pairs, &block->leaves[leaf], features, count,
                           bench->built);
    }
    if (stride)
        packed_sum_stretches(bench->stretches, stretch_count, stride, features, count,
                             bench->built);
}

static uint64_t rows_in_leaf(const block_summer *self, size_t group, uint32_t leaf)
{
    uint64_t rows = 0;
    for (size_t i = self->group_starts[group]; i < self->group_starts[group + 1]; i++)
        rows += block_at(self, i)->leaves[leaf].count;
    return rows;
}

static uint64_t sum_leaf(block_summer *self, size_t group, size_t index, const workbench *bench)
{
    size_t feature_count = self->context->layout.feature_count;
    uint64_t rows = rows_in_leaf(self, group, self->leaves[index].leaf), bins = 0;
    sum_place place = {0};
    for (size_t first = 0; rows > 0 && first < feature_count; first += HISTOGRAM_BLOCK) {
        size_t count = size_min(HISTOGRAM_BLOCK, feature_count - first);
        build(self, group, self->leaves[index].leaf, self->asked->features + first, count, bench);
        add_to_sums(self, index, bench->built, count, &place);
    }
    for (size_t s = 0; rows > 0 && s < self->asked->slice_count; s++)
        bins += self->asked->slices[s].bins;
    return rows * feature_count / CELLS_PER_NANOSECOND + bins / BINS_PER_NANOSECOND;
}

/* Into the first slice, from which the others get a copy. */
static void count_group(block_summer *self, size_t group, uint64_t nanoseconds)
{
    const growth_step *step = self->context->step;
    uint64_t *words = BUFFER_ITEMS(self->sums, uint64_t);
    pthread_mutex_lock(&self->counting);
    self->nanoseconds += nanoseconds;
    for (size_t i = self->group_starts[group]; i < self->group_starts[group + 1]; i++)
        words[UNHELD_WORD] +=
            !block_layout_holds(&self->context->layout, step->head.scale, block_at(self, i)->means);
    for (size_t i = 0; i < step->head.survey_count; i++)
        for (size_t side = 0; side < step_sides(step); side++)
            words[FIRST_COUNT_WORD + 2 * i + side] +=
                rows_in_leaf(self, group, step->surveys[i].leaves[side]);
    pthread_mutex_unlock(&self->counting);
}

static bool is_wanted(const block_summer *self)
{
    return control_check(self->asked->control, NULL) == COVEY_OK;
}

/* Groups start at different leaves, so that their threads seldom want the same lock. */
static void sum_group(void *context, size_t group, size_t member)
{
    block_summer *self = context;
    const workbench *bench = &self->benches[member];
    size_t first = self->group_starts[group], end = self->group_starts[group + 1];
    size_t lead = group * self->leaf_count / self->group_count;
    uint64_t nanoseconds = 0;
    for (size_t i = first; i < end && is_wanted(self); i++)
        nanoseconds += block_advance(block_at(self, i), self->context, bench->spare);
    for (size_t i = 0; i < self->leaf_count && is_wanted(self); i++)
        nanoseconds += sum_leaf(self, group, (lead + i) % self->leaf_count, bench);
    if (is_wanted(self)) {
        count_group(self, group, nanoseconds);
        for (size_t i = first; i < end; i++)
            block_at(self, i)->records_have_pairs = true;
    }
    block_rest(block_at(self, first));
}

covey_status summer_run(block_summer *self, const summing *asked, buffer *sums,
                        uint64_t *nanoseconds, covey_error *error)
{
    size_t lead_words = step_first_bin_word(self->context->step);
    self->asked = asked;
    self->sums = sums;
    self->nanoseconds = 0;
    list_leaves(self);
    form_groups(self);
    for (size_t s = 0; s < asked->slice_count; s++) {
        sums[s].size = 0;
        size_t words = lead_words + self->leaf_count * asked->slices[s].leaf_words;
        if (!buffer_extend(&sums[s], words, sizeof(uint64_t)))
            return NO_MEMORY(error);
        memset(sums[s].data, 0, sums[s].size);
    }
    thread_pool_run(self->pool, self->group_count, sum_group, self);
    for (size_t s = 1; s < asked->slice_count; s++)
        memcpy(sums[s].data, sums[0].data, lead_words * sizeof(uint64_t));
    *nanoseconds = self->nanoseconds;
    return control_check(asked->control, error);
}
