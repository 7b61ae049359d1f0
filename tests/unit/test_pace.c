/* The estimator, on simulated ranks whose true speeds are known. */
#include "src/base/random.h"
#include "src/runtime/pace.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_RANKS = 200 };

static arena memory;

static rank_pace when_idle(pace_estimator *paces, int rank)
{
    return pace_of(paces, rank, 0, 0);
}

/* Pieces of about `work`, whose times scatter by a tenth, until `seconds` have passed. */
static void keep_busy(pace_estimator *paces, int rank, double speed, double work, double seconds,
                      random_stream *stream)
{
    while (seconds > 0) {
        double piece = work * (0.5 + random_uniform(stream));
        double took = piece / speed * exp(0.1 * random_normal(stream));
        pace_note(paces, rank, piece, took, true);
        seconds -= took;
    }
}

static pace_estimator *healthy_ranks(int count)
{
    pace_estimator *paces = pace_create((size_t)count, &memory);
    for (int rank = 0; rank < count; rank++)
        pace_note(paces, rank, 1, 1, true);
    return paces;
}

static void only_silence_counts_before_anything_is_measured(void **state)
{
    (void)state;
    pace_estimator *paces = pace_create(2, &memory);
    assert_true(pace_speed(paces, 1) == 0 && pace_expected_seconds(paces, 1) == 0);
    assert_int_equal(pace_of(paces, 1, 0, 1000), PACE_PROMPT);
    pace_set_silent(paces, 1, true);
    assert_int_equal(when_idle(paces, 1), PACE_STUCK);
    pace_set_silent(paces, 1, false);
    assert_int_equal(when_idle(paces, 1), PACE_PROMPT);
}

static void work_in_hand_turns_late_and_then_stuck(void **state)
{
    (void)state;
    pace_estimator *paces = healthy_ranks(3);
    double expected = pace_expected_seconds(paces, 2);
    assert_true(expected == 2 && !pace_is_overdue(expected, 5) && pace_is_overdue(expected, 5.2));
    assert_int_equal(pace_of(paces, 1, expected, 5), PACE_PROMPT);
    assert_int_equal(pace_of(paces, 1, expected, 6.5), PACE_LATE);
    assert_int_equal(pace_of(paces, 1, expected, 6.7), PACE_STUCK);
}

static void the_slow_ranks_are_found_even_when_they_are_most(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        random_stream stream = {seed};
        int ranks = 3 + (int)random_below(&stream, MOST_RANKS - 2);
        int slow = (int)random_below(&stream, (size_t)ranks * 3 / 5 + 1);
        double healthy = exp(5 * random_normal(&stream)), work = healthy * (seed % 2 ? 0.01 : 0.5);
        pace_estimator *paces = pace_create((size_t)ranks, &memory);
        for (int turn = 0; turn < 4; turn++)
            for (int rank = 0; rank < ranks; rank++)
                keep_busy(paces, rank, rank < slow ? healthy / 10 : healthy, work, 1, &stream);
        assert_true(fabs(log(pace_typical_speed(paces) / healthy)) < 0.3);
        for (int rank = 0; rank < ranks; rank++) {
            double truth = rank < slow ? healthy / 10 : healthy;
            assert_true(fabs(log(pace_speed(paces, rank) / truth)) < 0.5);
            assert_int_equal(when_idle(paces, rank), rank < slow ? PACE_STUCK : PACE_PROMPT);
        }
    }
}

static void a_rank_that_recovers_is_soon_trusted_however_long_it_lagged(void **state)
{
    (void)state;
    random_stream stream = {1};
    pace_estimator *paces = healthy_ranks(4);
    keep_busy(paces, 2, 0.1, 0.01, 1, &stream);
    assert_int_equal(when_idle(paces, 2), PACE_LATE);
    keep_busy(paces, 2, 0.1, 0.01, 600, &stream);
    assert_int_equal(when_idle(paces, 2), PACE_STUCK);
    keep_busy(paces, 2, 1, 0.01, 0.25, &stream);
    assert_int_equal(when_idle(paces, 2), PACE_PROMPT);
    assert_int_equal(pace_of(paces, 2, 0.01, 0.2), PACE_STUCK); /* it still has arrears */
    keep_busy(paces, 2, 1, 0.01, 1.5, &stream);
    assert_int_equal(pace_of(paces, 2, 0.01, 0.2), PACE_LATE);
}

static void one_odd_piece_among_short_ones_changes_no_verdict(void **state)
{
    (void)state;
    random_stream stream = {2};
    pace_estimator *paces = healthy_ranks(2);
    keep_busy(paces, 1, 1, 0.001, 1, &stream);
    pace_note(paces, 1, 0.001, 0.05, true);
    pace_note(paces, 0, 0.001, 1e-6, true);
    assert_int_equal(when_idle(paces, 0), PACE_PROMPT);
    assert_int_equal(when_idle(paces, 1), PACE_PROMPT);
}

static void unfinished_work_only_shows_a_rank_to_be_slower(void **state)
{
    (void)state;
    pace_estimator *paces = healthy_ranks(4);
    pace_note(paces, 1, 1, 0.5, false);
    assert_true(pace_speed(paces, 1) == 1);
    pace_note(paces, 1, 1, 8, false);
    pace_note(paces, 1, 1, 4, false);
    assert_true(pace_speed(paces, 1) == 0.125);
    pace_note(paces, 2, 0, 0.5, false);
    assert_int_equal(when_idle(paces, 2), PACE_LATE);
}

static void a_silent_rank_sets_no_standard(void **state)
{
    (void)state;
    pace_estimator *paces = pace_create(2, &memory);
    pace_set_speed(paces, 0, 1);
    pace_set_speed(paces, 1, 3);
    assert_int_equal(when_idle(paces, 0), PACE_LATE);
    pace_set_silent(paces, 1, true);
    assert_int_equal(when_idle(paces, 0), PACE_PROMPT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_silence_counts_before_anything_is_measured),
        cmocka_unit_test(work_in_hand_turns_late_and_then_stuck),
        cmocka_unit_test(the_slow_ranks_are_found_even_when_they_are_most),
        cmocka_unit_test(a_rank_that_recovers_is_soon_trusted_however_long_it_lagged),
        cmocka_unit_test(one_odd_piece_among_short_ones_changes_no_verdict),
        cmocka_unit_test(unfinished_work_only_shows_a_rank_to_be_slower),
        cmocka_unit_test(a_silent_rank_sets_no_standard),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&memory);
    return failed;
}
