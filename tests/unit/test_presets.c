#include "ensembles/presets.h"
#include "src/base/sizes.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void specs_lose_their_spaces_and_count(void **state)
{
    (void)state;
    member_spec spec;
    assert_int_equal(spec_parse("gbt: count=3, trees=7, rate=0.5", &spec, NULL), COVEY_OK);
    assert_ptr_equal(spec.kind, learner_kind_named("gbt"));
    assert_int_equal(spec.count, 3);
    assert_string_equal(spec.text, "gbt:trees=7,rate=0.5");
}

static void bad_specs_name_the_way_out(void **state)
{
    (void)state;
    const char *cases[][2] = {{"forrest", "\"forest\""},
                              {"gbt:tress=5", "\"trees\""},
                              {"gbt:trees=1.5", "whole number"},
                              {"gbt:trees", "needs a value"},
                              {"mlp:hidden=8xx8", "256x256"},
                              {"linear:count=0", "from 1"},
                              {"linear:span=al", "one of shard, all"},
                              {"extra:span=all", "these kinds can: gbt, mlp, linear"},
                              {"linear:span=table", "these kinds can: gbt, mlp."},
                              {"linear:solver=colesky", "\"cholesky\"?"},
                              {"", "The kinds are"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        member_spec spec;
        covey_error error;
        assert_int_equal(spec_parse(cases[i][0], &spec, &error), COVEY_BAD_INPUT);
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

/* Returns the number of fits. */
static size_t check_preset(const char *name, const preset_shape *shape)
{
    arena memory = {0};
    preset chosen;
    covey_error error;
    if (preset_choose(name, shape, &memory, &chosen, &error) != COVEY_OK)
        fail_msg("%s", error.message);
    size_t fits = 0;
    for (size_t i = 0; i < chosen.member_count; i++) {
        fits += chosen.members[i].count * chosen.folds;
        assert_int_equal(chosen.members[i].span == SPAN_SHARD, shape->shard_count == 1);
        assert_false(shape->posed->features.count > 500 &&
                     chosen.members[i].kind == learner_kind_named("linear"));
    }
    assert_true(chosen.folds >= 2 && fits > 0);
    arena_release(&memory);
    return fits;
}

static void presets_are_valid_and_grow_on_tables_of_any_shape(void **state)
{
    (void)state;
    static const column columns[20000];
    const size_t widths[] = {1, 20, 784, 20000}, class_counts[] = {0, 2, 26, 1000};
    for (uint64_t rows = 3; rows < 1000000000; rows *= 10) {
        for (size_t i = 0; i < COUNT_OF(widths) * COUNT_OF(class_counts); i++) {
            problem posed = {{columns, widths[i % COUNT_OF(widths)]},
                             objective_for(class_counts[i / COUNT_OF(widths)])};
            preset_shape shape = {&posed, rows, divide_up(rows, 1 << 20)};
            assert_in_range(check_preset(NULL, &shape), check_preset("fast", &shape),
                            check_preset("best", &shape));
        }
    }
}

static size_t count_stackers(const learner_kind *kind, uint64_t rows, size_t features)
{
    static const column columns[1000];
    problem posed = {{columns, features}, objective_for(26)};
    arena memory = {0};
    preset chosen;
    assert_int_equal(preset_stackers(&(preset_shape){&posed, rows, 1}, &memory, &chosen, NULL),
                     COVEY_OK);
    size_t count = 0;
    for (size_t i = 0; i < chosen.member_count; i++)
        count += chosen.members[i].kind == kind;
    arena_release(&memory);
    return count;
}

static void many_classes_get_linear_stackers_unless_the_table_is_huge(void **state)
{
    (void)state;
    assert_int_equal(count_stackers(learner_kind_named("linear"), 15000, 250), 2);
    assert_int_equal(count_stackers(learner_kind_named("linear"), 60000, 1000), 0);
    assert_int_equal(count_stackers(learner_kind_named("gbt"), 15000, 250), 0);
}

static void a_mistyped_preset_gets_a_suggestion(void **state)
{
    (void)state;
    covey_error error;
    assert_int_equal(preset_choose("defualt", NULL, NULL, NULL, &error), COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "\"default\""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specs_lose_their_spaces_and_count),
        cmocka_unit_test(bad_specs_name_the_way_out),
        cmocka_unit_test(presets_are_valid_and_grow_on_tables_of_any_shape),
        cmocka_unit_test(many_classes_get_linear_stackers_unless_the_table_is_huge),
        cmocka_unit_test(a_mistyped_preset_gets_a_suggestion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
