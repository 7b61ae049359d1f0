/* Who holds which block, and which way the parts of a sum go, for many numbers of ranks. */
#include "src/runtime/exchange.h"
#include "src/runtime/roster.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_RANKS = 1100 };

static size_t most_blocks_held(const roster *team)
{
    size_t held[MOST_RANKS] = {0}, most = 0;
    for (size_t block = 0; block < team->blocks; block++) {
        int holder = roster_holder(team, block, 0), home = roster_home(team, block);
        assert_false(team->absent[holder]);
        assert_true(holder == home || team->absent[home]);
        most = size_max(most, ++held[holder]);
    }
    return most;
}

static void an_absent_ranks_blocks_are_spread_and_no_others_move(void **state)
{
    (void)state;
    bool absent[MOST_RANKS] = {0};
    for (size_t ranks = 2; ranks < 70; ranks += 1 + ranks / 8) {
        for (size_t blocks = 1; blocks < 700; blocks += 1 + blocks / 3) {
            roster team = {ranks, blocks, absent};
            size_t own = divide_up(blocks, ranks);
            assert_int_equal(most_blocks_held(&team), own);
            for (size_t rank = 1; rank < ranks; rank++) {
                absent[rank] = true;
                assert_in_range(most_blocks_held(&team), 1,
                                blocks < ranks ? 1 : own + divide_up(own, ranks - 1));
                absent[rank] = false;
            }
        }
    }
}

static void stand_ins_are_those_who_would_take_over(void **state)
{
    (void)state;
    enum { RANKS = 6 };
    for (size_t blocks = 1; blocks < 20; blocks++) {
        for (size_t block = 0; block < blocks; block++) {
            bool nobody[RANKS] = {0}, absent[RANKS] = {0};
            for (size_t turn = 0; turn < RANKS; turn++) {
                int next = roster_holder(&(roster){RANKS, blocks, nobody}, block, turn);
                assert_int_equal(roster_holder(&(roster){RANKS, blocks, absent}, block, 0), next);
                absent[next] = true;
            }
            assert_int_equal(roster_holder(&(roster){RANKS, blocks, nobody}, block, RANKS), -1);
        }
    }
}

static void check_routes(const sum_plan *plan)
{
    size_t received[MOST_RANKS] = {0};
    for (size_t slice = 0; slice < plan->slice_count; slice++) {
        int32_t senders[MOST_RANKS] = {0};
        for (size_t member = 0; member < plan->member_count; member++) {
            size_t hops = 0, at = member;
            for (int next; (next = exchange_route(plan, at, slice).next) != NO_RANK; hops++) {
                senders[next] += hops == 0;
                at = (size_t)next;
                assert_in_range(hops, 0, 6);
            }
            assert_int_equal(at, slice);
        }
        for (size_t member = 0; member < plan->member_count; member++) {
            assert_int_equal(exchange_route(plan, member, slice).parts, senders[member] + 1);
            received[member] += (size_t)senders[member];
            assert_in_range(received[member], 0, 2 * plan->slice_count + 2);
        }
    }
}

static void every_part_reaches_its_owner_and_no_rank_gets_many(void **state)
{
    (void)state;
    int members[MOST_RANKS];
    for (int rank = 0; rank < MOST_RANKS; rank++)
        members[rank] = rank;
    for (size_t count = 1; count < MOST_RANKS; count += 1 + count / 10)
        for (size_t slices = 1; slices <= size_min(count, EXCHANGE_SLICE_LIMIT); slices++)
            check_routes(&(sum_plan){1, members, count, slices});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_absent_ranks_blocks_are_spread_and_no_others_move),
        cmocka_unit_test(stand_ins_are_those_who_would_take_over),
        cmocka_unit_test(every_part_reaches_its_owner_and_no_rank_gets_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
