/* Numbers as text, suggestions and messages. */
#include "src/base/error.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void decimals_parse_to_the_bits_that_strtod_gives(void **state)
{
    (void)state;
    random_stream stream = {1};
    for (int trial = 0; trial < 50000; trial++) {
        char text[64];
        double scale = pow(10, (double)random_below(&stream, 20) - 6), parsed;
        snprintf(text, sizeof text, trial % 2 ? "%.*f" : "%.*e", (int)random_below(&stream, 26),
                 scale * random_normal(&stream));
        double expected = strtod(text, NULL);
        assert_true(text_to_number(text, &parsed));
        assert_memory_equal(&parsed, &expected, sizeof parsed);
    }
}

static void words_are_not_numbers(void **state)
{
    (void)state;
    const char *const words[] = {"", "-", ".", "1.2.3", "12,5", "0x10", "nan", "1e", "7 kg"};
    double value;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_false(text_to_number(words[i], &value));
}

static void printed_numbers_read_back_exactly(void **state)
{
    (void)state;
    random_stream stream = {2};
    for (int trial = 0; trial < 10000; trial++) {
        double value = ldexp(random_normal(&stream), (int)random_below(&stream, 2000) - 1000);
        assert_true(strtod(text_from_number(value).text, NULL) == value);
        assert_true(strtod(text_from_number_in_full(value).text, NULL) == value);
    }
    assert_string_equal(text_from_number(0.1).text, "0.1");
    assert_string_equal(text_from_number(-0.0).text, "0");
}

static void only_valid_utf8_passes(void **state)
{
    (void)state;
    assert_true(text_is_utf8("Z\xc3\xbcrich"));
    assert_false(text_is_utf8("Z\xfcrich"));
    assert_false(text_is_utf8("\xc0\x80"));
}

static suggestion suggest_for(const char *typed)
{
    const char *const names[] = {"trees", "threads", "rate", "leaves"};
    suggestion best = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestion_offer(&best, names[i]);
    return best;
}

static void the_nearest_plausible_name_is_suggested(void **state)
{
    (void)state;
    assert_string_equal(suggest_for("treads").hint, " Did you mean \"threads\"?");
    assert_string_equal(suggest_for("RTAE").hint, " Did you mean \"rate\"?");
    assert_string_equal(suggest_for("elaevs").nearest, "leaves");
    assert_string_equal(suggest_for("lea").nearest, "leaves");
    assert_null(suggest_for("le").nearest);
    assert_string_equal(suggest_for("momentum").hint, "");
}

static void a_message_stays_on_one_line_and_may_wrap_itself(void **state)
{
    (void)state;
    covey_error error;
    error_format(&error, COVEY_FAILED, "no column %s", "a\nb\x1b");
    error_format(&error, COVEY_BAD_INPUT, "t.csv: %s.", error.message);
    assert_string_equal(error.message, "t.csv: no column a b .");
    assert_int_equal(error.status, COVEY_BAD_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_parse_to_the_bits_that_strtod_gives),
        cmocka_unit_test(words_are_not_numbers),
        cmocka_unit_test(printed_numbers_read_back_exactly),
        cmocka_unit_test(only_valid_utf8_passes),
        cmocka_unit_test(the_nearest_plausible_name_is_suggested),
        cmocka_unit_test(a_message_stays_on_one_line_and_may_wrap_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
