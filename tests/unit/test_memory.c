/* Arenas, buffers and cursors. */
#include "src/base/arena.h"
#include "src/base/buffer.h"
#include "src/base/random.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void arena_gives_zeroed_aligned_memory(void **state)
{
    (void)state;
    static const char zeros[300] = {0};
    arena memory = {0};
    for (size_t size = 0; size < sizeof zeros; size++) {
        char *block = ARENA_ARRAY(&memory, char, size);
        assert_non_null(block);
        assert_int_equal((uintptr_t)block % 64, 0);
        assert_memory_equal(block, zeros, size);
        memset(block, 1, size);
    }
    assert_string_equal(arena_printf(&memory, "%s-%d", "fold", 3), "fold-3");
    assert_false(memory.failed);
    arena_release(&memory);
}

static void arena_remembers_an_overflowing_size(void **state)
{
    (void)state;
    arena memory = {0};
    assert_null(arena_alloc(&memory, SIZE_MAX / 8 + 2, 8));
    assert_non_null(arena_alloc(&memory, 1, 8));
    assert_true(memory.failed);
    arena_release(&memory);
    assert_false(memory.failed);
}

static void buffer_keeps_its_content_as_it_grows(void **state)
{
    (void)state;
    buffer numbers = {0};
    for (uint32_t i = 0; i < 10000; i++)
        buffer_put_u32(&numbers, i * i);
    assert_int_equal(BUFFER_COUNT(&numbers, uint32_t), 10000);
    for (uint32_t i = 0; i < 10000; i++)
        assert_int_equal(BUFFER_ITEMS(&numbers, uint32_t)[i], i * i);
    buffer_release(&numbers);
}

static void buffer_takes_nothing_after_a_failure(void **state)
{
    (void)state;
    buffer out = {0};
    assert_null(buffer_extend(&out, SIZE_MAX / 2, 4));
    buffer_put_u64(&out, 1);
    assert_int_equal(out.size, 0);
    assert_int_equal(buffer_status(&out, NULL), COVEY_NO_MEMORY);
    buffer_release(&out);
}

static buffer sample_record(void)
{
    buffer record = {0};
    buffer_put_string(&record, "label");
    buffer_put_f64(&record, -0.25);
    buffer_put_u64(&record, UINT64_MAX);
    buffer_put_u32(&record, 7);
    return record;
}

static bool reads_as_sample(cursor in)
{
    bool same = strcmp(cursor_string(&in), "label") == 0;
    same &= cursor_f64(&in) == -0.25;
    same &= cursor_u64(&in) == UINT64_MAX;
    same &= cursor_u32(&in) == 7;
    return same && cursor_finished(&in);
}

static void cursor_reads_a_whole_record_and_no_part_of_one(void **state)
{
    (void)state;
    buffer record = sample_record();
    assert_true(reads_as_sample(cursor_over(&record)));
    for (size_t size = 0; size < record.size; size++)
        assert_false(reads_as_sample((cursor){.next = record.data, .left = size}));
    buffer_release(&record);
}

static void cursor_stays_in_bounds_whatever_a_length_claims(void **state)
{
    (void)state;
    random_stream stream = {1};
    buffer record = sample_record();
    for (int shift = 0; shift < 58; shift++) {
        uint64_t length = shift == 0 ? UINT64_MAX : (random_next(&stream) >> shift) | 64;
        memcpy(record.data, &length, sizeof length);
        cursor in = cursor_over(&record);
        assert_string_equal(cursor_string(&in), "");
        assert_true(in.failed);
    }
    buffer_release(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_gives_zeroed_aligned_memory),
        cmocka_unit_test(arena_remembers_an_overflowing_size),
        cmocka_unit_test(buffer_keeps_its_content_as_it_grows),
        cmocka_unit_test(buffer_takes_nothing_after_a_failure),
        cmocka_unit_test(cursor_reads_a_whole_record_and_no_part_of_one),
        cmocka_unit_test(cursor_stays_in_bounds_whatever_a_length_claims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
