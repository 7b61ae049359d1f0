#include "src/table/parse/units.h"

#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/table/parse/notation.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST_UNIT = 12, LONGEST_CURRENCY_CODE = 3, SHORTEST_PLURAL = 4 };

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The length of the first of `words`, which end in a NULL, that `text` starts with; or 0. */
static size_t leading_word(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (strncmp(text, *words, strlen(*words)) == 0)
            return strlen(*words);
    return 0;
}

static bool is_word(const char *text, const char *const *words)
{
    return *text && leading_word(text, words) == strlen(text);
}

static size_t space_length(const char *text)
{
    return leading_word(text, (const char *[]){" ", NO_BREAK_SPACE, "\u202f", "\u2009", NULL});
}

static size_t minus_length(const char *text)
{
    return leading_word(text, (const char *[]){"-", MINUS_SIGN, NULL});
}

static utf8proc_category_t first_category(const char *text, size_t *length)
{
    utf8proc_int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &point);
    *length = size > 0 ? (size_t)size : 0;
    return size > 0 ? utf8proc_category(point) : UTF8PROC_CATEGORY_CN;
}

/* Such as $, US$ or CHF. Other capitals before a number make a code. */
static size_t currency_length(const char *text)
{
    static const char *const codes[] = {"AUD", "BRL", "CAD", "CHF", "CNY", "DKK", "EUR", "GBP",
                                        "INR", "JPY", "NOK", "PLN", "SEK", "USD", NULL};
    size_t letters = size_min(strspn(text, CAPITALS), LONGEST_CURRENCY_CODE), sign;
    bool has_sign = first_category(text + letters, &sign) == UTF8PROC_CATEGORY_SC;
    return has_sign ? letters + sign : leading_word(text, codes);
}

static const char *past_number(const char *at)
{
    for (;;) {
        at += strspn(at, DIGITS ".,'");
        size_t joint =
            *at == 'e' || *at == 'E' ? 1 + size_min(strspn(at + 1, "+-"), 1) : space_length(at);
        if (joint == 0 || strspn(at + joint, DIGITS) == 0)
            return at;
        at += joint;
    }
}

/* Seats, ordinals and hours, such as 12A, 3rd and 1 PM, are levels. */
static bool is_unit(const char *text, bool is_attached)
{
    static const char *const endings[] = {"st", "nd", "rd", "th", "am", "pm", "AM", "PM", NULL};
    size_t length = strlen(text), first;
    utf8proc_category_t sort = first_category(text, &first);
    bool starts_well = (sort >= UTF8PROC_CATEGORY_LU && sort <= UTF8PROC_CATEGORY_LO) ||
                       sort == UTF8PROC_CATEGORY_SC || sort == UTF8PROC_CATEGORY_SO ||
                       leading_word(text, (const char *[]){"%", "\u2030", NULL});
    bool is_level =
        is_word(text, endings) || (is_attached && (length == 1 && *text >= 'A' && *text <= 'H'));
    return starts_well && !is_level && (text_is_ascii(text) || text_is_utf8(text)) &&
           length <= LONGEST_UNIT && strcspn(text, DIGITS "#") + !is_attached >= length;
}

static bool split_signed(const char *text, measurement *parts)
{
    const char *currency = text + minus_length(text) + (*text == '+');
    size_t currency_size = currency_length(currency);
    const char *sign = currency + currency_size;
    while (currency_size > 0 && space_length(sign) > 0)
        sign += space_length(sign);
    const char *digits = sign + (currency == text ? minus_length(sign) : 0);
    const char *end = past_number(digits), *unit = end + space_length(end);
    if (end == digits || (size_t)(end - digits) + 2 > sizeof parts->number ||
        (*unit ? !is_unit(unit, unit == end) : currency_size == 0))
        return false;
    size_t unit_size = strlen(unit);
    unit_size -= unit_size >= SHORTEST_PLURAL && unit[unit_size - 1] == 's';
    snprintf(parts->number, sizeof parts->number, "%s%.*s",
             minus_length(text) || digits != sign ? "-" : "", (int)(end - digits), digits);
    snprintf(parts->unit.text, sizeof parts->unit.text, "%.*s#%.*s", (int)currency_size, currency,
             (int)unit_size, unit);
    return true;
}

/* Accountants put an amount below zero in brackets, and write a dash for zero. */
bool unit_split(const char *text, measurement *parts)
{
    char respelled[sizeof parts->number];
    size_t length = strlen(text), before = strcspn(text, "(");
    if (length < 2 || length >= sizeof respelled || !strchr(")-", text[length - 1]))
        return split_signed(text, parts);
    if (text[length - 1] == '-')
        snprintf(respelled, sizeof respelled, "%.*s0", (int)length - 1, text);
    else if (before < length)
        snprintf(respelled, sizeof respelled, "-%.*s%.*s", (int)before, text,
                 (int)(length - before - 2), text + before + 1);
    else
        return false;
    return !(text[length - 1] == '-' && strpbrk(text, DIGITS)) && split_signed(respelled, parts);
}

bool unit_is_factor(const unit_text *unit)
{
    static const char *const factors[] = {"%", "\u2030", "k", "K", "M", "bn", "million", NULL};
    const char *number = strchr(unit->text, '#');
    return number && is_word(number + 1, factors);
}

bool unit_is_symbol(const char *text)
{
    static const char *symbols[] = {
        "kg", "g",   "mg",  "t",   "lb",  "lbs", "oz",  "km",  "m",  "cm",  "mm",  "nm",
        "ft", "in",  "mi",  "l",   "L",   "ml",  "mL",  "s",   "ms", "sec", "min", "h",
        "Hz", "kHz", "MHz", "GHz", "K",   "V",   "mV",  "mA",  "W",  "kW",  "MW",  "kWh",
        "Pa", "hPa", "kPa", "bar", "psi", "mph", "rpm", "ppm", "dB", "kB",  "MB",  "GB"};
    const char *unit = text + (*text == '#');
    size_t length;
    return text_list_has((text_list){symbols, COUNT_OF(symbols)}, unit) ||
           currency_length(unit) > 0 || first_category(unit, &length) == UTF8PROC_CATEGORY_SO ||
           strpbrk(unit, "%/") || strstr(unit, "\u00b2") || strstr(unit, "\u00b3");
}

bool unit_matches(const unit_text *one, const unit_text *other)
{
    if (*one->text && *other->text)
        return strcmp(one->text, other->text) == 0;
    return !unit_is_factor(one) && !unit_is_factor(other);
}

bool unit_implies_points(const unit_text *unit)
{
    return leading_word(unit->text,
                        (const char *[]){"$#", "US$#", "\u00a3#", "\u00a5#", "\u20b9#", NULL}) > 0;
}

const char *unit_suspected(const char *text)
{
    static const char *const symbols[] = {"(", "<", ">", "=",        "~", "'",
                                          "-", "+", " ", MINUS_SIGN, NULL};
    const char *number = text;
    for (size_t length; (length = leading_word(number, symbols) + currency_length(number)) > 0;)
        number += length;
    if (strspn(number, DIGITS) == 0)
        return NULL;
    const char *unit = number + strspn(number, DIGITS ".,");
    bool is_code = *unit && (unit[1] ? strchr("-_/", *unit) : strchr(CAPITALS, *unit));
    unit += *unit == ' ';
    bool fits = !is_code && strlen(unit) <= LONGEST_UNIT && !strpbrk(unit, DIGITS " ");
    return fits && (number != text || *unit) ? unit : NULL;
}
