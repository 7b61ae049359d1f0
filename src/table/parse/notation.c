#include "src/table/parse/notation.h"

#include "src/base/sizes.h"
#include "src/base/text.h"

#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 400, GROUP_DIGITS = 3 };

static const char *usual_words[] = {"NA",   "N/A",  "n/a",  "NaN",  "nan", "NaT",
                                    "NULL", "null", "#N/A", "<NA>", "\\N", "?"};
const text_list usual_na = {usual_words, COUNT_OF(usual_words)};

static size_t prefix_length(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

static size_t mark_length(const char *at, char mark)
{
    if (mark && *at == mark)
        return 1;
    if (mark == ' ')
        return prefix_length(at, NO_BREAK_SPACE) + prefix_length(at, "\u202f") +
               prefix_length(at, "\u2009");
    return mark == '\'' ? prefix_length(at, "\u2019") : 0;
}

/* Copies the digits before the decimal mark, and returns what follows; NULL if they are grouped
 * wrongly, as in 12,5 under --thousands ','. Inner groups may have two digits, as in India. */
static const char *copy_whole_part(const char *at, char mark, char **out)
{
    for (size_t group = 0;; group++) {
        size_t digits = strspn(at, DIGITS), skip = mark_length(at + digits, mark);
        bool leads_well = digits >= 1 && digits <= GROUP_DIGITS && *at != '0';
        bool follows_well = digits == GROUP_DIGITS || (skip && digits == 2 && mark == ',');
        if (group == 0 ? skip && !leads_well : !follows_well)
            return NULL;
        *out = mempcpy(*out, at, digits);
        at += digits + skip;
        if (!skip)
            return at;
    }
}

static bool read_respelled(const notation *spelling, const char *text, double *value)
{
    char plain[LONGEST_NUMBER + 1], *out = plain;
    if (strlen(text) > LONGEST_NUMBER)
        return false;
    size_t sign = prefix_length(text, MINUS_SIGN) + (*text == '-' || *text == '+');
    if (sign && *text != '+')
        *out++ = '-';
    const char *rest = copy_whole_part(text + sign, spelling->thousands, &out);
    if (!rest || (spelling->decimal != '.' && strchr(rest, '.')))
        return false;
    stpcpy(out, rest);
    if (*out == spelling->decimal)
        *out = '.';
    return text_to_number(plain, value);
}

/* Fortran writes 1.5D+03. The point and the sign tell it from a code such as 1D3. */
static bool read_fortran(const char *text, double *value)
{
    const char *letter = strpbrk(text, "Dd");
    if (!letter || (letter[1] != '+' && letter[1] != '-') || !strchr(text, '.') ||
        strlen(text) > LONGEST_NUMBER)
        return false;
    char plain[LONGEST_NUMBER + 1];
    stpcpy(plain, text);
    plain[letter - text] = 'e';
    return text_to_number(plain, value);
}

bool notation_read_number(const notation *spelling, const char *text, double *value)
{
    if (spelling->decimal == '.' && !spelling->thousands && *text != MINUS_SIGN[0])
        return text_to_number(text, value) || read_fortran(text, value);
    return read_respelled(spelling, text, value);
}

static bool reads_with(const char *text, char decimal, char thousands, double *value)
{
    return read_respelled(&(notation){.decimal = decimal, .thousands = thousands}, text, value);
}

bool notation_read_grouped(char decimal, const char *text, double *value)
{
    return notation_read_number(&(notation){.decimal = decimal}, text, value) ||
           reads_with(text, decimal, decimal == '.' ? ',' : '.', value) ||
           reads_with(text, decimal, ' ', value) || reads_with(text, decimal, '\'', value);
}

bool notation_read_na(char decimal, const char *text, double *value)
{
    return (decimal == ',' && notation_read_grouped(',', text, value)) ||
           notation_read_grouped('.', text, value) || notation_read_grouped(',', text, value);
}

bool notation_is_missing(const notation *spelling, const char *text, bool among_numbers)
{
    static const char *const for_numbers[] = {
        "na",      "n/a",   "n.a.",   "nan",    "-nan",      "null",    "none",    "nil",
        "missing", "-",     "--",     ".",      "\u2013",    "\u2014",  "#div/0!", "#value!",
        "#ref!",   "#num!", "#name?", "#null!", "-nan(ind)", "1.#qnan", "-1.#ind"};
    if (!*text || text_list_has(spelling->na, text))
        return true;
    if (spelling->only_listed_na && !among_numbers)
        return false;
    if (text_list_has(usual_na, text))
        return true;
    for (size_t i = 0; among_numbers && i < COUNT_OF(for_numbers); i++)
        if (strcasecmp(text, for_numbers[i]) == 0)
            return true;
    return false;
}

const char *notation_remedy(const char *text)
{
    static const struct {
        char decimal, thousands;
        const char *remedy;
    } others[] = {
        {'.', 0, "For decimal points, pass --decimal '.'."},
        {',', 0, "For decimal commas, pass --decimal ','."},
        {'.', ',', "For thousands commas, pass --thousands ','."},
        {',', '.', "For thousands points, pass --decimal ',' --thousands '.'."},
        {'.', ' ', "For spaces between thousands, pass --thousands ' '."},
        {',', ' ', "For such numbers, pass --decimal ',' --thousands ' '."},
        {'.', '\'', "For apostrophes between thousands, pass --thousands \"'\"."},
    };
    double value;
    if (strchr(text, ',') && reads_with(text, ',', 0, &value) && reads_with(text, '.', ',', &value))
        return "For decimal commas, pass --decimal ','; for thousands commas, --thousands ','.";
    if (strchr(text, '.') && reads_with(text, '.', 0, &value) && reads_with(text, ',', '.', &value))
        return "For thousands points, pass --thousands '.'; for decimal points, --decimal '.'.";
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (reads_with(text, others[i].decimal, others[i].thousands, &value))
            return others[i].remedy;
    return NULL;
}

int notation_truth(const char *text)
{
    if (strcasecmp(text, "true") == 0)
        return 1;
    return strcasecmp(text, "false") == 0 ? 0 : -1;
}

bool notation_is_totals_label(const char *text)
{
    static const char *const labels[] = {"total", "totals", "grand total", "subtotal", "sum",
                                         "summe", "gesamt", "totale",      "totaal"};
    if (!*text || !strchr("tTgGsS", *text))
        return false;
    size_t length = strlen(text) - (text[strlen(text) - 1] == ':');
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (strlen(labels[i]) == length && strncasecmp(text, labels[i], length) == 0)
            return true;
    return false;
}

static bool is_space_at(const char *at, size_t size)
{
    return size == 1 ? *at == ' ' || *at == '\t' : memcmp(at, NO_BREAK_SPACE, size) == 0;
}

const char *notation_trim(const char *text, size_t *length)
{
    const char *end = text + *length;
    for (size_t size = 1; size <= 2 && size <= (size_t)(end - text);) {
        bool leading = is_space_at(text, size), trailing = is_space_at(end - size, size);
        if (leading)
            text += size;
        else if (trailing)
            end -= size;
        size = leading || trailing ? 1 : size + 1;
    }
    *length = (size_t)(end - text);
    return text;
}
