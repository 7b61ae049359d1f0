#include "src/table/read/arrow_type.h"

#include "src/base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DAY_SECONDS = 86400, DECIMAL_LIMBS = 8, DECIMAL_DIGITS = 78, INLINE_VIEW_BYTES = 12 };

/* A format is known by its start. */
static const struct {
    const char *start;
    arrow_type type;
} formats[] = {
    {"n", {ARROW_NULL, 0, 0, NULL}},
    {"b", {ARROW_BOOLEAN, 0, 0, NULL}},
    {"c", {ARROW_SIGNED, 1, 0, NULL}},
    {"C", {ARROW_UNSIGNED, 1, 0, NULL}},
    {"s", {ARROW_SIGNED, 2, 0, NULL}},
    {"S", {ARROW_UNSIGNED, 2, 0, NULL}},
    {"i", {ARROW_SIGNED, 4, 0, NULL}},
    {"I", {ARROW_UNSIGNED, 4, 0, NULL}},
    {"l", {ARROW_SIGNED, 8, 0, NULL}},
    {"L", {ARROW_UNSIGNED, 8, 0, NULL}},
    {"e", {ARROW_FLOAT, 2, 0, NULL}},
    {"f", {ARROW_FLOAT, 4, 0, NULL}},
    {"g", {ARROW_FLOAT, 8, 0, NULL}},
    {"u", {ARROW_STRING, 4, 0, NULL}},
    {"U", {ARROW_STRING, 8, 0, NULL}},
    {"vu", {ARROW_STRING_VIEW, 16, 0, NULL}},
    {"tdD", {ARROW_DATE, 4, 0, NULL}},
    {"tdm", {ARROW_DATE, 8, 3, NULL}},
    {"tts", {ARROW_TIME, 4, 0, NULL}},
    {"ttm", {ARROW_TIME, 4, 3, NULL}},
    {"ttu", {ARROW_TIME, 8, 6, NULL}},
    {"ttn", {ARROW_TIME, 8, 9, NULL}},
    {"tss", {ARROW_TIMESTAMP, 8, 0, NULL}},
    {"tsm", {ARROW_TIMESTAMP, 8, 3, NULL}},
    {"tsu", {ARROW_TIMESTAMP, 8, 6, NULL}},
    {"tsn", {ARROW_TIMESTAMP, 8, 9, NULL}},
    {"tDs", {ARROW_DURATION, 8, 0, NULL}},
    {"tDm", {ARROW_DURATION, 8, 3, NULL}},
    {"tDu", {ARROW_DURATION, 8, 6, NULL}},
    {"tDn", {ARROW_DURATION, 8, 9, NULL}},
    {"z", {.label = "binary data"}},
    {"Z", {.label = "binary data"}},
    {"vz", {.label = "binary data"}},
    {"w:", {.label = "binary data"}},
    {"+l", {.label = "lists"}},
    {"+L", {.label = "lists"}},
    {"+v", {.label = "lists"}},
    {"+w", {.label = "lists"}},
    {"+s", {.label = "structs"}},
    {"+m", {.label = "maps"}},
    {"+r", {.label = "run-end encoded values"}},
    {"ti", {.label = "calendar intervals"}},
};

static const arrow_type unknown_type = {.label = "values of another type"};

/* "d:PRECISION,SCALE[,BITS]" */
static arrow_type decimal_type(const char *format)
{
    char *rest = strchr(format, ',');
    long scale = rest ? strtol(rest + 1, &rest, 10) : 0;
    long bits = rest && *rest == ',' ? strtol(rest + 1, NULL, 10) : 128;
    if (!rest || labs(scale) > DECIMAL_DIGITS || bits < 32 || bits > 32L * DECIMAL_LIMBS ||
        bits % 32)
        return unknown_type;
    return (arrow_type){ARROW_DECIMAL, (size_t)bits / 8, (int)scale, NULL};
}

arrow_type arrow_type_of(const char *format)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strncmp(format, formats[i].start, strlen(formats[i].start)) == 0)
            return formats[i].type;
    return strncmp(format, "d:", 2) == 0 ? decimal_type(format) : unknown_type;
}

static const uint8_t *value_at(arrow_type type, const arrow_array *array, size_t at)
{
    return (const uint8_t *)array->buffers[1] + at * type.width;
}

static uint64_t unsigned_at(arrow_type type, const arrow_array *array, size_t at)
{
    const void *values = array->buffers[1];
    if (type.width > sizeof(uint16_t))
        return type.width == sizeof(uint64_t) ? ((const uint64_t *)values)[at]
                                              : ((const uint32_t *)values)[at];
    return type.width == sizeof(uint16_t) ? ((const uint16_t *)values)[at]
                                          : ((const uint8_t *)values)[at];
}

static int64_t signed_at(arrow_type type, const arrow_array *array, size_t at)
{
    uint64_t sign = (uint64_t)1 << (8 * type.width - 1);
    return (int64_t)((unsigned_at(type, array, at) ^ sign) - sign);
}

static double float_at(arrow_type type, const arrow_array *array, size_t at)
{
    union {
        uint64_t bits;
        float single;
        double full;
    } value = {unsigned_at(type, array, at)};
    if (type.width > 2)
        return type.width == 4 ? value.single : value.full;
    int exponent = (int)(value.bits >> 10 & 31), fraction = (int)(value.bits & 1023);
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent > 0 ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return value.bits >> 15 ? -size : size;
}

typedef struct {
    char text[2 * DECIMAL_DIGITS + sizeof "-0."];
} decimal_text;

/* Divides in place, and gives the remainder. */
static int divide_by_ten(uint32_t *limbs, size_t count, bool *has_more)
{
    uint64_t rest = 0;
    *has_more = false;
    while (count-- > 0) {
        rest = rest << 32 | limbs[count];
        limbs[count] = (uint32_t)(rest / 10);
        rest %= 10;
        *has_more |= limbs[count] != 0;
    }
    return (int)rest;
}

/* Going by way of its digits rounds a decimal just as its text in a CSV file would be. */
static const char *spell_decimal(arrow_type type, const uint8_t *bytes, decimal_text *room)
{
    uint32_t limbs[DECIMAL_LIMBS] = {0};
    size_t count = type.width / sizeof *limbs;
    memcpy(limbs, bytes, type.width);
    bool is_negative = limbs[count - 1] >> 31, carries = true, has_more = true;
    for (size_t i = 0; is_negative && i < count; i++) {
        limbs[i] = ~limbs[i] + carries;
        carries &= limbs[i] == 0;
    }
    char *start = room->text + sizeof room->text;
    *--start = 0;
    for (int place = type.scale; place < 0; place++)
        *--start = '0';
    for (int place = 0; has_more || place <= type.scale; place++) {
        if (place == type.scale && place > 0)
            *--start = '.';
        *--start = (char)('0' + divide_by_ten(limbs, count, &has_more));
    }
    if (is_negative)
        *--start = '-';
    return start;
}

typedef struct {
    int64_t seconds, ticks, ticks_per_second; /* the ticks are those after the whole seconds */
} moment;

static moment moment_at(arrow_type type, const arrow_array *array, size_t at)
{
    int64_t count = signed_at(type, array, at), unit = 1;
    if (type.family == ARROW_DATE && type.scale == 0)
        count *= DAY_SECONDS;
    for (int place = 0; place < type.scale; place++)
        unit *= 10;
    bool rounds_up = count % unit < 0;
    return (moment){count / unit - rounds_up, count % unit + rounds_up * unit, unit};
}

double arrow_number(arrow_type type, const arrow_array *array, size_t at)
{
    double value = NAN;
    if (type.family == ARROW_SIGNED)
        return (double)signed_at(type, array, at);
    if (type.family == ARROW_UNSIGNED)
        return (double)unsigned_at(type, array, at);
    if (type.family == ARROW_FLOAT)
        return float_at(type, array, at);
    if (type.family == ARROW_DECIMAL) {
        text_to_number(spell_decimal(type, value_at(type, array, at), &(decimal_text){{0}}),
                       &value);
        return value;
    }
    moment when = moment_at(type, array, at);
    return (double)when.seconds + (double)when.ticks / (double)when.ticks_per_second;
}

static void spell_moment(arrow_type type, moment when, buffer *text)
{
    char spelled[64] = "";
    struct tm parts;
    const char *pattern = type.family == ARROW_DATE   ? "%F"
                          : type.family == ARROW_TIME ? "%T"
                                                      : "%F %T";
    size_t length = gmtime_r(&(time_t){when.seconds}, &parts)
                        ? strftime(spelled, sizeof spelled, pattern, &parts)
                        : 0;
    if (when.ticks > 0)
        snprintf(spelled + length, sizeof spelled - length, ".%0*" PRId64, type.scale, when.ticks);
    buffer_append(text, spelled);
}

static void spell_string(arrow_type type, const arrow_array *array, size_t at, buffer *text)
{
    if (type.family == ARROW_STRING) {
        size_t start = unsigned_at(type, array, at), end = unsigned_at(type, array, at + 1);
        if (end > start)
            buffer_put(text, (const char *)array->buffers[2] + start, end - start, 1);
        return;
    }
    struct {
        uint32_t length, prefix, buffer, offset;
    } view;
    const uint8_t *stored = value_at(type, array, at);
    memcpy(&view, stored, sizeof view);
    buffer_put(text,
               view.length <= INLINE_VIEW_BYTES
                   ? stored + sizeof view.length
                   : (const uint8_t *)array->buffers[2 + view.buffer] + view.offset,
               view.length, 1);
}

/* The float32 nearest to 0.1 is written as 0.1. */
static double shorten(arrow_type type, double value)
{
    for (int digits = FLT_DIG;
         type.family == ARROW_FLOAT && type.width == sizeof(float) && digits <= FLT_DECIMAL_DIG;
         digits++) {
        number_text rounded;
        snprintf(rounded.text, sizeof rounded.text, "%.*g", digits, value);
        if (strtof(rounded.text, NULL) == value)
            return strtod(rounded.text, NULL);
    }
    return value;
}

void arrow_spell(arrow_type type, const arrow_array *array, size_t at, buffer *text)
{
    number_text number = {""};
    switch (type.family) {
    case ARROW_STRING:
    case ARROW_STRING_VIEW:
        spell_string(type, array, at, text);
        return;
    case ARROW_BOOLEAN:
        buffer_append(text, arrow_bit(array->buffers[1], at) ? "true" : "false");
        return;
    case ARROW_DECIMAL:
        buffer_append(text, spell_decimal(type, value_at(type, array, at), &(decimal_text){{0}}));
        return;
    case ARROW_TIME:
    case ARROW_DATE:
    case ARROW_TIMESTAMP:
        spell_moment(type, moment_at(type, array, at), text);
        return;
    case ARROW_SIGNED:
        snprintf(number.text, sizeof number.text, "%" PRId64, signed_at(type, array, at));
        break;
    case ARROW_UNSIGNED:
        snprintf(number.text, sizeof number.text, "%" PRIu64, unsigned_at(type, array, at));
        break;
    default:
        if (!isnan(arrow_number(type, array, at)))
            number = text_from_number(shorten(type, arrow_number(type, array, at)));
    }
    buffer_append(text, number.text);
}
