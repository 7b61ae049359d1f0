/* Which records of a CSV file are rows of data, and which are units, totals or further headers. */
#include "src/table/parse/diagnosis.h"
#include "src/table/parse/units.h"
#include "src/table/read/csv_reader.h"

#include <inttypes.h>
#include <string.h>

static place place_of(const csv_reader *reader, const csv_record *record)
{
    return place_in(&reader->into->context, record->line);
}

static const char *text_at(const csv_reader *reader, const csv_record *record, size_t source)
{
    return splitter_field(&reader->splitter, record, reader->fields[source]);
}

/* NULL for a column that is not read. */
static interpreter *reader_of(const csv_reader *reader, size_t source)
{
    const collector *into = reader->into;
    return into->first_cell[source] < into->width ? &into->readers[into->first_cell[source]] : NULL;
}

/* A table whose columns are known is read once, so the head must show how its cells are meant. */
static void preview_head(const csv_reader *reader)
{
    for (size_t source = 0; source < reader->layout.column_count; source++)
        for (size_t r = 0; reader_of(reader, source) && r < head_count(&reader->splitter); r++)
            interpreter_preview(reader_of(reader, source),
                                text_at(reader, splitter_record(&reader->splitter, r), source));
    diagnose_marks(reader->into->readers, reader->into->width);
}

static bool fits_known_columns(const csv_reader *reader, const csv_record *record)
{
    for (size_t source = 0; source < reader->layout.column_count; source++) {
        const interpreter *known = reader_of(reader, source);
        const char *text = text_at(reader, record, source);
        if (strncmp(text, "---", 3) == 0 ||
            (known && known->kind != COLUMN_CATEGORY &&
             !notation_is_missing(&known->spelling, text, true) &&
             !interpreter_peek(known, &reader->into->context, known->kind, text, &(double){0})))
            return false;
    }
    return true;
}

static bool holds_only_missing(const csv_reader *reader, const csv_record *record)
{
    for (size_t source = 0; source < reader->layout.column_count; source++)
        if (!notation_is_missing(&reader->into->context.spelling, text_at(reader, record, source),
                                 true))
            return false;
    return true;
}

/* Words such as "unknown" may well be a row of data, whose prediction must not go missing. */
static bool names_a_unit(const csv_reader *reader, const csv_record *record)
{
    for (size_t source = 0; source < reader->layout.column_count; source++) {
        const char *text = text_at(reader, record, source);
        if (!notation_is_missing(&reader->into->context.spelling, text, true) &&
            !strpbrk(text, DIGITS) &&
            (strchr("([", *text) || strncmp(text, "---", 3) == 0 || unit_is_symbol(text)))
            return true;
    }
    return false;
}

static covey_status skip_units(csv_reader *reader, covey_error *error)
{
    const csv_record *first = splitter_record(&reader->splitter, 0);
    if (reader->into->wanted &&
        (fits_known_columns(reader, first) ||
         (reader->into->context.keeps_every_row && !names_a_unit(reader, first))))
        return COVEY_OK;
    listener_note(
        &reader->into->context.audience,
        "%s: this line has words or dashes where the rows below have values, and is skipped "
        "as a row of units",
        place_of(reader, first).text);
    TRY(collector_add_gap(reader->into, holds_only_missing(reader, first), error));
    splitter_drop(&reader->splitter, 1);
    return COVEY_OK;
}

covey_status csv_start_rows(csv_reader *reader, covey_error *error)
{
    const csv_layout *layout = &reader->layout;
    reader->fields = ARENA_ARRAY(&reader->memory, size_t, layout->column_count);
    reader->starts = ARENA_ARRAY(&reader->memory, size_t, layout->column_count);
    if (reader->memory.failed)
        return NO_MEMORY(error);
    for (uint32_t source = 0; source < layout->column_count; source++) {
        reader->fields[source] = layout->first_field + source;
        if (layout->has_distinct_header && *layout->columns[source].name)
            TRY(lexicon_add(&reader->names, layout->columns[source].name, source, error));
    }
    splitter_drop(&reader->splitter, layout->first_record);
    if (layout->may_start_with_units)
        TRY(skip_units(reader, error));
    if (reader->into->wanted)
        preview_head(reader);
    return COVEY_OK;
}

static size_t field_count(const csv_reader *reader)
{
    return reader->layout.first_field + reader->layout.column_count;
}

/* Compares a record with the header, and leaves in `starts` the field that names each column. R
 * writes no name for its index. */
static size_t match_names(csv_reader *reader, const csv_record *record, size_t *displaced)
{
    const csv_layout *layout = &reader->layout;
    size_t count = csv_count_fields(&reader->splitter, record, layout->column_count);
    size_t skipped = count > layout->column_count ? layout->first_field : 0, named = 0;
    memset(reader->starts, 0xff, layout->column_count * sizeof *reader->starts);
    for (size_t i = 0; skipped + i < count; i++) {
        const char *text = splitter_field(&reader->splitter, record, skipped + i);
        uint32_t source = (uint32_t)i;
        bool in_place = i < layout->column_count && strcmp(text, layout->columns[i].name) == 0;
        if ((!in_place && !csv_find_name(&reader->names, text, &source)) ||
            reader->starts[source] != SIZE_MAX)
            continue;
        reader->starts[source] = layout->first_field + i;
        *displaced += source != i;
        named++;
    }
    return named;
}

/* A survey's export may fill each ticked box with its column's name, so a row is not a header for
 * having some names in their own places. */
static covey_status follow_header(csv_reader *reader, const csv_record *record, bool *is_header,
                                  covey_error *error)
{
    size_t columns = reader->layout.column_count, displaced = 0;
    size_t named = match_names(reader, record, &displaced);
    *is_header = named == columns &&
                 csv_count_fields(&reader->splitter, record, columns) <= field_count(reader);
    if (!*is_header && displaced > 1 && 2 * named > columns && !reader->layout.has_numbers_as_names)
        return BAD_INPUT(error,
                         "%s: this line is another header, with other columns than the first. Give "
                         "all joined files the same columns.",
                         place_of(reader, record).text);
    if (!*is_header)
        return COVEY_OK;
    memcpy(reader->fields, reader->starts, columns * sizeof *reader->fields);
    reader->is_reordered = displaced > 0;
    sighting_add(&reader->repeated_headers, "", record->line);
    return COVEY_OK;
}

static covey_status check_field_count(const csv_reader *reader, const csv_record *record,
                                      covey_error *error)
{
    size_t expected = field_count(reader);
    size_t count = csv_count_fields(&reader->splitter, record, expected);
    if (count == expected)
        return COVEY_OK;
    const char *remedy = count < expected ? "Complete the row, or remove it if it is not data."
                                          : "Quote any field that holds the delimiter, or pass "
                                            "--delimiter if the fields are split wrongly.";
    if (reader->splitter.is_aligned)
        remedy = "Where spaces separate the columns, quote the names and cells that are blank or "
                 "hold a space, or save the table as CSV.";
    return BAD_INPUT(error, "%s: this row has %zu field%s, but the table has %zu. %s",
                     place_of(reader, record).text, count, count == 1 ? "" : "s", expected, remedy);
}

static const size_t *starts_of(csv_reader *reader, const csv_record *record)
{
    const size_t *starts = BUFFER_ITEMS(&reader->splitter.starts, size_t) + record->first;
    if (!reader->is_reordered)
        return starts + reader->layout.first_field;
    for (size_t source = 0; source < reader->layout.column_count; source++)
        reader->starts[source] = starts[reader->fields[source]];
    return reader->starts;
}

typedef enum { NO_LABEL, DOUBTFUL_LABEL, LABEL_OUT_OF_PLACE } totals_label;

/* "Total" is a level like any other if training saw it, an earlier row had it, or the user says. */
static totals_label label_of(const csv_reader *reader, const csv_record *record)
{
    if (reader->totals_are_data || !csv_is_labelled_as_totals(&reader->splitter, record))
        return NO_LABEL;
    size_t field = csv_first_filled(&reader->splitter, record);
    if (record->count < field_count(reader))
        return LABEL_OUT_OF_PLACE;
    for (size_t source = 0; source < reader->layout.column_count; source++) {
        const interpreter *holder =
            reader->fields[source] == field ? reader_of(reader, source) : NULL;
        if (!holder || holder->certainty == KIND_OPEN)
            continue;
        if (holder->kind != COLUMN_CATEGORY)
            return LABEL_OUT_OF_PLACE;
        if (lexicon_find(&holder->levels.spellings, text_at(reader, record, source),
                         &(uint32_t){0}) ||
            (holder->certainty == KIND_GIVEN && !holder->conforms))
            return NO_LABEL;
    }
    return DOUBTFUL_LABEL;
}

static covey_status judge_totals(csv_reader *reader, const csv_record *record, bool last,
                                 bool *are_totals, covey_error *error)
{
    totals_label label = label_of(reader, record);
    *are_totals = last && label == LABEL_OUT_OF_PLACE;
    if (*are_totals || (!last && label == NO_LABEL) || record->count < field_count(reader))
        return COVEY_OK;
    totals_evidence evidence = collector_weigh_totals(
        reader->into, (const char *)reader->splitter.texts.data, starts_of(reader, record));
    *are_totals = totals_are_evident(&evidence, label != NO_LABEL) ||
                  (last && label != NO_LABEL && totals_are_likely(&evidence));
    if (*are_totals && !last)
        return BAD_INPUT(error,
                         "%s: this row holds the totals of the rows above, and more rows follow. "
                         "Remove the rows of totals, or pass --categorical with the column of "
                         "their label if they are data.",
                         place_of(reader, record).text);
    return COVEY_OK;
}

/* In a table of one column, a blank line is a missing value. */
static covey_status feed_empty_lines(csv_reader *reader, const empty_lines *lines,
                                     covey_error *error)
{
    if (reader->hollow_rows.count == 0)
        reader->hollow_rows.position = lines->first_hollow_line;
    reader->hollow_rows.count += lines->hollow;
    uint64_t rows = lines->hollow + (field_count(reader) == 1 ? lines->blank : 0);
    return rows > 0 ? collector_add_gap(reader->into, rows, error) : COVEY_OK;
}

static covey_status feed_record(csv_reader *reader, const csv_record *record, bool last,
                                covey_error *error)
{
    collector *into = reader->into;
    bool is_header = false, are_totals = false;
    TRY(feed_empty_lines(reader, &record->above, error));
    if (csv_may_be_header(&reader->names, &reader->splitter, record))
        TRY(follow_header(reader, record, &is_header, error));
    if (is_header)
        return COVEY_OK;
    if (into->totals)
        TRY(judge_totals(reader, record, last, &are_totals, error));
    if (are_totals) {
        listener_note(&into->context.audience, "%s: the last row is skipped as a row of totals",
                      place_of(reader, record).text);
        return collector_add_gap(into, 1, error);
    }
    reader->totals_are_data |= csv_is_labelled_as_totals(&reader->splitter, record);
    TRY(check_field_count(reader, record, error));
    return collector_add_line(into, (const char *)reader->splitter.texts.data,
                              starts_of(reader, record), record->line, error);
}

covey_status csv_feed_records(csv_reader *reader, bool all, covey_error *error)
{
    csv_splitter *splitter = &reader->splitter;
    size_t ready = splitter_count(splitter) - (!all && splitter_count(splitter) > 0);
    for (size_t i = 0; i < ready; i++) {
        bool last = i + 1 == ready && csv_has_ended_well(reader);
        TRY(feed_record(reader, splitter_record(splitter, i), last, error));
    }
    splitter_drop(splitter, ready);
    if (!all)
        return COVEY_OK;
    TRY(feed_empty_lines(reader, &splitter->open.above, error));
    splitter->open.above = (empty_lines){0};
    return COVEY_OK;
}

void csv_tell_of_skipped_rows(const csv_reader *reader)
{
    const reading *context = &reader->into->context;
    if (reader->hollow_rows.count > 0 && !context->keeps_every_row)
        listener_note(&context->audience,
                      "%s: rows without any value (%" PRIu64 ") are skipped, such as this",
                      place_in(context, reader->hollow_rows.position).text,
                      reader->hollow_rows.count);
    if (reader->repeated_headers.count > 0)
        listener_note(&context->audience,
                      "%s: rows that repeat the header (%" PRIu64 ") are skipped, such as this",
                      place_in(context, reader->repeated_headers.position).text,
                      reader->repeated_headers.count);
}
