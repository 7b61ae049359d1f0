/* Each fast path of the tree engine, against its plain twin or a loop written here. */
#include "ensembles/trees/gain_search.h"
#include "ensembles/trees/packed_sum.h"
#include "ensembles/trees/partition.h"
#include "ensembles/trees/route.h"
#include "src/base/sizes.h"
#include "tests/support/frames.h"
#include "tests/support/tree_trial.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 2560 };

static void fill_randomly(random_stream *stream, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)random_next(stream);
}

static void thresholds_mean_what_they_say(void **state)
{
    (void)state;
    for (size_t missing_right = 0; missing_right < 2; missing_right++) {
        for (size_t last_left = missing_right; last_left < BIN_LIMIT - 1; last_left++) {
            uint32_t rule = threshold_rule(last_left, missing_right);
            bin_set right = threshold_right_bins(rule);
            assert_int_equal(threshold_last_left(rule), last_left);
            for (size_t bin = 0; bin < BIN_LIMIT; bin++) {
                bool expected = bin == MISSING_BIN ? missing_right : bin > last_left;
                assert_int_equal(threshold_goes_right(rule, (uint8_t)bin), expected);
                assert_int_equal(bin_set_has(&right, (uint8_t)bin), expected);
            }
        }
    }
}

static void moving_by_set_matches_its_twin(void **state)
{
    (void)state;
    random_stream stream = {1};
    for (size_t attempt = 0; attempt < 50; attempt++) {
        bin_set set;
        uint8_t bins[ROWS];
        uint8_t fast[ROWS];
        uint8_t plain[ROWS];
        fill_randomly(&stream, &set, sizeof set);
        fill_randomly(&stream, bins, ROWS);
        uint8_t from = (uint8_t)(5 * attempt);
        for (size_t i = 0; i < ROWS; i++)
            fast[i] = plain[i] = (uint8_t)(from + random_below(&stream, 2));
        move_by_set(&set, bins, ROWS, from, 255, fast);
        move_by_set_plain(&set, bins, ROWS, from, 255, plain);
        assert_memory_equal(fast, plain, ROWS);
    }
}

static void sifting_matches_its_twin(void **state)
{
    (void)state;
    random_stream stream = {2};
    for (size_t count = 0; count < ROWS; count += 1 + count / 16) {
        split_choice choice = {.rule = count % 2 ? FIRST_SET_RULE
                                                 : threshold_rule(1 + count % 254, count % 4)};
        uint8_t bins[ROWS];
        fill_randomly(&stream, &choice.right_bins, sizeof(bin_set));
        fill_randomly(&stream, bins, ROWS);
        uint32_t rows[2][ROWS];
        uint32_t spare[2][ROWS];
        for (size_t i = 0; i < count; i++)
            rows[0][i] = rows[1][i] = (uint32_t)random_below(&stream, ROWS);
        size_t right = sift_rows_plain(&choice, bins, rows[0], count, spare[0]);
        assert_int_equal(sift_rows(&choice, bins, rows[1], count, spare[1]), right);
        assert_memory_equal(rows[0], rows[1], (count - right) * sizeof(uint32_t));
        assert_memory_equal(spare[0], spare[1], right * sizeof(uint32_t));
    }
}

static void assert_plain_sums(const frame *shard, const gradient_pair *pairs, growing_leaf leaf,
                              const active_feature *features, size_t count, const histogram *built)
{
    for (size_t f = 0; f < count; f++) {
        gradient_pair expected[BIN_LIMIT] = {0};
        const uint8_t *bins = frame_feature_bins(shard, features[f].position);
        for (size_t i = 0; i < leaf.count; i++)
            expected[bins[leaf.rows[i]]] += pairs[leaf.rows[i]];
        assert_memory_equal(built[f].bins, expected, sizeof expected);
    }
}

static void histograms_match_plain_sums(void **state)
{
    (void)state;
    tree_trial trial;
    tree_trial_make(&trial, 300, 3 * (size_t)HISTOGRAM_BLOCK, 0, 3);
    const frame *shard = &trial.request.shard.rows;
    random_stream stream = {3};
    gradient_pair pairs[300];
    fill_randomly(&stream, pairs, sizeof pairs);
    for (uint32_t i = 0; i < 100; i++)
        trial.chosen[i] = 3 * i + i % 2;
    growing_leaf leaf = {.rows = trial.chosen};
    histogram *built = ARENA_ARRAY(&trial.memory, histogram, HISTOGRAM_BLOCK);

    for (uint32_t spacing = 1; spacing <= 2; spacing++) {
        for (uint32_t count = 1; count <= HISTOGRAM_BLOCK; count++) {
            active_feature features[HISTOGRAM_BLOCK];
            for (uint32_t f = 0; f < count; f++)
                features[f] = (active_feature){.position = 1 + spacing * f, .bin_count = BIN_LIMIT};
            leaf.count = count % 3 ? 100 : 30; /* read by column, and by row */
            histograms_clear(features, count, built);
            histograms_add(shard, pairs, &leaf, features, count, built);
            assert_plain_sums(shard, pairs, leaf, features, count, built);
        }
    }
    arena_release(&trial.memory);
}

/* The pairs lie on both sides of what the short bins take, and of a record's 16-bit fields. */
static void packed_sums_match_plain_sums(void **state)
{
    (void)state;
    enum { TALL = 9000, WIDEST = 60 };
    const int32_t edges[] = {1,
                             0,
                             255,
                             256,
                             511,
                             512,
                             INT16_MAX,
                             INT16_MAX + 1,
                             INT16_MAX + 2,
                             UINT16_MAX,
                             UINT16_MAX + 1,
                             UINT16_MAX + 2,
                             1 << 30};
    const uint32_t widths[] = {3, 12, 13, 28, 34, WIDEST};
    assert_int_equal(packed_stride(LEAST_COARSE_ROWS, WIDEST + 1), 0);
    random_stream stream = {7};
    thread_pool *pool = thread_pool_start(3);
    for (size_t attempt = 0; attempt < 2 * COUNT_OF(widths); attempt++) {
        uint32_t width = widths[attempt / 2];
        tree_trial trial;
        tree_trial_make(&trial, TALL, width, 0, attempt);
        const frame *shard = &trial.request.shard.rows;
        gradient_pair *pairs = ARENA_ARRAY(&trial.memory, gradient_pair, TALL);
        for (size_t row = 0; row < TALL; row++)
            pairs[row] = pair_of((row % 2 ? 1 : -1) * edges[random_below(&stream, COUNT_OF(edges))],
                                 edges[random_below(&stream, COUNT_OF(edges))]);
        active_feature features[WIDEST];
        size_t count = 0;
        for (uint32_t f = 0; f < width; f += 1 + attempt % 2)
            features[count++] =
                (active_feature){.feature = f, .position = f, .bin_count = BIN_LIMIT};

        histogram *built = ARENA_ARRAY(&trial.memory, histogram, count);
        packed_summer *summer =
            packed_summer_make(shard, packed_stride(LEAST_COARSE_ROWS, width), pool, &trial.memory);
        for (uint32_t depth = 0; depth < 3; depth++) {
            growing_leaf leaf = {trial.chosen, TALL >> depth, depth};
            for (uint32_t i = 0; i < leaf.count; i++)
                leaf.rows[i] = (i << depth) + i % (1U << depth);
            packed_sum(summer, pairs, &leaf, features, count, built);
            assert_plain_sums(shard, pairs, leaf, features, count, built);
        }
        arena_release(&trial.memory);
    }
    thread_pool_stop(pool);
}

/* Three classes are packed by one thread, and by two that share each tree, but not by three that
 * each grow their own. */
static void packing_changes_nothing(void **state)
{
    (void)state;
    tree_trial trial;
    tree_trial_make(&trial, LEAST_COARSE_ROWS, 3, 3, 8);
    const char *member = "gbt:trees=2,leaves=6,rows=0.9";
    trial.request.threads = 3;
    trial_fit plain = tree_trial_fit(&trial, member);
    for (trial.request.threads = 1; trial.request.threads < 3; trial.request.threads++) {
        trial_fit packed = tree_trial_fit(&trial, member);
        assert_int_equal(packed.bytes.left, plain.bytes.left);
        assert_memory_equal(packed.bytes.next, plain.bytes.next, plain.bytes.left);
    }
    arena_release(&trial.memory);
}

static void gradient_sums_fit_despite_an_outlier(void **state)
{
    (void)state;
    tree_trial trial;
    tree_trial_make(&trial, ROWS, 3, 0, 4);
    float outputs[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        outputs[row] = row == 7 ? 1e6F : 20;
    gradient_source source = {trial.posed.goal, ROWS, outputs, trial.targets, trial.weights};
    gradients found = gradients_make(ROWS, ROWS, 1, &trial.memory);
    gradients_update(&found, &source, 0, 0, NULL);

    gradient_pair total = 0;
    double exact_total = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double exact = (double)trial.weights[row] * (outputs[row] - trial.targets[row]);
        assert_true(fabs(pair_gradient(found.pairs[row]) * found.units.gradient / exact - 1) <
                    1e-3);
        total += found.pairs[row];
        exact_total += exact;
    }
    assert_true(fabs(pair_gradient(total) * found.units.gradient / exact_total - 1) < 1e-6);
    arena_release(&trial.memory);
}

/* The outlier is a thousand times all other rows together. */
static void coarse_pairs_have_no_bias_despite_an_outlier(void **state)
{
    (void)state;
    enum { TALL = LEAST_COARSE_ROWS };
    tree_trial trial;
    tree_trial_make(&trial, TALL, 3, 0, 4);
    float *outputs = ARENA_ARRAY(&trial.memory, float, TALL);
    for (size_t row = 0; row < TALL; row++)
        outputs[row] = trial.targets[row] + (row == 7 ? 1e8F : row % 2 ? 1 : -0.01F);
    gradient_source source = {trial.posed.goal, TALL, outputs, trial.targets, trial.weights};
    gradients found = gradients_make(TALL, TALL, 1, &trial.memory);
    gradients_update(&found, &source, 0, 5, NULL);

    gradient_pair total = 0;
    double weight = 0;
    for (size_t row = 0; row < TALL; row += 2) {
        total += found.pairs[row];
        weight += trial.weights[row];
    }
    assert_float_equal(pair_gradient(total) * found.units.gradient / weight, -0.01, 5e-4);
    assert_float_equal(pair_hessian(total) * found.units.hessian / weight, 1, 1e-3);
    arena_release(&trial.memory);
}

/* Against every subset that is small enough, or whose complement is. */
static void few_levels_are_split_off_at_a_time(void **state)
{
    (void)state;
    enum { LEVELS = 12, ROWS_EACH = 100 };
    random_stream stream = {9};
    for (uint32_t attempt = 0; attempt < 60; attempt++) {
        gradient_pair bins[LEVELS];
        gain_terms terms = {
            .least_hessian = 1, .least_level_hessian = 1, .most_levels = 1 + attempt % 8};
        for (size_t bin = 0; bin < LEVELS; bin++)
            terms.total += bins[bin] =
                pair_of((int32_t)random_below(&stream, 2000) - 1000, ROWS_EACH);
        double mean = pair_gradient(terms.total) / (double)LEVELS, expected = 0;
        for (unsigned subset = 1; subset + 1 < 1U << LEVELS; subset++) {
            double count = __builtin_popcount(subset), excess = 0;
            for (size_t bin = 0; bin < LEVELS; bin++)
                excess += subset >> bin & 1 ? pair_gradient(bins[bin]) - mean : 0;
            if (count <= terms.most_levels)
                expected = fmax(expected,
                                excess * excess * (1 / count + 1 / (LEVELS - count)) / ROWS_EACH);
        }
        gain_split best = {0};
        gain_search(&terms, &(active_feature){.bin_count = LEVELS, .is_category = true}, bins,
                    &best);
        assert_float_equal(best.choice.gain / expected, 1, 1e-4);
    }
}

static void both_ways_of_routing_follow_the_format(void **state)
{
    (void)state;
    tree_trial trial;
    tree_trial_make(&trial, ROWS, 5, 0, 5);
    frame rows = frame_slice(&trial.request.shard.rows, 3, ROWS - 3);
    const uint32_t sizes[] = {2, 31, SMALL_TREE_LEAVES, SMALL_TREE_LEAVES + 1, 700};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *member =
            arena_printf(&trial.memory, "gbt:trees=1,min_leaf=1,l2=0,leaves=%u", sizes[i]);
        const tree *routed = &tree_trial_fit(&trial, member).model->trees[1];
        assert_int_equal(routed->value_count, sizes[i]);
        assert_int_equal(routed->nodes != NULL, sizes[i] > SMALL_TREE_LEAVES);
        float sums[ROWS] = {0};
        trees_add(routed, 1, &rows, 1, sums);
        for (size_t row = 0; row < rows.rows; row++)
            assert_true(sums[row] == routed->values[leaf_of_row(routed, &rows, row)]);
    }
    arena_release(&trial.memory);
}

/* With thousands of features, leaves can't all keep their histograms for subtraction. Constant
 * features must still change nothing. */
static void forgetting_histograms_changes_nothing(void **state)
{
    (void)state;
    enum { WIDTH = 16384, USEFUL = 3, FEW_ROWS = 40 };
    tree_trial trial;
    tree_trial_make(&trial, FEW_ROWS, USEFUL, 0, 6);
    const char *member = "gbt:trees=2,leaves=20,min_leaf=1,l2=0";
    trial_fit narrow = tree_trial_fit(&trial, member);

    double *values = ARENA_ARRAY(&trial.memory, double, (size_t)FEW_ROWS *WIDTH);
    size_t *level_counts = ARENA_ARRAY(&trial.memory, size_t, WIDTH);
    level_counts[1] = TRIAL_LEVELS;
    for (size_t row = 0; row < FEW_ROWS; row++)
        memcpy(&values[row * WIDTH], &trial.values[row * USEFUL], USEFUL * sizeof *values);
    trial.request.shard.rows =
        test_frame(&trial.memory, values, FEW_ROWS, WIDTH, level_counts, &trial.posed.features);

    trial_fit wide = tree_trial_fit(&trial, member);
    assert_int_equal(wide.bytes.left, narrow.bytes.left);
    assert_memory_equal(wide.bytes.next, narrow.bytes.next, narrow.bytes.left);
    arena_release(&trial.memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thresholds_mean_what_they_say),
        cmocka_unit_test(moving_by_set_matches_its_twin),
        cmocka_unit_test(sifting_matches_its_twin),
        cmocka_unit_test(histograms_match_plain_sums),
        cmocka_unit_test(packed_sums_match_plain_sums),
        cmocka_unit_test(coarse_pairs_have_no_bias_despite_an_outlier),
        cmocka_unit_test(few_levels_are_split_off_at_a_time),
        cmocka_unit_test(packing_changes_nothing),
        cmocka_unit_test(gradient_sums_fit_despite_an_outlier),
        cmocka_unit_test(both_ways_of_routing_follow_the_format),
        cmocka_unit_test(forgetting_histograms_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
