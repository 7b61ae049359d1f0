#include "src/table/parse/interpreter.h"

#include "src/base/text.h"
#include "src/table/parse/units.h"

#include <math.h>
#include <string.h>

covey_status interpreter_set_spelling(interpreter *reader, const notation *spelling,
                                      text_list earlier_na, arena *memory, covey_error *error)
{
    reader->spelling = *spelling;
    size_t count = spelling->na.count + earlier_na.count;
    if (count == 0)
        return COVEY_OK;
    const char **texts = ARENA_ARRAY(memory, const char *, count);
    double *numbers = ARENA_ARRAY(memory, double, count);
    if (memory->failed)
        return NO_MEMORY(error);
    char decimal = (char)(spelling->has_given_marks ? spelling->decimal : reader->numbers.decimal);
    for (size_t i = 0; i < count; i++) {
        texts[i] =
            i < earlier_na.count ? earlier_na.items[i] : spelling->na.items[i - earlier_na.count];
        reader->na_number_count +=
            notation_read_na(decimal, texts[i], &numbers[reader->na_number_count]);
    }
    reader->spelling.na = (text_list){texts, count};
    reader->na_numbers = numbers;
    return COVEY_OK;
}

covey_status interpreter_conform(interpreter *reader, const column *known, const notation *given,
                                 arena *memory, covey_error *error)
{
    reader->conforms = true;
    reader->certainty = KIND_GIVEN;
    reader->kind = known->kind;
    reader->numbers = number_style_of(known);
    reader->dates = date_style_of(known);
    TRY(interpreter_set_spelling(reader, given, known->na, memory, error));
    reader->spelling.only_listed_na = known->na.count > 0;
    return levels_adopt(&reader->levels, known, error);
}

void interpreter_inherit(interpreter *reader, const column *origin, const notation *given)
{
    reader->dates.order = origin->order;
    reader->numbers = number_style_recall(origin);
    reader->seen.has_leading_zeros = origin->had_leading_zeros;
    if (origin->missing_word && !text_list_has(given->na, origin->missing_word))
        reader->seen.imported_missing =
            (sighting){origin->missing_word_count, 0, excerpt_of(origin->missing_word)};
}

static const char *remedy_for(const interpreter *reader, const reading *context, column_kind kind,
                              const char *text)
{
    if (kind == COLUMN_DATE && date_is_suggested(text))
        return "Write dates as 2024-01-31, which leaves no doubt about day, month and year.";
    measurement parts;
    bool has_unit = unit_split(text, &parts);
    bool fits_unit = strcmp(has_unit ? parts.unit.text : "", reader->numbers.unit.text) == 0;
    const char *other_marks = notation_remedy(has_unit ? parts.number : text);
    if (kind == COLUMN_NUMBER && fits_unit && context->has_lines && other_marks)
        return other_marks;
    if (kind == COLUMN_NUMBER && (unit_suspected(text) || other_marks))
        return reader->conforms
                   ? "Write numbers in the unit that they had in training, without other signs."
                   : "Write plain numbers such as -12.5, or give them all one unit and no other "
                     "signs.";
    return "Correct it, remove the row if it holds units or totals, or pass --na with this text if "
           "it means missing.";
}

covey_status interpreter_refuse(const interpreter *reader, const reading *context, column_kind kind,
                                const char *text, uint64_t position, covey_error *error)
{
    TRY(reading_check_utf8(context, text, position, error));
    return BAD_INPUT(error, "%s: column \"%s\" holds %ss, but this row has \"%s\". %s%s",
                     place_in(context, position).text, excerpt_of(reader->name).text,
                     column_kind_name(kind), excerpt_of(text).text,
                     remedy_for(reader, context, kind, text),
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
    if (notation_is_missing(&reader->spelling, text, false)) {
        sighting_add(&reader->seen.spelled_missing, text, position);
        return COVEY_OK;
    }
    TRY(reading_check_utf8(context, text, position, error));
    TRY(levels_meet(&reader->levels, &reader->spelling, text, position, cell, error));
    if (*cell == UNSEEN_LEVEL)
        sighting_add(&reader->seen.unseen, text, position);
    return COVEY_OK;
}

static bool is_among(const double *numbers, size_t count, double number)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

static bool is_declared_missing(const interpreter *reader, double number)
{
    return is_among(reader->na_numbers, reader->na_number_count, number);
}

static bool has_leading_zero(const char *text)
{
    return text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

static bool read_number(interpreter *reader, const char *text, uint64_t position, double *cell)
{
    number_outcome outcome = number_read(text, &reader->spelling, &reader->numbers, cell);
    if (outcome == NOT_A_NUMBER) {
        int truth = reader->conforms ? notation_truth(text) : -1;
        *cell = truth;
        return truth >= 0;
    }
    if (outcome == NUMBER_AMBIGUOUS)
        sighting_add(&reader->seen.ambiguous, text, position);
    if (reader->conforms &&
        (reader->numbers.was_wrong ||
         (outcome == NUMBER_AMBIGUOUS &&
          !number_suits_known(&reader->numbers, &reader->spelling, reader->levels.known, *cell))))
        return false;
    if (has_leading_zero(text))
        reader->seen.has_leading_zeros = true;
    if (is_declared_missing(reader, *cell))
        *cell = NAN;
    return true;
}

static bool read_date(interpreter *reader, const char *text, uint64_t position, double *cell)
{
    date_outcome outcome = date_read(text, &reader->dates, cell);
    if (outcome != DATE_AMBIGUOUS)
        return outcome == DATE_READ;
    sighting_add(&reader->seen.ambiguous, text, position);
    return !reader->conforms;
}

bool interpreter_peek(const interpreter *reader, column_kind kind, const char *text, double *value)
{
    number_style numbers = reader->numbers;
    date_style dates = reader->dates;
    return kind == COLUMN_DATE
               ? date_read(text, &dates, value) != NOT_A_DATE
               : number_read(text, &reader->spelling, &numbers, value) != NOT_A_NUMBER;
}

void interpreter_preview(interpreter *reader, const char *text)
{
    if (text_list_has(reader->spelling.na, text))
        return;
    if (reader->kind == COLUMN_DATE)
        date_read(text, &reader->dates, &(double){0});
    if (reader->kind == COLUMN_NUMBER)
        number_preview(text, &reader->spelling, &reader->numbers);
}

static covey_status read_quantity(interpreter *reader, const reading *context, const char *text,
                                  uint64_t position, double *cell, covey_error *error)
{
    if (text_list_has(reader->spelling.na, text))
        return COVEY_OK;
    if (reader->kind == COLUMN_NUMBER ? read_number(reader, text, position, cell)
                                      : read_date(reader, text, position, cell)) {
        reader->seen.fitting++;
        return COVEY_OK;
    }
    *cell = NAN;
    if (notation_is_missing(&reader->spelling, text, true) ||
        (context->keeps_every_row && notation_is_totals_label(text)))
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
    if (interpreter_peek(reader, COLUMN_DATE, text, &value))
        reader->kind = COLUMN_DATE;
    else if (!interpreter_peek(reader, COLUMN_NUMBER, text, &value))
        reader->kind = COLUMN_CATEGORY;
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

shortcut interpreter_shortcut(const interpreter *reader)
{
    const column *known = reader->conforms ? reader->levels.known : NULL;
    bool settled = reader->certainty != KIND_OPEN && reader->seen.strays.count == 0 &&
                   !(known && reader->numbers.was_wrong);
    return (shortcut){
        .numbers = settled && reader->kind == COLUMN_NUMBER,
        .dates = settled && reader->kind == COLUMN_DATE,
        .levels = settled && reader->kind == COLUMN_CATEGORY,
        .words = known && column_is_text_alone(known),
        .but_doubts = known && !number_suits_known(&reader->numbers, &reader->spelling, known, 0),
        .order = reader->dates.order,
        .but_zeros = !reader->seen.has_leading_zeros,
        .style = reader->numbers};
}

void speller_write(const interpreter *reader, buffer *out)
{
    notation plain = reader->spelling;
    plain.na.items = NULL;
    buffer_put(out, &plain, 1, sizeof plain);
    for (size_t i = 0; i < plain.na.count; i++)
        buffer_put_string(out, reader->spelling.na.items[i]);
    buffer_put_sized(out, reader->na_numbers, reader->na_number_count * sizeof(double));
}

speller speller_read(cursor *in, arena *memory)
{
    notation spelling;
    cursor_copy(in, &spelling, sizeof spelling);
    if (spelling.na.count > 0)
        spelling.na.items = ARENA_ARRAY(memory, const char *, spelling.na.count);
    for (size_t i = 0; spelling.na.items && i < spelling.na.count; i++)
        spelling.na.items[i] = cursor_string(in);
    cursor numbers = cursor_sized(in);
    return (speller){spelling, (const void *)numbers.next, numbers.left / sizeof(double)};
}

static bool is_settled_number(const speller *spelled, const shortcut *allowed, const char *text,
                              double *cell)
{
    number_style style = allowed->style;
    number_outcome outcome = number_read(text, &spelled->spelling, &style, cell);
    if (outcome == NOT_A_NUMBER || (outcome == NUMBER_AMBIGUOUS && allowed->but_doubts))
        return false;
    if (is_among(spelled->na_numbers, spelled->na_number_count, *cell))
        *cell = NAN;
    return memcmp(&style, &allowed->style, sizeof style) == 0 &&
           !(allowed->but_zeros && has_leading_zero(text));
}

static bool is_settled_date(date_order known, const char *text, double *cell)
{
    date_style style = {.order = known};
    return date_read(text, &style, cell) == DATE_READ && style.order == known &&
           !style.short_years[0] && !style.short_years[1];
}

bool interpret_ahead(const speller *spelled, const shortcut *allowed, const char *text,
                     double *cell, uint32_t *fitting)
{
    const notation *spelling = &spelled->spelling;
    if (*text && !text_list_has(spelling->na, text) &&
        ((allowed->numbers && is_settled_number(spelled, allowed, text, cell)) ||
         (allowed->dates && is_settled_date(allowed->order, text, cell)))) {
        ++*fitting;
        return true;
    }
    *cell = NAN;
    if (*text && allowed->words) {
        *cell = notation_is_missing(spelling, text, false) ? NAN : UNSEEN_LEVEL;
        return text_is_utf8(text);
    }
    return !*text ||
           ((allowed->numbers || allowed->dates) && notation_is_missing(spelling, text, true));
}

/* A spelling of missing such as "1" turns into a level once "1.0" has been met. */
bool interpret_repeats(const speller *spelled, const char *text)
{
    return !text_list_has(spelled->spelling.na, text) ||
           (text_is_ascii(text) && !strpbrk(text, DIGITS) && notation_truth(text) < 0);
}

void interpret_again(interpreter *reader, double cell, uint64_t times)
{
    if (isnan(cell))
        reader->seen.spelled_missing.count += times;
    else if (cell == UNSEEN_LEVEL)
        reader->seen.unseen.count += times;
    else if (!reader->levels.known)
        BUFFER_ITEMS(&reader->levels.tallies, level_tally)[(size_t)cell].count += times;
}

bool interpreter_keeps_numbers(const interpreter *reader)
{
    return reader->kind != COLUMN_CATEGORY && reader->na_number_count == 0;
}

void interpreter_rewind(interpreter *reader)
{
    levels_release(&reader->levels);
    reader->seen = (observations){0};
    reader->numbers.was_relied_on = reader->numbers.was_wrong = false;
}
