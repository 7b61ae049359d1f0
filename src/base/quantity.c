#include "src/base/quantity.h"

#include "src/base/sizes.h"
#include "src/base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *spellings[3];
    double factor;
} unit;

/* Reads the number at the start of `*text`, and moves past it. */
static bool take_number(const char **text, double *value)
{
    char digits[32];
    size_t length = strspn(*text, "0123456789.");
    snprintf(digits, sizeof digits, "%.*s", (int)length, *text);
    *text += length;
    return length < sizeof digits && text_to_number(digits, value);
}

static bool read_with_unit(const char *text, const unit *units, size_t count, double *value)
{
    if (!take_number(&text, value))
        return false;
    text += *text == ' ';
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < COUNT_OF(units->spellings); j++) {
            if (strcasecmp(text, units[i].spellings[j]) == 0) {
                *value *= units[i].factor;
                return *value > 0;
            }
        }
    }
    return false;
}

bool quantity_to_bytes(const char *text, double *bytes)
{
    static const unit units[] = {{{"", "B", "bytes"}, 1},
                                 {{"K", "KB", "KiB"}, 0x1p10},
                                 {{"M", "MB", "MiB"}, 0x1p20},
                                 {{"G", "GB", "GiB"}, 0x1p30},
                                 {{"T", "TB", "TiB"}, 0x1p40}};
    return read_with_unit(text, units, COUNT_OF(units), bytes);
}

static bool read_clock(const char *text, double *seconds)
{
    double days = 0, total = 0, field;
    bool has_days = strchr(text, '-') != NULL;
    if (has_days && (!take_number(&text, &days) || *text++ != '-'))
        return false;
    int fields = 0;
    for (; fields < 3 && (fields == 0 || *text == ':'); fields++) {
        text += fields > 0;
        if (!take_number(&text, &field))
            return false;
        total = 60 * total + field;
    }
    *seconds = has_days ? 86400 * days + total * pow(60, 3 - fields) : total;
    return !*text && *seconds > 0;
}

bool quantity_to_seconds(const char *text, double *seconds)
{
    static const unit units[] = {{{"", "s", "sec"}, 1},
                                 {{"m", "min", "minutes"}, 60},
                                 {{"h", "hour", "hours"}, 3600},
                                 {{"d", "day", "days"}, 86400}};
    if (strpbrk(text, ":-"))
        return read_clock(text, seconds);
    return read_with_unit(text, units, COUNT_OF(units), seconds);
}
