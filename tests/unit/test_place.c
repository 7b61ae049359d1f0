#include "src/telemetry/place.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static void the_pattern_says_which_dots_divide(void **state)
{
    (void)state;
    assert_string_equal(place_at("s0.s1.n3", "switch.switch.node").path, "s0/s1/n3");
    assert_string_equal(place_at("s1.n3.hpc.example", "switch.node").path, "s1/n3.hpc.example");
    assert_string_equal(place_at("n3.hpc.example", "node").path, "n3.hpc.example");
    assert_string_equal(place_at("s0..n3", "switch.switch.node").path, "s0/n3");
    assert_string_equal(place_at("s0.s1.n3", NULL).path, "s0/s1/n3");
    assert_string_equal(place_at("n3", "switch.switch.node").path, "n3");
}

static void a_slash_in_a_name_makes_no_level(void **state)
{
    (void)state;
    rank_place one = place_at("rack/1", "node"), other = place_at("rack/2", "node");
    assert_null(strchr(one.path, '/'));
    assert_string_not_equal(one.path, other.path);
}

static rank_place place_of_length(int levels, int length, int leaf_switch, int node)
{
    char address[2048] = "";
    size_t used = 0;
    for (int level = 1; level <= levels; level++)
        used += (size_t)snprintf(address + used, sizeof address - used, "%0*d.", length,
                                 level == 1 ? leaf_switch : 0);
    snprintf(address + used, sizeof address - used, "%0*d", length + node, node);
    return place_at(address, NULL);
}

static void long_names_stay_distinct_and_keep_their_switches(void **state)
{
    (void)state;
    for (int levels = 1; levels <= 6; levels++) {
        for (int length = 1; length < 200; length++) {
            rank_place first = place_of_length(levels, length, 1, 1);
            rank_place neighbour = place_of_length(levels, length, 1, 9);
            rank_place stranger = place_of_length(levels, length, 2, 1);
            size_t switches = (size_t)(place_node(&first) - first.path);
            assert_string_not_equal(place_node(&first), place_node(&neighbour));
            assert_memory_equal(first.path, neighbour.path, switches);
            assert_memory_not_equal(first.path, stranger.path, switches);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pattern_says_which_dots_divide),
        cmocka_unit_test(a_slash_in_a_name_makes_no_level),
        cmocka_unit_test(long_names_stay_distinct_and_keep_their_switches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
