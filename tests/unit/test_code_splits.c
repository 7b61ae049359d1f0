/* The table of codes: thresholds, the splits that fit, and refusals. */
#include "coding/algebra/split.h"
#include "src/base/sizes.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The published thresholds, written out apart from the table. */
static bool should_fit(const code_kind *kind, code_split s, size_t ranks, size_t tolerate)
{
    size_t left = ranks - tolerate;
    if (kind == &code_mds)
        return s.n == 1 && s.p == 1 && s.m <= left;
    if (kind == &code_polynomial)
        return s.p == 1 && s.m * s.n <= left;
    if (kind == &code_matdot)
        return s.m == 1 && s.n == 1 && 2 * s.p - 1 <= left;
    if (kind == &code_entangled)
        return s.p * s.m * s.n + s.p - 1 <= left;
    return s.p == 1 && s.m * s.n * (kind == &code_replicate ? tolerate + 1 : 1) <= ranks;
}

static void check_splits(const code_kind *kind, size_t ranks, size_t tolerate)
{
    size_t expected = 0, listed = 0;
    for (size_t number = 0; number < ranks * ranks * ranks; number++) {
        code_split split = {1 + number % ranks, 1 + number / ranks % ranks,
                            1 + number / ranks / ranks};
        bool fits = should_fit(kind, split, ranks, tolerate);
        expected += fits;
        assert_int_equal(code_check_split(kind, split, ranks, tolerate, NULL) == COVEY_OK,
                         kind == &code_none ? split.p == 1 : fits);
    }
    for (code_split split = {0}; code_next_split(kind, ranks, tolerate, &split); listed++)
        assert_true(should_fit(kind, split, ranks, tolerate));
    assert_int_equal(listed, expected);
    code_split best = code_best_split(kind, (product_shape){900, 700, 800}, ranks, tolerate);
    assert_true(should_fit(kind, best, ranks, tolerate));
}

static void exactly_the_splits_within_the_threshold_fit(void **state)
{
    (void)state;
    for (size_t k = 0; code_at(k); k++) {
        assert_ptr_equal(code_find(code_name(code_at(k))), code_at(k));
        for (size_t ranks = 1; ranks <= 10; ranks++)
            for (size_t tolerate = 0; tolerate < ranks; tolerate++)
                check_splits(code_at(k), ranks, tolerate);
    }
    assert_null(code_find("auto"));
}

static void assert_split(code_split split, size_t m, size_t n, size_t p)
{
    assert_int_equal(split.m, m);
    assert_int_equal(split.n, n);
    assert_int_equal(split.p, p);
}

static void the_best_split_follows_the_shape(void **state)
{
    (void)state;
    product_shape cube = {6144, 6144, 6144}, wide = {4, 100000, 1000};
    assert_split(code_best_split(&code_polynomial, cube, 6, 1), 5, 1, 1);
    assert_split(code_best_split(&code_polynomial, cube, 17, 1), 4, 4, 1);
    assert_split(code_best_split(&code_polynomial, wide, 17, 1), 1, 16, 1);
    assert_split(code_best_split(&code_matdot, cube, 6, 1), 1, 1, 3);
    assert_split(code_best_split(&code_matdot, cube, 2, 1), 1, 1, 1);
    assert_split(code_best_split(&code_entangled, cube, 6, 1), 2, 1, 2);
    assert_split(code_best_split(&code_entangled, cube, 4, 1), 3, 1, 1);
}

static void splits_are_read_strictly(void **state)
{
    (void)state;
    code_split split;
    assert_int_equal(code_split_parse("2x30X4", &split, NULL), COVEY_OK);
    assert_split(split, 2, 30, 4);
    assert_int_equal(code_split_parse("3x2", &split, NULL), COVEY_OK);
    assert_split(split, 3, 2, 1);
    const char *wrong[] = {"",     "4",     "2x",      "2x2x",    "0x1x1",
                           "2x-1", "2 x 2", "1x1x1x1", "2.5x1x1", "99999999999999999999999x1x1"};
    for (size_t w = 0; w < COUNT_OF(wrong); w++)
        assert_int_equal(code_split_parse(wrong[w], &split, NULL), COVEY_BAD_INPUT);
}

static void assert_refusal(const code_kind *kind, code_split split, size_t ranks, const char *words)
{
    covey_error error;
    assert_int_equal(code_check_split(kind, split, ranks, 1, &error), COVEY_BAD_INPUT);
    if (!strstr(error.message, words))
        fail_msg("%s", error.message);
}

static void refusals_give_the_numbers_that_would_work(void **state)
{
    (void)state;
    assert_refusal(&code_matdot, (code_split){1, 1, 2}, 2, "needs 4 ranks");
    assert_refusal(&code_matdot, (code_split){1, 1, 2}, 2, "or --split 1x1x1.");
    assert_refusal(&code_polynomial, (code_split){2, 2, 1}, 4, "3x1x1, or --tolerate 0.");
    assert_refusal(&code_replicate, (code_split){2, 2, 1}, 6, "needs 8 ranks");
    assert_refusal(&code_mds, (code_split){2, 2, 1}, 6, "form Mx1x1. Use --split 5x1x1");
    assert_refusal(&code_mds, (code_split){1, 1, 1}, 1, "at least 2 ranks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_splits_within_the_threshold_fit),
        cmocka_unit_test(the_best_split_follows_the_shape),
        cmocka_unit_test(splits_are_read_strictly),
        cmocka_unit_test(refusals_give_the_numbers_that_would_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
