/* The gradient code, for every tolerance among few workers. */
#include "coding/algebra/gradient_code.h"

#include <stdint.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_WORKERS = 70, ITEMS = 1009 };

/* Returns the levels below and with `part`. */
static size_t cover(gradient_code code, size_t part, unsigned *times_added)
{
    item_range own = item_range_piece((item_range){0, ITEMS}, part, gradient_code_parts(code));
    for (size_t i = 0; i < own.count; i++)
        times_added[own.first + i]++;
    item_range children = gradient_code_children(code, part);
    size_t below = 0;
    for (size_t i = 0; i < children.count; i++) {
        size_t height = cover(code, children.first + i, times_added);
        below = height > below ? height : below;
    }
    assert_int_equal(gradient_code_height(code, part), below + 1);
    return below + 1;
}

static void the_tree_adds_every_item_once_in_few_levels(void **state)
{
    (void)state;
    for (size_t workers = 1; workers <= MOST_WORKERS; workers++)
        for (size_t tolerate = 0; tolerate < workers; tolerate++) {
            unsigned times_added[ITEMS] = {0};
            size_t height = cover((gradient_code){workers, tolerate}, 0, times_added);
            assert_true((size_t)1 << (height - 1) <= workers);
            for (size_t i = 0; i < ITEMS; i++)
                assert_int_equal(times_added[i], 1);
        }
}

static void there_are_as_many_parts_as_can_outlast_the_stragglers(void **state)
{
    (void)state;
    for (size_t workers = 1; workers <= MOST_WORKERS; workers++)
        for (size_t tolerate = 0; tolerate < workers; tolerate++) {
            size_t parts = gradient_code_parts((gradient_code){workers, tolerate});
            size_t holders[MOST_WORKERS] = {0};
            for (size_t w = 0; w < workers; w++)
                holders[w % parts]++;
            for (size_t part = 0; part < parts; part++)
                assert_true(holders[part] > tolerate);
            assert_true((parts + 1) * (tolerate + 1) > workers);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_adds_every_item_once_in_few_levels),
        cmocka_unit_test(there_are_as_many_parts_as_can_outlast_the_stragglers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
