/* Coded products from encoding to decoding, for every code and both precisions. */
#include "coding/algebra/encode.h"
#include "coding/algebra/split.h"
#include "src/base/sizes.h"
#include "tests/support/code_trial.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const code_scheme examples[] = {
    {&code_mds, {4, 1, 1}, 6, COVEY_FLOAT64},
    {&code_polynomial, {2, 3, 1}, 8, COVEY_FLOAT64},
    {&code_polynomial, {1, 3, 1}, 5, COVEY_FLOAT64},
    {&code_matdot, {1, 1, 3}, 7, COVEY_FLOAT64},
    {&code_entangled, {2, 2, 2}, 11, COVEY_FLOAT64},
};

static double promised_error(code_scheme scheme)
{
    if (scheme.type == COVEY_FLOAT32)
        return 2e-4;
    return scheme.split.p == 1 ? 1e-12 : 1e-10;
}

static survivor_tally check_every_set(code_scheme scheme, product_shape shape, bool transposed)
{
    code_trial trial;
    code_trial_start(&trial, scheme, shape, transposed);
    code_trial_encode(&trial);
    survivor_tally tally = code_trial_every_set(&trial);
    code_trial_end(&trial);
    if (tally.worst_error > promised_error(scheme) || tally.refused == tally.sets)
        fail_msg("%s %zux%zux%zu of %zu: error %g, %zu refused", code_name(scheme.kind),
                 scheme.split.m, scheme.split.n, scheme.split.p, scheme.shares, tally.worst_error,
                 tally.refused);
    return tally;
}

static void every_set_decodes_for_every_split_of_few_ranks(void **state)
{
    (void)state;
    for (size_t k = 0; code_at(k); k++)
        for (size_t ranks = 1; ranks <= 9; ranks++)
            for (code_split split = {0}; code_next_split(code_at(k), ranks, 0, &split);) {
                size_t needed = code_results_needed(code_at(k), split, ranks);
                code_scheme scheme = {code_at(k), split, code_at(k) == &code_none ? needed : ranks,
                                      ranks % 2 ? COVEY_FLOAT64 : COVEY_FLOAT32};
                survivor_tally tally =
                    check_every_set(scheme, (product_shape){13, 11, 17}, ranks % 3 == 0);
                assert_true(tally.worst_ratio < 5);
                if (ranks - needed <= 2)
                    assert_int_equal(tally.refused, 0);
            }
}

static void any_shape_decodes(void **state)
{
    (void)state;
    const product_shape shapes[] = {{1, 1, 1},    {3, 2, 1},    {1101, 1, 5},
                                    {2, 1603, 3}, {5, 4, 1031}, {300, 7, 2}};
    for (size_t e = 0; e < COUNT_OF(examples); e++)
        for (size_t s = 0; s < 2 * COUNT_OF(shapes); s++)
            check_every_set(examples[e], shapes[s / 2], s % 2);
}

static void the_worst_sets_that_pass_the_guard_are_accurate(void **state)
{
    (void)state;
    size_t refused = 0;
    code_scheme large[] = {
        {&code_mds, {64, 1, 1}, 72, COVEY_FLOAT64},
        {&code_polynomial, {8, 8, 1}, 72, COVEY_FLOAT64},
        {&code_matdot, {1, 1, 16}, 39, COVEY_FLOAT64},
        {&code_entangled, {3, 3, 3}, 37, COVEY_FLOAT64},
    };
    for (size_t e = 0; e < 2 * COUNT_OF(large); e++) {
        code_trial trial;
        code_scheme scheme = large[e / 2];
        scheme.type = e % 2 ? COVEY_FLOAT32 : COVEY_FLOAT64;
        code_trial_start(&trial, scheme, (product_shape){128, 16, 64}, false);
        code_trial_encode(&trial);
        survivor_tally tally = code_trial_bad_sets(&trial, 2, 150);
        assert_true(tally.worst_error <= promised_error(scheme));
        refused += tally.refused;
        assert_true(tally.refused < tally.sets);
        code_trial_end(&trial);
    }
    assert_true(refused > 0);
}

static void plain_shares_need_no_decoding_and_parity_is_counted(void **state)
{
    (void)state;
    code_trial trial;
    code_trial_start(&trial, examples[0], (product_shape){16, 3, 8}, false);
    code_trial_encode(&trial);
    assert_false(code_trial_offer(&trial, (size_t[]){3, 1, 1, 0}, 4));
    assert_true(code_trial_offer(&trial, (size_t[]){3, 1, 2, 0, 4}, 5));
    assert_int_equal(decoder_report(trial.decoding, 8).decoded_blocks, 0);
    assert_true(code_trial_offer(&trial, (size_t[]){5, 1, 4, 3}, 4));
    assert_int_equal(decoder_report(trial.decoding, 8).decoded_blocks, 2);
    assert_true(decoder_has_plain(trial.decoding, 1) && !decoder_has_plain(trial.decoding, 2));

    trial.blocks[0].data = NULL;
    code_trial_decode(&trial);
    assert_true(matrix_entry(trial.c, 0, 0) == 0);
    assert_true(code_trial_error(&trial, 4, 0, 12, 3) < 1e-14);
    assert_true(encode_uses(&trial.scheme, 2, OPERAND_A, 2, 0));
    assert_false(encode_uses(&trial.scheme, 2, OPERAND_A, 1, 0));
    code_trial_end(&trial);

    code_trial_start(&trial, examples[3], (product_shape){4, 3, 8}, false);
    code_trial_encode(&trial);
    assert_true(code_trial_offer(&trial, (size_t[]){2, 0, 1}, 3));
    assert_true(code_trial_decode(&trial) < 1e-15);
    code_trial_end(&trial);
}

static void wanted_shares_complete_a_word_and_extra_shares_count(void **state)
{
    (void)state;
    for (size_t e = 0; e < COUNT_OF(examples); e++) {
        code_trial trial;
        size_t shares[32] = {1, examples[e].shares + 1};
        code_trial_start(&trial, examples[e], (product_shape){9, 9, 9}, false);
        code_trial_encode(&trial);
        assert_false(code_trial_offer(&trial, shares, 2));
        size_t count = 2 + decoder_wanted(trial.decoding, shares + 2);
        assert_false(decoder_is_ready(trial.decoding));
        assert_true(count <= code_results_needed(examples[e].kind, examples[e].split, 0));
        for (size_t s = 2; s < count; s++)
            assert_int_equal(decoder_offer(trial.decoding, shares[s], trial.shares[shares[s]]),
                             s + 1 == count);
        assert_true(code_trial_decode(&trial) < 1e-13);

        for (size_t s = 0; s < examples[e].shares; s++)
            shares[s] = examples[e].shares + s;
        assert_true(code_trial_offer(&trial, shares, examples[e].shares));
        assert_true(code_trial_decode(&trial) < 1e-12);
        code_trial_end(&trial);
    }
}

static void multiply_row(matrix of, size_t row, double factor)
{
    for (size_t c = 0; c < of.columns; c++)
        matrix_set_entry(of, row, c, matrix_entry(of, row, c) * factor);
}

static void rows_and_columns_of_any_size_keep_their_own_accuracy(void **state)
{
    (void)state;
    enum { SIDE = 24 };
    for (size_t e = 0; e < 2 * COUNT_OF(examples); e++) {
        code_trial trial;
        code_scheme scheme = examples[e / 2];
        scheme.type = e % 2 ? COVEY_FLOAT32 : COVEY_FLOAT64;
        double huge = e % 2 ? 1e24 : 1e290, sizes[] = {1, 1e6, 0, 1 / huge, huge};
        code_trial_start(&trial, scheme, (product_shape){SIDE, SIDE, SIDE}, false);
        for (size_t k = 0; k < SIDE; k++) {
            double unit = scheme.split.p > 1 && k < SIDE / 2 ? 1e6 : 1;
            multiply_row(trial.a, k, sizes[k % 5]);
            multiply_row(matrix_transpose(trial.b), k, sizes[k % 3]);
            multiply_row(matrix_transpose(trial.a), k, unit);
            multiply_row(trial.b, k, 1 / unit);
        }
        code_trial_encode(&trial);
        assert_true(
            code_trial_offer(&trial, (size_t[]){2, 3, 4, 5, 6, 7, 8, 9, 10}, scheme.shares - 2));
        code_trial_decode(&trial);
        for (size_t k = 0; k < SIDE; k++) {
            assert_true(code_trial_error(&trial, k, 0, 1, SIDE) < promised_error(scheme));
            assert_true(code_trial_error(&trial, 0, k, SIDE, 1) < promised_error(scheme));
        }
        code_trial_end(&trial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_set_decodes_for_every_split_of_few_ranks),
        cmocka_unit_test(any_shape_decodes),
        cmocka_unit_test(the_worst_sets_that_pass_the_guard_are_accurate),
        cmocka_unit_test(plain_shares_need_no_decoding_and_parity_is_counted),
        cmocka_unit_test(wanted_shares_complete_a_word_and_extra_shares_count),
        cmocka_unit_test(rows_and_columns_of_any_size_keep_their_own_accuracy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
