#include "src/base/memory_limit.h"
#include "src/base/quantity.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static void slurm_grants_are_shared_and_the_option_comes_first(void **state)
{
    (void)state;
    unsetenv("SLURM_MEM_PER_NODE");
    unsetenv("SLURM_CPUS_ON_NODE");
    setenv("SLURM_MEM_PER_CPU", "100", 1);
    setenv("SLURM_CPUS_PER_TASK", "3", 1);
    assert_int_equal(memory_limit_for(0, 4).bytes, 300 << 20);
    setenv("SLURM_CPUS_ON_NODE", "8", 1);
    assert_int_equal(memory_limit_for(0, 4).bytes, 200 << 20);
    setenv("SLURM_MEM_PER_NODE", "1000", 1);
    assert_int_equal(memory_limit_for(0, 4).bytes, 250 << 20);
    assert_false(memory_limit_for(0, 4).given);
    assert_int_equal(memory_limit_for(77, 4).bytes, 77);
    assert_true(memory_limit_for(77, 4).given);
}

static size_t limit_after_writing(const char *path, const char *text)
{
    FILE *stream = fopen(path, "we");
    assert_non_null(stream);
    fputs(text, stream);
    fclose(stream);
    return memory_limit_of_cgroups("groups", ".");
}

static void the_tightest_cgroup_above_the_process_counts(void **state)
{
    (void)state;
    char folder[] = "/tmp/covey-cgroups-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder) | mkdir("job", 0700) | mkdir("memory", 0700), 0);
    assert_int_equal(limit_after_writing("groups", "4:memory:/a\n0::/job/step\n"), SIZE_MAX);
    assert_int_equal(limit_after_writing("job/memory.max", "max\n"), SIZE_MAX);
    assert_int_equal(limit_after_writing("job/memory.max", "9000\n"), 9000);
    assert_int_equal(limit_after_writing("memory/memory.limit_in_bytes", "800\n"), 800);
    assert_int_equal(
        unlink("groups") | unlink("job/memory.max") | unlink("memory/memory.limit_in_bytes"), 0);
    assert_int_equal(rmdir("job") | rmdir("memory") | rmdir(folder), 0);
}

static void an_amount_in_a_message_is_enough_when_typed_back(void **state)
{
    (void)state;
    assert_string_equal(memory_text(512 << 20).text, "512M");
    for (uint64_t bytes = 1 << 20; bytes < 1ULL << 44; bytes += bytes / 3) {
        double typed;
        assert_true(quantity_to_bytes(memory_text((double)bytes).text, &typed));
        assert_true(typed >= (double)bytes && typed < 2 * (double)bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurm_grants_are_shared_and_the_option_comes_first),
        cmocka_unit_test(the_tightest_cgroup_above_the_process_counts),
        cmocka_unit_test(an_amount_in_a_message_is_enough_when_typed_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
