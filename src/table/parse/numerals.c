#include "src/table/parse/numerals.h"

#include "src/table/parse/units.h"

#include <math.h>
#include <string.h>

static void show_mark(number_style *style, char decimal)
{
    style->was_wrong |= style->was_relied_on && style->decimal != decimal;
    style->decimal = decimal;
    style->is_shown = true;
}

static bool read_under(const number_style *style, char decimal, const char *text, double *value)
{
    if (style->is_shown && style->decimal != decimal)
        return false;
    return notation_read_grouped(decimal, text, value) ||
           (style->is_from_a_model &&
            notation_read_number(&(notation){.decimal = decimal, .thousands = '_'}, text, value));
}

static number_outcome read_with_marks(const char *text, number_style *style, double *value)
{
    double with_comma;
    bool fits_point = read_under(style, '.', text, value);
    bool fits_comma = read_under(style, ',', text, &with_comma);
    if (!fits_point && !fits_comma)
        return NOT_A_NUMBER;
    const char *mark = strpbrk(text, ".,");
    bool is_ambiguous = fits_point && fits_comma && mark;
    if (fits_point != fits_comma)
        show_mark(style, fits_point ? '.' : ',');
    if (is_ambiguous && !style->decimal)
        style->decimal = *mark;
    style->was_relied_on |= is_ambiguous;
    style->has_commas |= strchr(text, ',') != NULL;
    style->has_points |= strchr(text, '.') != NULL;
    if (style->decimal == ',')
        *value = with_comma;
    return is_ambiguous ? NUMBER_AMBIGUOUS : NUMBER_READ;
}

/* On a few digits, this is faster than a call of strchr(). */
static inline bool has_point(const char *text)
{
    while (*text && *text != '.')
        text++;
    return *text;
}

static inline number_outcome read_digits(const char *text, const notation *given,
                                         number_style *style, double *value)
{
    if (given->has_given_marks)
        return notation_read_number(given, text, value) ? NUMBER_READ : NOT_A_NUMBER;
    bool is_plain = style->is_shown ? style->decimal == '.' : !has_point(text);
    if (is_plain && notation_read_number(given, text, value))
        return NUMBER_READ;
    return read_with_marks(text, style, value);
}

static bool needs_unit(const number_style *style)
{
    return *style->unit.text && (!style->is_from_a_model || unit_is_factor(&style->unit));
}

/* A model that had bare numbers takes a symbol, but "m" may be a million. */
static bool takes_unit(const number_style *style, const unit_text *unit)
{
    if (*style->unit.text)
        return unit_matches(&style->unit, unit);
    if (!style->is_from_a_model)
        return !style->has_bare;
    return unit_is_symbol(unit->text) && !unit_is_factor(unit) && strcmp(unit->text, "#m") != 0;
}

static inline number_outcome read_with_unit(const char *text, const notation *given,
                                            number_style *style, double *value)
{
    number_outcome outcome = read_digits(text, given, style, value);
    if (outcome != NOT_A_NUMBER) {
        style->has_bare = true;
        return needs_unit(style) && *value != 0 ? NOT_A_NUMBER : outcome;
    }
    measurement parts = {0};
    if (!unit_split(text, &parts) || !takes_unit(style, &parts.unit))
        return NOT_A_NUMBER;
    outcome = read_digits(parts.number, given, style, value);
    if (outcome != NOT_A_NUMBER)
        style->unit = parts.unit;
    return outcome;
}

/* Between commas, "1,5" may as well be a list, unless the column is known to hold numbers. */
number_outcome number_read(const char *text, const notation *given, number_style *style,
                           double *value)
{
    number_outcome outcome = read_with_unit(text, given, style, value);
    if (style->decimal != ',' || !style->is_shown || given->delimiter != ',' ||
        style->is_from_a_model)
        return outcome;
    *style = (number_style){.unit = style->unit, .has_bare = style->has_bare};
    return NOT_A_NUMBER;
}

void number_preview(const char *text, const notation *given, number_style *style)
{
    number_style tried = *style;
    if (number_read(text, given, &tried, &(double){0}) != NOT_A_NUMBER && tried.is_shown)
        show_mark(style, tried.decimal);
}

void number_style_settle(number_style *style, bool others_show_point, bool others_show_comma)
{
    if (!style->is_shown && others_show_point != others_show_comma)
        show_mark(style, others_show_point ? '.' : ',');
    else if (!style->is_shown && unit_implies_points(&style->unit))
        show_mark(style, '.');
}

/* With nothing to go by, 1.234 has a decimal point, but not with the semicolons or euros of those
 * who write decimal commas. */
bool number_style_is_doubtful(const number_style *style, const notation *given)
{
    return !style->is_shown && style->was_relied_on &&
           (style->has_commas || given->delimiter == ';' || strstr(style->unit.text, "\u20ac"));
}

/* What the column neither remembers nor has been shown must be the usual meaning. */
bool number_suits_known(const number_style *style, const notation *given, const column *known,
                        double value)
{
    if (number_style_of(known).decimal)
        return true;
    if (style->decimal == ',')
        return known->decimal == ',';
    bool suits_thousands = known->decimal == ',' || fabs(known->median) > sqrt(1000) * fabs(value);
    return given->delimiter != ';' || !suits_thousands;
}

/* A mark is taken for a thousands mark only where training had it as one. */
number_style number_style_of(const column *known)
{
    number_style style = {.unit = known->unit, .is_from_a_model = true};
    if (known->had_thousands_points || known->decimal == '.')
        style.decimal = known->had_thousands_points ? ',' : '.';
    return style;
}

void number_style_remember(const number_style *style, const notation *given, column *described)
{
    bool is_given = given->has_given_marks;
    char decimal = (char)(is_given ? given->decimal : style->decimal);
    bool has_commas = is_given ? given->thousands == ',' : style->has_commas;
    described->decimal = (char)(decimal == ',' || has_commas ? decimal : 0);
    described->had_thousands_points =
        is_given ? given->thousands == '.' : decimal == ',' && style->has_points;
    described->unit = style->unit;
}

number_style number_style_recall(const column *described)
{
    return (number_style){.unit = described->unit,
                          .decimal =
                              (char)(described->had_thousands_points ? ',' : described->decimal),
                          .has_commas = described->decimal != 0,
                          .has_points = described->had_thousands_points};
}
