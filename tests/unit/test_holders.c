#include "predictor/schedule/holders.h"
#include "src/base/random.h"
#include "src/telemetry/place.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <stdio.h>

enum { RANKS = 64, SHARDS = 3 };

static arena memory;
static pace_estimator *paces;
static rank_place places[RANKS];

/* Two ranks to a node, four nodes to a leaf, and two leaves to a spine. */
static holders *cluster(void)
{
    paces = pace_create(RANKS, &memory);
    holders *made = holders_create(SHARDS, RANKS, paces, &memory);
    for (int rank = 0; rank < RANKS; rank++) {
        char address[64];
        snprintf(address, sizeof address, "top.s%d.l%d.n%d", rank / 16, rank / 8, rank / 2);
        places[rank] = place_at(address, NULL);
        holders_hear(made, &(pool_news){.kind = NEWS_JOINED,
                                        .rank = rank,
                                        .node = place_node(&places[rank]),
                                        .path = places[rank].path});
        pace_set_speed(paces, rank, 1);
    }
    return made;
}

static shard_lenders give(holders *held, size_t shard, int rank)
{
    shard_lenders lenders = holders_near(held, shard, rank);
    holders_add(held, rank, lenders);
    return lenders;
}

static int distance(int one, int other)
{
    return (one / 2 != other / 2) + (one / 8 != other / 8) + (one / 16 != other / 16);
}

static void the_first_lender_is_the_nearest_of_the_earlier_holders(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        random_stream stream = {seed};
        holders *held = cluster();
        int order[RANKS], count = 0;
        while (count < 20) {
            int rank = (int)random_below(&stream, RANKS), earlier = 0, nearest = 4;
            for (; earlier < count && order[earlier] != rank; earlier++)
                if (distance(rank, order[earlier]) < nearest)
                    nearest = distance(rank, order[earlier]);
            if (earlier == count)
                order[count++] = rank;
            shard_lenders lenders = give(held, 1, rank);
            if (order[0] / 2 == rank / 2) {
                assert_int_equal(lenders.count, 0);
                continue;
            }
            assert_int_equal(lenders.count, earlier > 1 ? 2 : 1);
            assert_int_equal(distance(rank, lenders.ranks[0]), nearest);
        }
        assert_int_equal(give(held, 2, order[1]).count, 0);
    }
}

static void lenders_form_a_tree(void **state)
{
    (void)state;
    holders *held = holders_create(1, RANKS, pace_create(RANKS, &memory), &memory);
    size_t loans[RANKS] = {0}, depth[RANKS] = {0};
    for (int rank = 0; rank < RANKS; rank++)
        holders_hear(held, &(pool_news){.kind = NEWS_JOINED, .rank = rank});
    give(held, 0, 0);
    for (int rank = 1; rank < RANKS; rank++) {
        int lender = give(held, 0, rank).ranks[0];
        depth[rank] = depth[lender] + 1;
        assert_in_range(++loans[lender], 1, 6);
        assert_in_range(depth[rank], 1, 7);
    }
}

static void slow_and_silent_holders_are_passed_over(void **state)
{
    (void)state;
    holders *held = cluster();
    give(held, 0, 0);
    give(held, 0, 2);
    give(held, 0, 40);
    pace_set_silent(paces, 0, true);
    pace_set_speed(paces, 2, 0.1);
    shard_lenders lenders = holders_near(held, 0, 4);
    assert_int_equal(lenders.count, 1);
    assert_int_equal(lenders.ranks[0], 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_lender_is_the_nearest_of_the_earlier_holders),
        cmocka_unit_test(lenders_form_a_tree),
        cmocka_unit_test(slow_and_silent_holders_are_passed_over),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&memory);
    return failed;
}
