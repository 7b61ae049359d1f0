/* Settings of the processor and of OpenBLAS, which the caller must get back. */
#include "src/base/cpu.h"

#include <cblas.h>
#include <float.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void subnormals_are_flushed_until_the_mode_is_restored(void **state)
{
    (void)state;
    volatile float smallest = FLT_MIN;
    uint64_t mode = cpu_flush_subnormals();
    volatile float flushed = smallest / 2;
    cpu_restore_mode(mode);
    assert_true(flushed == 0);
    assert_true(smallest / 2 > 0);
}

static void blas_is_serial_until_its_last_user_leaves(void **state)
{
    (void)state;
    openblas_set_num_threads(2);
    int callers = openblas_get_num_threads();
    blas_enter_serial();
    blas_enter_serial();
    blas_leave_serial();
    assert_int_equal(openblas_get_num_threads(), 1);
    blas_leave_serial();
    assert_int_equal(openblas_get_num_threads(), callers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subnormals_are_flushed_until_the_mode_is_restored),
        cmocka_unit_test(blas_is_serial_until_its_last_user_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
