#include "src/table/parse/diagnosis.h"

#include "src/base/sizes.h"
#include "src/table/parse/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    LEVELS_EXAMINED = 4096,
    FEW_STRAYS = 2,        /* cells that are slips, rather than a level of their own */
    FITTING_PER_STRAY = 8, /* below this, the table is too small to tell */
    FEW_WORDS = 5,         /* distinct, such as "unknown" and "refused" among measurements */
    FEW_VALUES = 12,
    ROWS_PER_LEVEL = 4,
    MANY_VALUES = 20 /* distinct, more than a scale such as 0, 1, 2, 3+ has */
};

static bool are_slips(uint64_t strays, uint64_t fitting)
{
    return strays <= FEW_STRAYS && fitting >= FITTING_PER_STRAY * strays;
}

static covey_status refuse(const interpreter *reader, const reading *context, column_kind kind,
                           const sighting *stray, covey_error *error)
{
    return interpreter_refuse(reader, context, kind, stray->first.text, stray->position, error);
}

static bool has_numbers(const interpreter *reader)
{
    return reader->kind == COLUMN_NUMBER && reader->seen.strays.count == 0;
}

void diagnose_marks(interpreter *readers, size_t count)
{
    bool shows_point = false, shows_comma = false;
    for (const interpreter *reader = readers; reader < readers + count; reader++) {
        bool shows = has_numbers(reader) && reader->numbers.is_shown;
        shows_point |= shows && reader->numbers.decimal == '.';
        shows_comma |= shows && reader->numbers.decimal == ',';
    }
    for (interpreter *reader = readers; reader < readers + count; reader++)
        if (has_numbers(reader))
            number_style_settle(&reader->numbers, shows_point, shows_comma);
}

static covey_status check_order(const interpreter *reader, const reading *context,
                                covey_error *error)
{
    if (reader->seen.ambiguous.count > 0 && reader->dates.order == ORDER_UNKNOWN)
        return refuse(reader, context, COLUMN_DATE, &reader->seen.ambiguous, error);
    if (!date_may_start_with_year(&reader->dates))
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: the dates of column \"%s\" may start with the day or with the year. "
                     "Write them as 2024-01-31, or pass --ignore with its name.",
                     context->source, excerpt_of(reader->name).text);
}

/* Levels such as "5 stars" or 10-11-12 only happen to look like a measurement or a date. */
static bool may_be_chance(const interpreter *reader)
{
    const char *unit = reader->numbers.unit.text;
    return (*unit && !unit_is_symbol(unit)) || reader->dates.short_years[0] ||
           reader->dates.short_years[1];
}

static bool has_few_values(const column_sample *sample)
{
    double values[FEW_VALUES];
    size_t count = 0;
    for (size_t r = 0; r < sample->count; r++) {
        double cell = sample->cells[r * sample->stride];
        size_t i = 0;
        while (i < count && values[i] != cell)
            i++;
        if (i == FEW_VALUES && !isnan(cell))
            return false;
        if (i == count && !isnan(cell))
            values[count++] = cell;
    }
    return sample->count >= ROWS_PER_LEVEL * count;
}

covey_status diagnose_guess(interpreter *reader, const reading *context,
                            const column_sample *sample, bool *rescan, covey_error *error)
{
    bool is_guessed = reader->certainty == KIND_GUESSED && reader->kind != COLUMN_CATEGORY;
    if (reader->seen.strays.count > 0 ||
        (is_guessed && may_be_chance(reader) && has_few_values(sample))) {
        if (reader->certainty == KIND_GIVEN || /* by another part of a folder */
            (!may_be_chance(reader) && are_slips(reader->seen.strays.count, reader->seen.fitting)))
            return refuse(reader, context, reader->kind, &reader->seen.strays, error);
        reader->kind = COLUMN_CATEGORY;
        *rescan = true;
    } else if (reader->kind == COLUMN_NUMBER) {
        if (number_style_is_doubtful(&reader->numbers, &reader->spelling))
            return refuse(reader, context, COLUMN_NUMBER, &reader->seen.ambiguous, error);
        *rescan |= reader->numbers.was_wrong;
    } else if (reader->kind == COLUMN_DATE) {
        TRY(check_order(reader, context, error));
        *rescan |= date_settle_century(&reader->dates) || reader->seen.ambiguous.count > 0;
    } else {
        *rescan |= reader->seen.dropped_a_level;
    }
    return COVEY_OK;
}

typedef enum { FITTING, RESPELLED, DECORATED, WORD, SHAPE_COUNT } level_shape;

static level_shape shape_of(const interpreter *reader, column_kind kind, const char *text)
{
    double value;
    if (kind == COLUMN_DATE && date_is_suggested(text))
        return interpreter_peek(reader, kind, text, &value) ? FITTING : DECORATED;
    if (kind == COLUMN_DATE)
        return WORD;
    if (unit_suspected(text) && !notation_remedy(text))
        return DECORATED;
    if (interpreter_peek(reader, kind, text, &value))
        return FITTING;
    return notation_remedy(text) ? RESPELLED : WORD;
}

/* A category's levels, seen as a column of another kind would see them. */
typedef struct {
    uint64_t cells[SHAPE_COUNT], distinct[SHAPE_COUNT], all_cells;
    uint64_t resembling; /* cells of words that may be dates or times */
    sighting stray;
    const char *units[FEW_WORDS + 1];
    size_t unit_count;
} census;

static void count_unit(census *found, const char *unit)
{
    for (size_t i = 0; i < found->unit_count; i++)
        if (strcmp(found->units[i], unit) == 0)
            return;
    if (found->unit_count < COUNT_OF(found->units))
        found->units[found->unit_count++] = unit;
}

/* Digits with ever different letters, as in 4821KQ, are codes. */
static void discount_codes(census *found)
{
    if (found->unit_count <= FEW_WORDS)
        return;
    found->cells[WORD] += found->cells[DECORATED];
    found->distinct[WORD] += found->distinct[DECORATED];
    found->cells[DECORATED] = found->distinct[DECORATED] = 0;
}

static census take_census(const interpreter *reader, const reading *context, column_kind kind)
{
    census found = {0};
    const level_set *levels = &reader->levels;
    size_t count = size_min(BUFFER_COUNT(&levels->tallies, level_tally), LEVELS_EXAMINED);
    for (size_t i = 0; i < count; i++) {
        const level_tally *tally = &BUFFER_ITEMS(&levels->tallies, level_tally)[i];
        const char *text = level_text(levels, tally);
        if (notation_is_missing(&context->spelling, text, true))
            continue;
        level_shape shape = shape_of(reader, kind, text);
        found.cells[shape] += tally->count;
        found.distinct[shape]++;
        found.all_cells += tally->count;
        if (kind == COLUMN_DATE && shape == WORD && date_is_resembled(text))
            found.resembling += tally->count;
        if (kind == COLUMN_NUMBER && shape == DECORATED)
            count_unit(&found, unit_suspected(text));
        if (shape != FITTING && !interpreter_peek(reader, kind, text, &(double){0}))
            sighting_add(&found.stray, text, tally->first_position);
    }
    discount_codes(&found);
    return found;
}

static bool is_evidently_quantity(const census *found, column_kind kind)
{
    uint64_t numeric = found->cells[FITTING] + found->cells[RESPELLED];
    uint64_t values = found->distinct[FITTING] + found->distinct[RESPELLED];
    if (kind == COLUMN_NUMBER)
        values += found->distinct[DECORATED];
    if (found->cells[RESPELLED] > 0 && numeric * 20 >= found->all_cells * 19)
        return true;
    return are_slips(found->all_cells - found->cells[FITTING], found->cells[FITTING]) ||
           (values > MANY_VALUES && found->distinct[WORD] <= FEW_WORDS);
}

static covey_status judge_as(const interpreter *reader, const reading *context, column_kind kind,
                             const sighting *earlier_stray, covey_error *error)
{
    census found = take_census(reader, context, kind);
    const sighting *stray = found.stray.count > 0 ? &found.stray : earlier_stray;
    if (stray->count == 0 || found.all_cells == 0)
        return COVEY_OK;
    if (is_evidently_quantity(&found, kind))
        return refuse(reader, context, kind, stray, error);
    if ((found.cells[WORD] - found.resembling) * 2 <= found.all_cells)
        listener_warn(&context->audience,
                      "%s: column \"%s\" is read as categories, because \"%s\" is not a plain %s. "
                      "Pass --categorical with its name if that is meant.",
                      place_in(context, stray->position).text, excerpt_of(reader->name).text,
                      stray->first.text,
                      kind == COLUMN_DATE ? "date such as 2024-01-31" : "number");
    return COVEY_OK;
}

/* In lower case, without a closing full stop or repeated spaces. */
static excerpt fold(const char *text)
{
    excerpt folded;
    size_t length = 0;
    for (; *text && length + 1 < sizeof folded.text; text++)
        if (!(text[0] == ' ' && text[1] == ' ') && !(text[0] == '.' && !text[1]))
            folded.text[length++] =
                (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    folded.text[length] = '\0';
    return folded;
}

/* Levels such as "Red" and "red" may be meant to differ, so they are kept, but pointed out. */
static covey_status note_look_alikes(const interpreter *reader, const reading *context,
                                     lexicon *folded, covey_error *error)
{
    const level_set *levels = &reader->levels;
    const level_tally *tallies = BUFFER_ITEMS(&levels->tallies, level_tally);
    size_t count = BUFFER_COUNT(&levels->tallies, level_tally);
    for (uint32_t i = 0, twin; count <= LEVELS_EXAMINED && i < count; i++) {
        const char *text = level_text(levels, &tallies[i]);
        excerpt key = fold(text);
        if (strlen(text) < sizeof key.text && lexicon_find(folded, key.text, &twin)) {
            listener_note(
                &context->audience,
                "%s: column \"%s\" has both \"%s\" and \"%s\", which are kept as different levels",
                place_in(context, tallies[i].first_position).text, excerpt_of(reader->name).text,
                excerpt_of(level_text(levels, &tallies[twin])).text, text);
            break;
        }
        TRY(lexicon_add(folded, key.text, i, error));
    }
    return COVEY_OK;
}

covey_status diagnose_category(const interpreter *reader, const reading *context,
                               const sighting *stray, covey_error *error)
{
    if (reader->certainty != KIND_GUESSED)
        return COVEY_OK;
    TRY(judge_as(reader, context, COLUMN_NUMBER, stray, error));
    TRY(judge_as(reader, context, COLUMN_DATE, stray, error));
    lexicon folded = {0};
    covey_status status = note_look_alikes(reader, context, &folded, error);
    lexicon_release(&folded);
    return status;
}

static void warn_of_unseen(const interpreter *reader, const reading *context)
{
    const sighting *unseen = &reader->seen.unseen;
    listener_warn(
        &context->audience,
        "%s: column \"%s\" has \"%s\", %s. Such cells (%" PRIu64 ") count as a new level.",
        place_in(context, unseen->position).text, excerpt_of(reader->name).text, unseen->first.text,
        reader->conforms ? "which is not among the levels that the model knows"
                         : "which is beyond the levels that a column can have",
        unseen->count);
}

void diagnose_doubts(const interpreter *readers, size_t count, const reading *context)
{
    const interpreter *with_na = NULL;
    for (const interpreter *reader = readers; reader < readers + count; reader++) {
        if (reader->seen.unseen.count > 0 && !(reader->conforms && reader->levels.known->is_text))
            warn_of_unseen(reader, context);
        if (!with_na && reader->kind == COLUMN_CATEGORY && reader->seen.spelled_missing.count > 0)
            with_na = reader;
    }
    if (with_na && !with_na->conforms && context->spelling.na.count == 0)
        listener_note(&context->audience,
                      "%s: \"%s\" is read as missing, in column \"%s\" and any other. If it is a "
                      "real level, list the spellings of missing with --na, or pass --na ''.",
                      place_in(context, with_na->seen.spelled_missing.position).text,
                      with_na->seen.spelled_missing.first.text, excerpt_of(with_na->name).text);
}
