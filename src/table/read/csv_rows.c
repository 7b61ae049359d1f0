#include "src/table/read/csv_rows.h"

#include "src/table/parse/diagnosis.h"
#include "src/table/parse/units.h"

#include <inttypes.h>
#include <string.h>

static place place_of(const csv_rows *self, const csv_record *record)
{
    return place_in(&self->into->context, record->line);
}

static const char *text_at(const csv_rows *self, const csv_record *record, size_t source)
{
    return splitter_field(&self->splitter, record, self->fields[source]);
}

/* NULL for a column that is not read. */
static interpreter *reader_of(const csv_rows *self, size_t source)
{
    const collector *into = self->into;
    return into->first_cell[source] < into->width ? &into->readers[into->first_cell[source]] : NULL;
}

/* A table whose columns are known is read once, so the head must show how its cells are meant. */
static void preview_head(const csv_rows *self)
{
    for (size_t source = 0; source < self->layout.column_count; source++)
        for (size_t r = 0; reader_of(self, source) && r < head_count(&self->splitter); r++)
            interpreter_preview(reader_of(self, source),
                                text_at(self, splitter_record(&self->splitter, r), source));
    diagnose_marks(self->into->readers, self->into->width);
}

static bool fits_known_columns(const csv_rows *self, const csv_record *record)
{
    for (size_t source = 0; source < self->layout.column_count; source++) {
        const interpreter *known = reader_of(self, source);
        const char *text = text_at(self, record, source);
        if (strncmp(text, "---", 3) == 0 ||
            (known && known->kind != COLUMN_CATEGORY &&
             !notation_is_missing(&known->spelling, text, true) &&
             !interpreter_peek(known, known->kind, text, &(double){0})))
            return false;
    }
    return true;
}

static bool holds_only_missing(const csv_rows *self, const csv_record *record)
{
    for (size_t source = 0; source < self->layout.column_count; source++)
        if (!notation_is_missing(&self->into->context.spelling, text_at(self, record, source),
                                 true))
            return false;
    return true;
}

/* Words such as "unknown" may well be a row of data, whose prediction must not go missing. */
static bool names_a_unit(const csv_rows *self, const csv_record *record)
{
    for (size_t source = 0; source < self->layout.column_count; source++) {
        const char *text = text_at(self, record, source);
        if (!notation_is_missing(&self->into->context.spelling, text, true) &&
            !strpbrk(text, DIGITS) &&
            (strchr("([", *text) || strncmp(text, "---", 3) == 0 || unit_is_symbol(text)))
            return true;
    }
    return false;
}

static covey_status skip_units(csv_rows *self, covey_error *error)
{
    const csv_record *first = splitter_record(&self->splitter, 0);
    if (self->into->wanted && (fits_known_columns(self, first) ||
                               (self->into->context.keeps_every_row && !names_a_unit(self, first))))
        return COVEY_OK;
    listener_note(
        &self->into->context.audience,
        "%s: this line has words or dashes where the rows below have values, and is skipped "
        "as a row of units",
        place_of(self, first).text);
    TRY(collector_add_gap(self->into, holds_only_missing(self, first), error));
    splitter_drop(&self->splitter, 1);
    return COVEY_OK;
}

covey_status csv_start_rows(csv_rows *self, covey_error *error)
{
    collector *into = self->into;
    csv_layout *layout = &self->layout;
    if (splitter_count(&self->splitter) == 0)
        return BAD_INPUT(error, "%s is empty", into->context.source);
    TRY(csv_find_layout(&self->splitter, &into->context, !into->options->no_header, &self->memory,
                        layout, error));
    TRY(match_columns(into, layout->columns, layout->column_count, error));
    self->fields = ARENA_ARRAY(&self->memory, size_t, layout->column_count);
    self->named_fields = ARENA_ARRAY(&self->memory, size_t, layout->column_count);
    self->texts = ARENA_ARRAY(&self->memory, const char *, layout->column_count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (uint32_t source = 0; source < layout->column_count; source++) {
        self->fields[source] = layout->first_field + source;
        if (layout->has_distinct_header && *layout->columns[source].name)
            TRY(lexicon_add(&self->names, layout->columns[source].name, source, error));
    }
    splitter_drop(&self->splitter, layout->first_record);
    if (layout->may_start_with_units)
        TRY(skip_units(self, error));
    if (into->wanted)
        preview_head(self);
    return COVEY_OK;
}

static size_t field_count(const csv_rows *self)
{
    return self->layout.first_field + self->layout.column_count;
}

/* Compares a record with the header, and sets `named_fields`. R writes no name for its index. */
static size_t match_names(csv_rows *self, const csv_record *record, size_t *displaced)
{
    const csv_layout *layout = &self->layout;
    size_t count = csv_count_fields(&self->splitter, record, layout->column_count);
    size_t skipped = count > layout->column_count ? layout->first_field : 0, named = 0;
    memset(self->named_fields, 0xff, layout->column_count * sizeof *self->named_fields);
    for (size_t i = 0; skipped + i < count; i++) {
        const char *text = splitter_field(&self->splitter, record, skipped + i);
        uint32_t source = (uint32_t)i;
        bool in_place = i < layout->column_count && strcmp(text, layout->columns[i].name) == 0;
        if ((!in_place && !csv_find_name(&self->names, text, &source)) ||
            self->named_fields[source] != SIZE_MAX)
            continue;
        self->named_fields[source] = layout->first_field + i;
        *displaced += source != i;
        named++;
    }
    return named;
}

/* A survey's export may fill each ticked box with its column's name, so a row is not a header for
 * having some names in their own places. */
static covey_status follow_header(csv_rows *self, const csv_record *record, bool *is_header,
                                  covey_error *error)
{
    size_t columns = self->layout.column_count, displaced = 0;
    size_t named = match_names(self, record, &displaced);
    *is_header =
        named == columns && csv_count_fields(&self->splitter, record, columns) <= field_count(self);
    if (!*is_header && displaced > 1 && 2 * named > columns && !self->layout.has_numbers_as_names)
        return BAD_INPUT(error,
                         "%s: this line is another header, with other columns than the first. Give "
                         "all joined files the same columns.",
                         place_of(self, record).text);
    if (!*is_header)
        return COVEY_OK;
    memcpy(self->fields, self->named_fields, columns * sizeof *self->fields);
    self->is_reordered = displaced > 0;
    sighting_add(&self->repeated_headers, "", record->line);
    return COVEY_OK;
}

static covey_status check_field_count(const csv_rows *self, const csv_record *record,
                                      covey_error *error)
{
    size_t expected = field_count(self);
    size_t count = csv_count_fields(&self->splitter, record, expected);
    if (count == expected)
        return COVEY_OK;
    const char *remedy = count < expected ? "Complete the row, or remove it if it is not data."
                                          : "Quote any field that holds the delimiter, or pass "
                                            "--delimiter if the fields are split wrongly.";
    if (self->splitter.is_aligned)
        remedy = "Where spaces separate the columns, quote the names and cells that are blank or "
                 "hold a space, or save the table as CSV.";
    return BAD_INPUT(error, "%s: this row has %zu field%s, but the table has %zu. %s",
                     place_of(self, record).text, count, count == 1 ? "" : "s", expected, remedy);
}

static const char *const *texts_of(const csv_rows *self, const csv_record *record)
{
    for (size_t source = 0; source < self->layout.column_count; source++)
        self->texts[source] = text_at(self, record, source);
    return self->texts;
}

typedef enum { NO_LABEL, DOUBTFUL_LABEL, LABEL_OUT_OF_PLACE } totals_label;

/* "Total" is a level like any other if training saw it, an earlier row had it, or the user says. */
static totals_label label_of(const csv_rows *self, const csv_record *record)
{
    size_t field = csv_first_filled(&self->splitter, record);
    if (record->count < field_count(self))
        return LABEL_OUT_OF_PLACE;
    for (size_t source = 0; source < self->layout.column_count; source++) {
        const interpreter *holder = self->fields[source] == field ? reader_of(self, source) : NULL;
        if (!holder || holder->certainty == KIND_OPEN)
            continue;
        if (holder->kind != COLUMN_CATEGORY)
            return LABEL_OUT_OF_PLACE;
        if (lexicon_find(&holder->levels.spellings, text_at(self, record, source),
                         &(uint32_t){0}) ||
            (holder->certainty == KIND_GIVEN && !holder->conforms))
            return NO_LABEL;
    }
    return DOUBTFUL_LABEL;
}

static covey_status judge_totals(csv_rows *self, const csv_record *record, totals_label label,
                                 bool last, bool *are_totals, covey_error *error)
{
    *are_totals = last && label == LABEL_OUT_OF_PLACE;
    if (*are_totals || (!last && label == NO_LABEL) || record->count < field_count(self))
        return COVEY_OK;
    totals_evidence evidence = collector_weigh_totals(self->into, texts_of(self, record));
    *are_totals = totals_are_evident(&evidence, label != NO_LABEL) ||
                  (last && label != NO_LABEL && totals_are_likely(&evidence));
    if (*are_totals && !last)
        return BAD_INPUT(error,
                         "%s: this row holds the totals of the rows above, and more rows follow. "
                         "Remove the rows of totals, or pass --categorical with the column of "
                         "their label if they are data.",
                         place_of(self, record).text);
    return COVEY_OK;
}

static covey_status feed_empty_lines(csv_rows *self, const empty_lines *lines, covey_error *error)
{
    if (self->hollow_rows.count == 0)
        self->hollow_rows.position = lines->first_hollow_line;
    self->hollow_rows.count += lines->hollow;
    uint64_t rows = empty_rows(lines, field_count(self));
    return rows > 0 ? collector_add_gap(self->into, rows, error) : COVEY_OK;
}

static covey_status feed_record(csv_rows *self, const csv_record *record, bool last,
                                covey_error *error)
{
    collector *into = self->into;
    bool is_header = false, are_totals = false;
    TRY(feed_empty_lines(self, &record->above, error));
    if (csv_may_be_header(&self->names, &self->splitter, record))
        TRY(follow_header(self, record, &is_header, error));
    if (is_header)
        return COVEY_OK;
    bool is_labelled = !self->totals_are_data && csv_is_labelled_as_totals(&self->splitter, record);
    if (into->totals)
        TRY(judge_totals(self, record, is_labelled ? label_of(self, record) : NO_LABEL, last,
                         &are_totals, error));
    if (are_totals) {
        listener_note(&into->context.audience, "%s: the last row is skipped as a row of totals",
                      place_of(self, record).text);
        return collector_add_gap(into, 1, error);
    }
    self->totals_are_data |= is_labelled;
    TRY(check_field_count(self, record, error));
    return collector_add_line(into, texts_of(self, record), record->line, error);
}

covey_status csv_feed_records(csv_rows *self, bool all, bool are_last, covey_error *error)
{
    csv_splitter *splitter = &self->splitter;
    size_t ready = splitter_count(splitter) - (!all && splitter_count(splitter) > 0);
    for (size_t i = 0; i < ready; i++)
        TRY(feed_record(self, splitter_record(splitter, i), are_last && i + 1 == ready, error));
    splitter_drop(splitter, ready);
    if (!all)
        return COVEY_OK;
    TRY(feed_empty_lines(self, &splitter->open.above, error));
    splitter->open.above = (empty_lines){0};
    return COVEY_OK;
}

void csv_tell_of_skipped_rows(const csv_rows *self)
{
    const reading *context = &self->into->context;
    if (self->hollow_rows.count > 0 && !context->keeps_every_row)
        listener_note(&context->audience,
                      "%s: rows without any value (%" PRIu64 ") are skipped, such as this",
                      place_in(context, self->hollow_rows.position).text, self->hollow_rows.count);
    if (self->repeated_headers.count > 0)
        listener_note(&context->audience,
                      "%s: rows that repeat the header (%" PRIu64 ") are skipped, such as this",
                      place_in(context, self->repeated_headers.position).text,
                      self->repeated_headers.count);
}

void csv_rows_release(csv_rows *self)
{
    splitter_release(&self->splitter);
    lexicon_release(&self->names);
    arena_release(&self->memory);
}
