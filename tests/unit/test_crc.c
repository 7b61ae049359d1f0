/* The folded checksum, against zlib's. */
#include "src/base/crc.h"
#include "src/base/random.h"

#include <zlib.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void every_length_and_alignment_agrees_with_zlib(void **state)
{
    (void)state;
    enum { LONGEST = 2000, OFFSETS = 16 };
    uint8_t bytes[LONGEST + OFFSETS];
    random_stream stream = {1};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)random_next(&stream);
    for (size_t size = 0; size <= LONGEST; size++) {
        const uint8_t *start = bytes + random_below(&stream, OFFSETS);
        uint32_t so_far = (uint32_t)random_next(&stream);
        assert_int_equal(crc_extend(so_far, start, size), crc32_z(so_far, start, size));
    }
    assert_int_equal(crc_extend(7, NULL, 0), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_length_and_alignment_agrees_with_zlib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
