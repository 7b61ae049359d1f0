#include "src/base/text.h"

#include "src/base/sizes.h"
#include "src/base/synonyms.h"

#include <covey/core.h>
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* The C library hands out its built-in "C" locale, so this can't fail and needs no freeing. */
static locale_t c_locale(void)
{
    static _Thread_local locale_t locale;
    if (!locale)
        locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return locale;
}

static const char *take_digits(const char *at, uint64_t *digits)
{
    for (; (unsigned)(*at - '0') < 10; at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

enum { EXACT_DIGITS = 15, WORD_DIGITS = 19, MOST_DECIMALS = 22 };

static const double powers_of_ten[MOST_DECIMALS + 1] = {
    1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits / 10^decimals, correctly rounded: the quotient by 5^decimals has 63 bits or more, and its
 * lowest bit records any remainder, so converting it is the only rounding. */
static double divide_long_decimal(uint64_t digits, size_t decimals)
{
    double twos = (double)(UINT64_C(1) << decimals);
    uint64_t fives = (uint64_t)(powers_of_ten[decimals] / twos);
    int room = __builtin_clzll(digits | 1), extra = 63 - __builtin_clzll(fives);
    __uint128_t widened = (__uint128_t)(digits << room) << extra;
    uint64_t quotient = (uint64_t)(widened / fives);
    quotient |= (__uint128_t)quotient * fives != widened;
    return (double)quotient /
           (twos * (double)(UINT64_C(1) << room) * (double)(UINT64_C(1) << extra));
}

/* Parsing dominates the reading of a table, and this is several times faster than strtod. Up to 15
 * digits and their power of ten are exact doubles, so one division rounds correctly. */
static bool read_short_decimal(const char *text, double *value)
{
    static const double signs[] = {1, -1};
    uint64_t digits = 0;
    const char *start = text + (*text == '-');
    const char *point = take_digits(start, &digits);
    const char *end = *point == '.' ? take_digits(point + 1, &digits) : point;
    size_t decimals = end == point ? 0 : (size_t)(end - point - 1);
    size_t length = (size_t)(point - start) + decimals;
    if (end[0] == 'e' && (end[1] == '-' || end[1] == '+') && strnlen(end, 5) == 4) {
        uint64_t exponent = 0;
        bool negative = end[1] == '-';
        end = take_digits(end + 2, &exponent);
        decimals += negative ? exponent : -exponent; /* below zero it wraps, and is refused */
    }
    bool fits = length <= WORD_DIGITS || length + 1 - strspn(start, "0.") <= WORD_DIGITS;
    if (*end || length == 0 || !fits || decimals > MOST_DECIMALS)
        return false;
    *value = length <= EXACT_DIGITS ? (double)(int64_t)digits / powers_of_ten[decimals]
                                    : divide_long_decimal(digits, decimals);
    *value *= signs[start - text];
    return true;
}

bool text_to_number(const char *text, double *value)
{
    if (read_short_decimal(text, value))
        return true;
    char *end;
    *value = strtod_l(text, &end, c_locale());
    return end != text && !*end && !isnan(*value) && !strpbrk(text, "xX");
}

static number_text with_digits(double value, int digits)
{
    number_text number;
    locale_t callers = uselocale(c_locale());
    snprintf(number.text, sizeof number.text, "%.*g", digits, value + 0.0); /* -0 becomes 0 */
    uselocale(callers);
    return number;
}

number_text text_from_number(double value)
{
    for (int digits = 15; digits < 17; digits++) {
        number_text number = with_digits(value, digits);
        if (strtod_l(number.text, NULL, c_locale()) == value)
            return number;
    }
    return text_from_number_in_full(value);
}

number_text text_from_number_in_full(double value)
{
    return with_digits(value, 17);
}

bool text_is_utf8(const char *text)
{
    return utf8proc_decompose((const utf8proc_uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

void text_make_utf8(char *text)
{
    if (text_is_utf8(text))
        return;
    for (; *text; text++)
        if ((unsigned char)*text > 127)
            *text = '?';
}

bool text_is_ascii(const char *text)
{
    while (*text && (unsigned char)*text <= 127)
        text++;
    return !*text;
}

static utf8proc_int32_t to_capital(utf8proc_int32_t point, void *unused)
{
    (void)unused;
    return utf8proc_toupper(point);
}

char *text_in_form(const char *text, text_form form)
{
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)text;
    if (form == TEXT_COMPOSED)
        return (char *)utf8proc_NFC(bytes);
    if (form == TEXT_DECOMPOSED)
        return (char *)utf8proc_NFD(bytes);
    if (form == TEXT_IN_CAPITALS) {
        utf8proc_uint8_t *capitals = NULL;
        utf8proc_map_custom(bytes, 0, &capitals, UTF8PROC_NULLTERM | UTF8PROC_COMPOSE, to_capital,
                            NULL);
        return (char *)capitals;
    }
    char *folded = (char *)utf8proc_NFKC_Casefold(bytes);
    for (char *at = folded; form == TEXT_CAPITALISED && at && *at; at++)
        if ((at == folded || at[-1] == ' ') && *at >= 'a' && *at <= 'z')
            *at = (char)(*at - 'a' + 'A');
    return folded;
}

bool text_in_short_form(const char *text, text_form form, short_text *made)
{
    utf8proc_option_t options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    if (form == TEXT_FOLDED)
        options |= UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    utf8proc_ssize_t room = COUNT_OF(made->points) - 1;
    utf8proc_ssize_t length =
        utf8proc_decompose((const utf8proc_uint8_t *)text, 0, made->points, room, options);
    return length >= 0 && length <= room && utf8proc_reencode(made->points, length, options) >= 0;
}

bool text_same_folded(const char *one, const char *other)
{
    if (text_is_ascii(one) && text_is_ascii(other))
        return strcasecmp(one, other) == 0;
    char *folded[] = {text_in_form(one, TEXT_FOLDED), text_in_form(other, TEXT_FOLDED)};
    bool same = folded[0] && folded[1] && strcmp(folded[0], folded[1]) == 0;
    free(folded[0]);
    free(folded[1]);
    return same;
}

bool text_ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

enum { LONGEST_COMPARED = 100, SHORTEST_ABBREVIATION = 3 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts letters added, dropped and changed, and neighbours swapped. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t height = strnlen(a, LONGEST_COMPARED), width = strnlen(b, LONGEST_COMPARED);
    size_t rows[3][LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            row[j] = size_min(above[j - 1] + !same_letter(a[i - 1], b[j - 1]),
                              size_min(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = size_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

void suggestion_offer(suggestion *best, const char *candidate)
{
    size_t distance = edit_distance(best->typed, candidate), length = strlen(best->typed);
    bool abbreviates =
        length >= SHORTEST_ABBREVIATION && strncasecmp(best->typed, candidate, length) == 0;
    if (abbreviates) /* as likely as one slip, however much is left off */
        distance = size_min(distance, 1);
    if (is_synonym(best->typed, candidate))
        distance = 0;
    bool plausible = distance <= (length + 1) / 3 + (length == 4);
    if (plausible && (!best->hint[0] || distance < best->distance)) {
        best->nearest = candidate;
        best->distance = distance;
        snprintf(best->hint, sizeof best->hint, " Did you mean \"%.100s\"?", candidate);
    }
}

const char *covey_nearest_name(const char *typed, const char *const *names, size_t count)
{
    suggestion best = {.typed = typed};
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&best, names[i]);
    return best.nearest;
}

bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}
