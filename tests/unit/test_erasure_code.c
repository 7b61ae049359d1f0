/* The code for bytes, and how ranks are grouped to hold its pieces. */
#include "coding/erasure/spread.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { PIECE_BYTES = 37 };

static void check_losses(erasure_code code, const bool *lost, random_stream *random)
{
    static uint8_t encoded[ERASURE_PIECE_LIMIT][PIECE_BYTES];
    static uint8_t word[sizeof encoded], decoded[sizeof encoded];
    uint8_t *pieces[ERASURE_PIECE_LIMIT];
    size_t plain_lost = 0;
    for (size_t i = 0; i < code.plain * PIECE_BYTES; i++)
        word[i] = (uint8_t)random_next(random);
    for (size_t piece = 0; piece < code.plain + code.parity; piece++) {
        erasure_encode(code, word, piece, encoded[piece]);
        pieces[piece] = lost[piece] ? NULL : encoded[piece];
        plain_lost += lost[piece] && piece < code.plain;
    }
    assert_int_equal(erasure_decode(code, pieces, decoded), plain_lost);
    assert_memory_equal(decoded, word, code.plain * PIECE_BYTES);
}

static void every_tolerated_loss_of_a_short_word_is_repaired(void **state)
{
    (void)state;
    random_stream random = {1};
    for (size_t pieces = 1; pieces <= 8; pieces++)
        for (size_t parity = 0; parity < pieces; parity++)
            for (unsigned losses = 0; losses < 1U << pieces; losses++) {
                bool lost[8];
                for (size_t piece = 0; piece < pieces; piece++)
                    lost[piece] = losses >> piece & 1;
                if ((size_t)__builtin_popcount(losses) <= parity)
                    check_losses((erasure_code){pieces - parity, parity, PIECE_BYTES}, lost,
                                 &random);
            }
}

static void the_longest_words_survive_losing_all_they_can(void **state)
{
    (void)state;
    random_stream random = {2};
    for (size_t plain = 1; plain <= SPREAD_PLAIN_LIMIT; plain += 5) {
        erasure_code code = {plain, ERASURE_PIECE_LIMIT - plain, PIECE_BYTES};
        bool lost[ERASURE_PIECE_LIMIT] = {0};
        for (size_t count = 0; count < code.parity;) {
            size_t piece = random_below(&random, ERASURE_PIECE_LIMIT);
            count += !lost[piece];
            lost[piece] = true;
        }
        check_losses(code, lost, &random);
    }
}

static void groups_are_runs_of_ranks_that_agree_on_them(void **state)
{
    (void)state;
    for (size_t ranks = 1; ranks <= 70; ranks++)
        for (size_t least = 1; least <= ranks; least++)
            for (size_t rank = 0; rank < ranks;) {
                size_t tolerance = least / 3;
                spread_group group = spread_group_of(rank, ranks, least, tolerance);
                assert_int_equal(group.first_rank, rank);
                assert_in_range(group.ranks, least, size_min(2 * least - 1, ranks - rank));
                assert_in_range(group.plain, 1, group.ranks - tolerance);
                assert_int_equal(group.parity, tolerance);
                for (; rank < group.first_rank + group.ranks; rank++) {
                    spread_group seen = spread_group_of(rank, ranks, least, tolerance);
                    assert_memory_equal(&seen, &group, sizeof group);
                }
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tolerated_loss_of_a_short_word_is_repaired),
        cmocka_unit_test(the_longest_words_survive_losing_all_they_can),
        cmocka_unit_test(groups_are_runs_of_ranks_that_agree_on_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
