/* The gradient code, for every set of survivors among few workers. */
#include "coding/algebra/gradient_code.h"

#include <stdint.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_WORKERS = 13 };

static void check_survivors(gradient_code code, unsigned survivors, size_t items)
{
    bool arrived[MOST_WORKERS];
    size_t chosen[MOST_WORKERS], absent = 0, covered = 0;
    for (size_t w = 0; w < code.workers; w++) {
        arrived[w] = survivors >> w & 1;
        absent += !arrived[w];
    }
    size_t count = gradient_code_decode(code, arrived, chosen);
    assert_true(count > 0 || absent > code.tolerate);
    for (size_t c = 0; c < count; c++) {
        item_range range = gradient_code_items(code, chosen[c], items);
        assert_true(arrived[chosen[c]]);
        assert_int_equal(range.first, covered);
        covered += range.count;
    }
    assert_int_equal(covered, count > 0 ? items : 0);
}

static void enough_survivors_hold_every_item_once(void **state)
{
    (void)state;
    for (size_t workers = 1; workers <= MOST_WORKERS; workers++)
        for (size_t tolerate = 0; tolerate < workers; tolerate++)
            for (unsigned survivors = 0; survivors < 1U << workers; survivors++) {
                check_survivors((gradient_code){workers, tolerate}, survivors, 1009);
                check_survivors((gradient_code){workers, tolerate}, survivors, 3);
            }
}

static void the_total_load_is_the_least_possible(void **state)
{
    (void)state;
    for (size_t workers = 1; workers <= 64; workers++)
        for (size_t tolerate = 0; tolerate < workers; tolerate++) {
            size_t total = 0;
            for (size_t w = 0; w < workers; w++) {
                item_range parts =
                    gradient_code_items((gradient_code){workers, tolerate}, w, workers);
                if (workers % (tolerate + 1) == 0)
                    assert_int_equal(parts.count, tolerate + 1);
                total += parts.count;
            }
            assert_int_equal(total, workers * (tolerate + 1));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enough_survivors_hold_every_item_once),
        cmocka_unit_test(the_total_load_is_the_least_possible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
