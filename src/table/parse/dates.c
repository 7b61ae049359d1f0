#include "src/table/parse/dates.h"

#include "src/base/sizes.h"
#include "src/table/parse/notation.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { SEPTEMBER = 9, MONTHS = 12, DAYS_BEFORE_1970 = 719162, FRACTION_DIGITS = 9 };
enum { LONGEST_DATE = 40, CENTURY = 100, USUAL_FIRST_YEAR = 1969, SECONDS_A_YEAR = 31556952 };

/* One of the three parts of a date. A month's name has no digits. */
typedef struct {
    int value, digits;
} date_part;

static bool take(const char **at, const char *word)
{
    size_t length = strlen(word);
    if (strncasecmp(*at, word, length) != 0)
        return false;
    *at += length;
    return true;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static date_part take_digits(const char **at, int most)
{
    date_part part = {0};
    for (; part.digits < most && is_digit(**at); part.digits++)
        part.value = part.value * 10 + *(*at)++ - '0';
    return part;
}

static bool take_part(const char **at, date_part *part)
{
    static const char *const names[MONTHS][2] = {
        {"jan", "uary"},   {"feb", "ruary"}, {"mar", "ch"},    {"apr", "il"},
        {"may", ""},       {"jun", "e"},     {"jul", "y"},     {"aug", "ust"},
        {"sep", "tember"}, {"oct", "ober"},  {"nov", "ember"}, {"dec", "ember"}};
    *part = take_digits(at, 4);
    for (int month = 0; part->digits == 0 && month < MONTHS; month++) {
        if (take(at, names[month][0])) {
            if (!take(at, names[month][1]) && month + 1 == SEPTEMBER)
                take(at, "t");
            part->value = month + 1;
            return true;
        }
    }
    return part->digits > 0 && part->digits != 3;
}

/* Such as "Mon, " or "Monday ". */
static void skip_weekday(const char **at)
{
    static const char *const names[][2] = {{"mon", "day"},   {"tue", "sday"}, {"wed", "nesday"},
                                           {"thu", "rsday"}, {"fri", "day"},  {"sat", "urday"},
                                           {"sun", "day"}};
    for (size_t day = 0; **at > '9' && day < COUNT_OF(names); day++) {
        if (take(at, names[day][0])) {
            take(at, names[day][1]);
            take(at, ",");
            take(at, " ");
            return;
        }
    }
}

/* ISO 8601's 20240131T120000. Without the time, it is a number. */
static bool take_compact(const char **at, date_part parts[3])
{
    if (strspn(*at, DIGITS) != 8 || (*at)[8] != 'T')
        return false;
    for (int i = 0; i < 3; i++)
        parts[i] = take_digits(at, i == 0 ? 4 : 2);
    return true;
}

/* 2024-01 or Jan 2024, as the first of the month. Other years than these suggest a code. */
static bool complete_month(date_part parts[3], char mark)
{
    bool is_named = parts[0].digits == 0;
    date_part year = parts[is_named], month = parts[!is_named];
    parts[0] = year;
    parts[1] = month;
    parts[2] = (date_part){1, 1};
    return year.value >= 1800 && year.value < 2200 &&
           (is_named || (mark == '-' && month.digits == 2));
}

static bool take_parts(const char **at, date_part parts[3], char *mark)
{
    *mark = '-';
    if (take_compact(at, parts))
        return true;
    skip_weekday(at);
    if (!take_part(at, &parts[0]) || !**at || !strchr("-/. ", **at))
        return false;
    *mark = *(*at)++;
    if (!take_part(at, &parts[1]))
        return false;
    if (!**at)
        return complete_month(parts, *mark);
    if (*mark == ' ')
        take(at, ",");
    if (!take(at, (char[]){*mark, '\0'}) || !take_part(at, &parts[2]))
        return false;
    bool names_month = parts[0].digits == 0 || parts[1].digits == 0;
    return parts[1].digits <= 2 && parts[2].digits > 0 && (*mark != ' ' || names_month);
}

/* Gives the seconds by which the zone is ahead of UTC. */
static bool take_zone(const char **at, int *ahead)
{
    *ahead = 0;
    take(at, " ");
    if (take(at, "Z") || take(at, "UTC") || take(at, "GMT") || !**at)
        return true;
    int sign = take(at, "+") ? 1 : -(int)take(at, "-");
    date_part hours = take_digits(at, 2);
    take(at, ":");
    date_part minutes = take_digits(at, 2);
    *ahead = sign * 60 * (60 * hours.value + minutes.value);
    return sign != 0 && hours.digits == 2 && hours.value < 24 && minutes.value < 60;
}

static double take_fraction(const char **at)
{
    if (!take(at, ".") && !take(at, ","))
        return 0;
    date_part fraction = take_digits(at, FRACTION_DIGITS);
    double scale = 1;
    for (int i = 0; i < fraction.digits; i++)
        scale *= 10;
    return fraction.value / scale;
}

/* Reads what follows a date, which may be nothing. */
static bool read_time(const char *at, double *seconds)
{
    *seconds = 0;
    if (!*at)
        return true;
    bool is_iso = take(&at, "T"); /* whose colons, minutes and seconds are optional */
    if (!is_iso && !take(&at, " ") && !take(&at, ", "))
        return false;
    date_part hour = take_digits(&at, 2), minute = {0, 2}, second = {0, 2};
    if (hour.digits == 0 || (*at != ':' && (!is_iso || hour.digits != 2 || *at == '.')))
        return false;
    if (take(&at, ":") || is_digit(*at))
        minute = take_digits(&at, 2);
    if (take(&at, ":") || (is_iso && is_digit(*at)))
        second = take_digits(&at, 2);
    double fraction = take_fraction(&at);
    take(&at, " ");
    bool afternoon = take(&at, "PM");
    if (afternoon || take(&at, "AM"))
        hour.value = hour.value % 12 + 12 * afternoon;
    int ahead;
    if (!take_zone(&at, &ahead) || *at || minute.digits != 2 || second.digits != 2)
        return false;
    *seconds = 60 * (60 * hour.value + minute.value) + second.value - ahead + fraction;
    return hour.value <= 24 && minute.value < 60 && second.value <= 60;
}

static date_outcome add_days(int year, int month, int day, double *seconds)
{
    static const int days_before[MONTHS + 1] = {0,   31,  59,  90,  120, 151, 181,
                                                212, 243, 273, 304, 334, 365};
    if (year < 1 || month < 1 || month > MONTHS || day < 1)
        return NOT_A_DATE;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > days_before[month] - days_before[month - 1] + (leap && month == 2))
        return NOT_A_DATE;
    int past = year - 1;
    int days = 365 * past + past / 4 - past / 100 + past / 400 - DAYS_BEFORE_1970;
    days += days_before[month - 1] + (leap && month > 2) + day - 1;
    *seconds += 86400.0 * days;
    return DATE_READ;
}

static date_outcome add_days_in_order(int first, int second, int year, date_order *order,
                                      double *seconds)
{
    date_order shown = *order;
    if (shown == ORDER_UNKNOWN && (first > MONTHS || second > MONTHS))
        shown = first > MONTHS ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    date_outcome outcome = shown == ORDER_DAY_FIRST ? add_days(year, second, first, seconds)
                                                    : add_days(year, first, second, seconds);
    if (outcome == NOT_A_DATE)
        return outcome;
    *order = shown;
    return shown == ORDER_UNKNOWN && first != second ? DATE_AMBIGUOUS : DATE_READ;
}

static int full_year(const date_style *style, int short_year)
{
    int first = style->first_year ? style->first_year : USUAL_FIRST_YEAR;
    return first + (short_year + CENTURY - first % CENTURY) % CENTURY;
}

static date_outcome add_days_before_year(const date_part parts[3], char mark, int year,
                                         date_order *order, double *seconds)
{
    int first = parts[0].value, second = parts[1].value;
    if (parts[0].digits == 0)
        return add_days(year, first, second, seconds);
    if (parts[1].digits == 0 || mark == '.')
        return add_days(year, second, first, seconds);
    return add_days_in_order(first, second, year, order, seconds);
}

date_outcome date_read(const char *text, date_style *style, double *seconds)
{
    date_part parts[3];
    char mark;
    if (!take_parts(&text, parts, &mark) || !read_time(text, seconds))
        return NOT_A_DATE;
    int last = parts[2].value;
    if (parts[0].digits == 4)
        return add_days(parts[0].value, parts[1].value, last, seconds);
    if (parts[2].digits == 4)
        return add_days_before_year(parts, mark, last, &style->order, seconds);
    bool is_padded = parts[0].digits == 2 && parts[1].digits == 2;
    if (parts[2].digits != 2 || (mark == '.' && !is_padded && !*text)) /* 1.2.10 is a version */
        return NOT_A_DATE;
    date_outcome outcome =
        add_days_before_year(parts, mark, full_year(style, last), &style->order, seconds);
    if (outcome == NOT_A_DATE)
        return outcome;
    style->short_years[last / 64] |= UINT64_C(1) << last % 64;
    style->their_days |= is_padded ? UINT32_C(1) << parts[0].value : 0;
    style->has_dashes |= mark == '-';
    return outcome;
}

date_style date_style_of(const column *known)
{
    size_t edges = known->edge_count;
    double middle = edges > 0 ? known->edges[0] / 2 + known->edges[edges - 1] / 2 : known->median;
    double year = fmin(fmax(1970 + middle / SECONDS_A_YEAR, CENTURY), 9999);
    return (date_style){.order = known->order, .first_year = (int)year - CENTURY / 2};
}

static bool has_short_year(const date_style *style, int year)
{
    return style->short_years[year % CENTURY / 64] >> year % CENTURY % 64 & 1;
}

/* Dates that would all be later than this are a century older. */
enum { LATEST_START = 2030 };

bool date_settle_century(date_style *style)
{
    date_style before = *style;
    for (int year = 0, gap = 0, widest = 0; year < 2 * CENTURY; year++) {
        if (has_short_year(style, year) && gap > widest) {
            widest = gap;
            style->first_year = 1900 + (year + CENTURY - gap / 2) % CENTURY;
            if (style->first_year + gap / 2 > LATEST_START)
                style->first_year -= CENTURY;
        }
        gap = has_short_year(style, year) ? 0 : gap + 1;
    }
    bool changes = false;
    for (int year = 0; year < CENTURY; year++)
        changes |=
            has_short_year(style, year) && full_year(style, year) != full_year(&before, year);
    return changes;
}

bool date_may_start_with_year(const date_style *style)
{
    const uint64_t days_of_a_month = 0xfffffffe, first_day = 2;
    const uint32_t last_days = 0xf0000000;
    uint64_t years = style->short_years[0];
    int days = __builtin_popcount(style->their_days);
    if (style->order == ORDER_MONTH_FIRST || days == 0 || style->short_years[1] ||
        years & ~days_of_a_month)
        return false;
    bool lacks_last_days = days > 1 && !(style->their_days & last_days);
    return __builtin_popcountll(years) > days + days / 4 + 1 ||
           (lacks_last_days && (style->has_dashes || years == first_day));
}

bool date_is_suggested(const char *text)
{
    date_part parts[3];
    char mark;
    return take_parts(&text, parts, &mark) && (parts[0].digits == 4 || parts[2].digits >= 2) &&
           (!*text || *text == ' ' || *text == 'T');
}

static bool is_letter(char byte)
{
    return (byte | ' ') >= 'a' && (byte | ' ') <= 'z';
}

static bool names_a_month(const char *text)
{
    for (const char *word = text; *word; word++) {
        const char *end = word;
        date_part part;
        if (is_letter(*word) && (word == text || !is_letter(word[-1])) && take_part(&end, &part) &&
            !is_letter(*end))
            return true;
    }
    return false;
}

bool date_is_resembled(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    const char *rest = text + digits;
    bool is_clock = digits >= 1 && digits <= 2 && *rest == ':' && strspn(rest + 1, DIGITS) == 2;
    bool is_period = digits == 4 && (take(&rest, "-W") || take(&rest, "-Q") || take(&rest, "Q"));
    return is_clock || (is_period && is_digit(*rest)) ||
           (strlen(text) <= LONGEST_DATE && strpbrk(text, DIGITS) && names_a_month(text));
}
