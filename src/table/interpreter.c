#include "src/table/interpreter.h"

#include "src/base/text.h"
#include "src/table/dates.h"

#include <math.h>
#include <string.h>

covey_status interpreter_set_spelling(interpreter *reader, const notation *spelling,
                                      text_list earlier_na, arena *memory, covey_error *error)
{
    reader->spelling = *spelling;
    if (spelling->na.count == 0)
        reader->spelling.na = earlier_na;
    const text_list *na = &reader->spelling.na;
    if (na->count == 0)
        return COVEY_OK;
    double *numbers = ARENA_ARRAY(memory, double, na->count);
    if (!numbers)
        return NO_MEMORY(error);
    for (size_t i = 0; i < na->count; i++)
        if (notation_read_number(spelling, na->items[i], &numbers[reader->na_number_count]))
            reader->na_number_count++;
    reader->na_numbers = numbers;
    return COVEY_OK;
}

covey_status interpreter_conform(interpreter *reader, const column *known, covey_error *error)
{
    reader->conforms = true;
    reader->certainty = KIND_GIVEN;
    reader->kind = known->kind;
    reader->order = known->order;
    return levels_adopt(&reader->levels, known, error);
}

static const char *remedy_for(const reading *context, column_kind kind, const char *text)
{
    if (kind == COLUMN_DATE && date_is_suggested(text))
        return "Write dates as 2024-01-31, which leaves no doubt about day, month and year.";
    if (kind == COLUMN_NUMBER && context->has_lines && notation_remedy(text))
        return notation_remedy(text);
    if (kind == COLUMN_NUMBER && notation_is_decorated(text))
        return "Write plain numbers such as -12.5, without units, brackets or other signs.";
    return "Correct it, remove the row if it holds units or totals, or pass --na with this text if "
           "it means missing.";
}

covey_status interpreter_refuse(const interpreter *reader, const reading *context, column_kind kind,
                                const char *text, uint64_t position, covey_error *error)
{
    TRY(reading_check_utf8(context, text, position, error));
    return BAD_INPUT(error, "%s: column \"%s\" holds %ss, but this row has \"%s\". %s%s",
                     place_in(context, position).text, excerpt_of(reader->name).text,
                     column_kind_name(kind), excerpt_of(text).text, remedy_for(context, kind, text),
                     reader->conforms ? ""
                                      : " --categorical reads a column as categories, and --ignore "
                                        "leaves it out.");
}

/* A known level comes before the spellings of missing, so a model trained with --na keeps its NA.
 */
static covey_status read_level(interpreter *reader, const reading *context, const char *text,
                               uint64_t position, double *cell, covey_error *error)
{
    if (levels_find(&reader->levels, text, cell))
        return COVEY_OK;
    if (!reader->literal && notation_is_missing(&reader->spelling, text, false)) {
        sighting_add(&reader->seen.spelled_missing, text, position);
        return COVEY_OK;
    }
    TRY(reading_check_utf8(context, text, position, error));
    TRY(levels_meet(&reader->levels, &reader->spelling, text, position, cell, error));
    if (*cell == UNSEEN_LEVEL)
        sighting_add(&reader->seen.unseen, text, position);
    return COVEY_OK;
}

static bool is_declared_missing(const interpreter *reader, double number)
{
    for (size_t i = 0; i < reader->na_number_count; i++)
        if (reader->na_numbers[i] == number)
            return true;
    return false;
}

static void watch_points(interpreter *reader, const char *text, uint64_t position)
{
    double value;
    if (reader->seen.has_decimal_point || !strchr(text, '.'))
        return;
    if (notation_read_number(&(notation){.decimal = ',', .thousands = '.'}, text, &value))
        sighting_add(&reader->seen.grouped, text, position);
    else
        reader->seen.has_decimal_point = true;
}

static bool has_leading_zero(const char *text)
{
    return text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

static bool read_number(interpreter *reader, const reading *context, const char *text,
                        uint64_t position, double *cell)
{
    if (!notation_read_number(&reader->spelling, text, cell)) {
        int truth = reader->conforms ? notation_truth(text) : -1;
        *cell = truth;
        return truth >= 0;
    }
    if (has_leading_zero(text))
        reader->seen.has_leading_zeros = true;
    if (context->doubts_points || reader->doubts_points)
        watch_points(reader, text, position);
    if (is_declared_missing(reader, *cell))
        *cell = NAN;
    return true;
}

static bool read_date(interpreter *reader, const char *text, uint64_t position, double *cell)
{
    if (reader->spelling.na.count > 0 && notation_is_missing(&reader->spelling, text, true))
        return false;
    date_outcome outcome = date_read(text, &reader->order, cell);
    if (outcome != DATE_AMBIGUOUS)
        return outcome == DATE_READ;
    sighting_add(&reader->seen.ambiguous, text, position);
    return !reader->conforms;
}

static covey_status read_quantity(interpreter *reader, const reading *context, const char *text,
                                  uint64_t position, double *cell, covey_error *error)
{
    if (reader->kind == COLUMN_NUMBER ? read_number(reader, context, text, position, cell)
                                      : read_date(reader, text, position, cell)) {
        reader->seen.fitting++;
        return COVEY_OK;
    }
    *cell = NAN;
    if (notation_is_missing(&reader->spelling, text, true))
        return COVEY_OK;
    if (reader->conforms)
        return interpreter_refuse(reader, context, reader->kind, text, position, error);
    sighting_add(&reader->seen.strays, text, position);
    return COVEY_OK;
}

static void guess_kind(interpreter *reader, const char *text, uint64_t position)
{
    double value;
    if (notation_is_missing(&reader->spelling, text, false)) {
        sighting_add(&reader->seen.spelled_missing, text, position);
        return;
    }
    if (notation_is_missing(&reader->spelling, text, true)) {
        reader->seen.dropped_a_level = true;
        return;
    }
    reader->certainty = KIND_GUESSED;
    if (notation_read_number(&reader->spelling, text, &value))
        reader->kind = COLUMN_NUMBER;
    else
        reader->kind = date_read(text, &reader->order, &value) ? COLUMN_DATE : COLUMN_CATEGORY;
}

covey_status interpret_text(interpreter *reader, const reading *context, const char *text,
                            uint64_t position, double *cell, covey_error *error)
{
    *cell = NAN;
    if (*text && reader->certainty == KIND_OPEN)
        guess_kind(reader, text, position);
    if (!*text || reader->certainty == KIND_OPEN)
        return COVEY_OK;
    if (reader->kind == COLUMN_CATEGORY)
        return read_level(reader, context, text, position, cell, error);
    return read_quantity(reader, context, text, position, cell, error);
}

covey_status interpret_number(interpreter *reader, const reading *context, double number,
                              uint64_t position, double *cell, covey_error *error)
{
    *cell = is_declared_missing(reader, number) ? NAN : number;
    if (reader->kind != COLUMN_CATEGORY || isnan(*cell))
        return COVEY_OK;
    return interpret_text(reader, context, text_from_number(number).text, position, cell, error);
}

shortcut interpreter_shortcut(const interpreter *reader, const reading *context)
{
    bool settled = reader->certainty != KIND_OPEN && !reader->conforms;
    return (shortcut){.numbers = settled && reader->kind == COLUMN_NUMBER,
                      .dates = settled && reader->kind == COLUMN_DATE,
                      .order = reader->order,
                      .but_points = context->doubts_points && !reader->seen.has_decimal_point,
                      .but_zeros = !reader->seen.has_leading_zeros};
}

static bool is_settled_date(const notation *spelling, date_order known, const char *text,
                            double *cell)
{
    date_order shown = known;
    return !(spelling->na.count > 0 && notation_is_missing(spelling, text, true)) &&
           date_read(text, &shown, cell) == DATE_READ && shown == known;
}

bool interpret_ahead(const interpreter *speller, shortcut allowed, const char *text, double *cell,
                     uint32_t *fitting)
{
    const notation *spelling = &speller->spelling;
    if (*text && allowed.numbers && notation_read_number(spelling, text, cell)) {
        if ((allowed.but_zeros && has_leading_zero(text)) ||
            (allowed.but_points && strchr(text, '.')))
            return false;
        if (is_declared_missing(speller, *cell))
            *cell = NAN;
        ++*fitting;
        return true;
    }
    if (*text && allowed.dates && is_settled_date(spelling, allowed.order, text, cell)) {
        ++*fitting;
        return true;
    }
    *cell = NAN;
    return !*text || allowed.ignored ||
           ((allowed.numbers || allowed.dates) && notation_is_missing(spelling, text, true));
}

bool interpreter_keeps_numbers(const interpreter *reader)
{
    return reader->kind != COLUMN_CATEGORY && reader->na_number_count == 0;
}

void interpreter_rewind(interpreter *reader)
{
    levels_release(&reader->levels);
    reader->seen = (observations){0};
}
