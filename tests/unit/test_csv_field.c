#include "src/job/results/csv_field.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void text_stays_text_in_a_spreadsheet(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        /* text, field, raw field */
        {"<=50K", "<=50K", "<=50K"},
        {"-1", "-1", "-1"},
        {"+2.5e3", "+2.5e3", "+2.5e3"},
        {"+", "+", "+"},
        {"-", "-", "-"},
        {"=", "=", "="},
        {"==", "'==", "=="},
        {"+/-", "+/-", "+/-"},
        {"-4 kg", "-4 kg", "-4 kg"},
        {"-1,5", "\"-1,5\"", "\"-1,5\""},
        {"-2+3", "'-2+3", "-2+3"},
        {"+A1", "'+A1", "+A1"},
        {"-1 a|b!c", "'-1 a|b!c", "-1 a|b!c"},
        {"-inf", "'-inf", "-inf"},
        {"=1+1", "'=1+1", "=1+1"},
        {"@SUM(A1)", "'@SUM(A1)", "@SUM(A1)"},
        {" =1", "' =1", "\" =1\""},
        {"-2,\"x\"", "\"'-2,\"\"x\"\"\"", "\"-2,\"\"x\"\"\""},
        {"a;=1", "\"a;=1\"", "\"a;=1\""},
        {"two\nlines", "\"two\nlines\"", "\"two\nlines\""},
        {"", "\"\"", "\"\""},
    };
    arena memory = {0};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_string_equal(csv_field(cases[i][0], false, &memory), cases[i][1]);
        assert_string_equal(csv_field(cases[i][0], true, &memory), cases[i][2]);
    }
    arena_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(text_stays_text_in_a_spreadsheet)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
