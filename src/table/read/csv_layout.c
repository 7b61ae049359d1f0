#include "src/table/read/csv_layout.h"

#include "src/base/sizes.h"
#include "src/table/parse/units.h"

#include <string.h>
#include <strings.h>

enum { FEWEST_NAMED_ROWS = 4 };

typedef enum { FIELD_MISSING, FIELD_QUANTITY, FIELD_WORD } field_sort;

/* What the head shows of the table's columns. */
typedef struct {
    const csv_splitter *head;
    const reading *context;
    size_t records, width;
    size_t used; /* columns up to the last that holds anything */
    bool *holds_quantities;
} outline;

static const char *field_at(const outline *seen, size_t record, size_t field)
{
    return splitter_field(seen->head, splitter_record(seen->head, record), field);
}

static field_sort sort_of(const outline *seen, size_t record, size_t field)
{
    const char *text = field_at(seen, record, field);
    double value;
    if (notation_read_number(&seen->context->spelling, text, &value))
        return FIELD_QUANTITY;
    if (notation_is_missing(&seen->context->spelling, text, true))
        return FIELD_MISSING;
    bool is_measurement = record > 0 && unit_split(text, &(measurement){0});
    return is_measurement || notation_remedy(text) || date_is_suggested(text) ? FIELD_QUANTITY
                                                                              : FIELD_WORD;
}

/* Kinds are judged on the later half of the head, which is likely to be data. */
static void trace_columns(outline *seen)
{
    for (size_t field = 0; field < seen->width; field++) {
        size_t count[FIELD_WORD + 1] = {0};
        for (size_t r = 0; r < seen->records; r++) {
            if (*field_at(seen, r, field))
                seen->used = field + 1;
            if (r > 0 && r >= seen->records / 2)
                count[sort_of(seen, r, field)]++;
        }
        seen->holds_quantities[field] = count[FIELD_QUANTITY] > count[FIELD_WORD];
    }
}

/* How a record fills the columns of numbers and dates, and how many others it fills. */
typedef struct {
    size_t quantities, words, others;
} record_profile;

static record_profile profile_of(const outline *seen, size_t record)
{
    record_profile found = {0};
    for (size_t field = 0; record < seen->records && field < seen->width; field++) {
        field_sort sort = sort_of(seen, record, field);
        found.quantities += seen->holds_quantities[field] && sort == FIELD_QUANTITY;
        found.words += seen->holds_quantities[field] && sort == FIELD_WORD;
        found.others += !seen->holds_quantities[field] && sort != FIELD_MISSING;
    }
    return found;
}

static bool is_title(const outline *seen, size_t record)
{
    const csv_record *fields = splitter_record(seen->head, record);
    bool lacks_only_index = !*field_at(seen, record, 0) && fields->filled + 1 == seen->used;
    return strncasecmp(field_at(seen, record, 0), "sep=", 4) == 0 ||
           (2 * fields->filled <= seen->used && !lacks_only_index);
}

/* Names of groups leave gaps or repeat themselves. */
static bool names_every_column(const outline *seen, size_t record)
{
    for (size_t field = 1; field < seen->used; field++)
        if (strcmp(field_at(seen, record, field), field_at(seen, record, field - 1)) == 0)
            return false;
    return splitter_record(seen->head, record)->filled >= seen->used;
}

static bool is_remark(const outline *seen, size_t record)
{
    return *field_at(seen, record, 0) == '#' || splitter_record(seen->head, record)->is_remark;
}

/* Lines that start with "#" are comments, unless the header is one of them, as from NumPy. */
static size_t count_comments(const outline *seen)
{
    size_t count = 0, last = seen->records - 1;
    if (is_remark(seen, last) || profile_of(seen, last).quantities == 0)
        return 0; /* rows of data could pass for comments */
    while (is_remark(seen, count) && profile_of(seen, count).quantities == 0)
        count++;
    record_profile next = profile_of(seen, count);
    bool header_follows = next.words > 0 && next.quantities == 0 && names_every_column(seen, count);
    return count - (count > 0 && !header_follows);
}

/* The first record that is not a title, unless a fuller row of words follows before any data. */
static size_t find_header(const outline *seen)
{
    size_t header = count_comments(seen);
    while (header < seen->records && is_title(seen, header))
        header++;
    if (header == seen->records)
        return 0;
    size_t fuller = header;
    while (fuller < seen->records && !names_every_column(seen, fuller))
        fuller++;
    record_profile found = profile_of(seen, fuller);
    bool past_data = fuller > header + 1 && profile_of(seen, fuller - 1).quantities > 1;
    return found.words > 0 && found.quantities == 0 && !past_data ? fuller : header;
}

/* A stray delimiter makes a field too many as well, and so does the space within a cell of aligned
 * columns. R quotes its names or counts from 1, and pandas indents the header. */
static bool leaves_room_for_row_names(const outline *seen, size_t header)
{
    size_t last = seen->records - 1;
    if (seen->head->has_quotes || (!seen->head->is_aligned && last - header >= FEWEST_NAMED_ROWS))
        return true;
    for (size_t field = 0; field + 1 < seen->width; field++)
        if (date_is_suggested(field_at(seen, last, field)) &&
            strchr(field_at(seen, last, field + 1), ':'))
            return false;
    size_t end_of_name =
        splitter_record(seen->head, last)->indent + strlen(field_at(seen, last, 0));
    return splitter_record(seen->head, header)->indent >= end_of_name ||
           (last > header + 1 && strcmp(field_at(seen, header + 1, 0), "1") == 0 &&
            strcmp(field_at(seen, header + 2, 0), "2") == 0);
}

/* R's write.table() gives the header no field for the row names, which are unique. */
static bool starts_with_row_names(const outline *seen, size_t header)
{
    if (splitter_record(seen->head, header)->count + 1 != seen->used ||
        !leaves_room_for_row_names(seen, header))
        return false;
    for (size_t r = header + 1; r < seen->records; r++) {
        const char *name = field_at(seen, r, 0);
        if (sort_of(seen, r, 0) == FIELD_QUANTITY && strpbrk(name, ".,"))
            return false;
        for (size_t earlier = header + 1; earlier < r; earlier++)
            if (strcmp(name, field_at(seen, earlier, 0)) == 0)
                return false;
    }
    return true;
}

/* pandas numbers the columns that have no names, and years are names too. */
static bool counts_upwards(const outline *seen, size_t record)
{
    double value, last = 0;
    size_t count = 0;
    for (size_t field = 0; field < seen->width; field++) {
        if (!notation_read_number(&seen->context->spelling, field_at(seen, record, field), &value))
            continue;
        if (count++ > 0 && value != last + 1)
            return false;
        last = value;
    }
    return count > 1 && (last + 1 == (double)count || last > 1000);
}

static bool recurs_below(const outline *seen, size_t record, size_t field)
{
    for (size_t r = record + 1; r < seen->records; r++)
        if (strcmp(field_at(seen, r, field), field_at(seen, record, field)) == 0)
            return true;
    return false;
}

/* Without numbers, a row of data shows itself by words that are levels of their columns. */
static bool looks_like_data(const outline *seen, size_t record)
{
    record_profile found = profile_of(seen, record);
    if (found.words > 0 || found.quantities > 0)
        return found.words == 0 && !counts_upwards(seen, record);
    size_t levels = 0;
    for (size_t field = 0; field < seen->width; field++)
        levels += sort_of(seen, record, field) == FIELD_WORD && recurs_below(seen, record, field);
    return 2 * levels > found.others;
}

/* The units of columns that have none, or a rule below the names. */
static bool holds_only_dashes(const outline *seen, size_t record)
{
    if (record + 1 >= seen->records)
        return false;
    for (size_t field = 0; field < seen->width; field++) {
        const char *text = field_at(seen, record, field);
        if (text[strspn(text, "-")])
            return false;
    }
    return true;
}

static bool holds_units(const outline *seen, size_t record)
{
    record_profile found = profile_of(seen, record);
    if (!(found.quantities == 0 && found.words > (found.others > 0)) &&
        !holds_only_dashes(seen, record))
        return false;
    for (size_t field = 0; field < seen->width; field++)
        if (*field_at(seen, record, field) && recurs_below(seen, record, field))
            return false;
    return true;
}

static place place_of(const outline *seen, size_t record)
{
    return place_in(seen->context, splitter_record(seen->head, record)->line);
}

static covey_status read_header(const outline *seen, size_t header, arena *memory,
                                csv_layout *layout, covey_error *error)
{
    const csv_record *names = splitter_record(seen->head, header);
    const char *leading = field_at(seen, header, 0);
    size_t first_name = !*leading || strcmp(leading, "Unnamed: 0") == 0, end = names->count;
    while (end > seen->used && !*field_at(seen, header, end - 1))
        end--;
    layout->first_field = first_name || starts_with_row_names(seen, header);
    layout->column_count = end - first_name;
    layout->columns = ARENA_ARRAY(memory, source_column, layout->column_count);
    if (!layout->columns)
        return NO_MEMORY(error);
    for (size_t i = 0; i < layout->column_count; i++) {
        const char *name = field_at(seen, header, first_name + i);
        layout->columns[i].name = arena_printf(memory, "%s", name);
        if (!layout->columns[i].name)
            return NO_MEMORY(error);
        TRY(reading_check_utf8(seen->context, name, names->line, error));
    }
    if (layout->first_field)
        listener_note(&seen->context->audience,
                      "%s: the first column has no name, and is left out as a row index",
                      place_of(seen, header).text);
    return COVEY_OK;
}

static covey_status lay_out_below_header(const outline *seen, arena *memory, csv_layout *layout,
                                         covey_error *error)
{
    const listener *audience = &seen->context->audience;
    size_t header = find_header(seen);
    if (header > 0)
        listener_note(audience, "%s: this line is taken as the header, and those above are skipped",
                      place_of(seen, header).text);
    TRY(read_header(seen, header, memory, layout, error));
    record_profile names = profile_of(seen, header);
    layout->has_numbers_as_names = names.quantities > 0;
    layout->has_distinct_header = layout->column_count > 1 && names.words + names.others > 0 &&
                                  !looks_like_data(seen, header);
    if (looks_like_data(seen, header))
        listener_warn(audience,
                      "%s: this line is taken as the header, but looks like data. If it is, pass "
                      "--no-header.",
                      place_of(seen, header).text);
    layout->first_record = header + 1;
    layout->may_start_with_units = holds_units(seen, header + 1);
    return COVEY_OK;
}

/* A row of data may be nearly empty, so only a short line counts as a title here. */
static covey_status lay_out_without_header(const outline *seen, arena *memory, csv_layout *layout,
                                           covey_error *error)
{
    while (layout->first_record + 1 < seen->records && is_title(seen, layout->first_record) &&
           splitter_record(seen->head, layout->first_record)->count < seen->width)
        layout->first_record++;
    if (layout->first_record > 0)
        listener_note(&seen->context->audience, "%s: the lines above this one are skipped",
                      place_of(seen, layout->first_record).text);
    layout->column_count = seen->width;
    layout->columns = ARENA_ARRAY(memory, source_column, seen->width);
    for (size_t i = 0; layout->columns && i < seen->width; i++)
        layout->columns[i].name = "";
    return layout->columns ? COVEY_OK : NO_MEMORY(error);
}

covey_status csv_find_layout(const csv_splitter *head, const reading *context, bool has_header,
                             arena *memory, csv_layout *layout, covey_error *error)
{
    size_t alike;
    outline seen = {.head = head, .context = context, .records = head_count(head)};
    seen.width = head_usual_width(head, &alike);
    if (3 * alike < seen.records)
        seen.width = splitter_record(head, seen.records - 1)->count;
    seen.holds_quantities = ARENA_ARRAY(memory, bool, seen.width);
    if (!seen.holds_quantities)
        return NO_MEMORY(error);
    trace_columns(&seen);
    *layout = (csv_layout){0};
    return has_header ? lay_out_below_header(&seen, memory, layout, error)
                      : lay_out_without_header(&seen, memory, layout, error);
}

size_t csv_first_filled(const csv_splitter *splitter, const csv_record *record)
{
    size_t field = 0;
    while (!*splitter_field(splitter, record, field))
        field++;
    return field;
}

bool csv_is_labelled_as_totals(const csv_splitter *splitter, const csv_record *record)
{
    return notation_is_totals_label(
        splitter_field(splitter, record, csv_first_filled(splitter, record)));
}

bool csv_find_name(const lexicon *names, const char *text, uint32_t *index)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    return lexicon_find(names, strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? text + mark : text,
                        index);
}

bool csv_may_be_header(const lexicon *names, const csv_splitter *splitter, const csv_record *record)
{
    uint32_t unused;
    size_t last = csv_count_fields(splitter, record, 1) - 1;
    return csv_find_name(names, splitter_field(splitter, record, last), &unused) ||
           (last > 0 && csv_find_name(names, splitter_field(splitter, record, last - 1), &unused));
}

size_t csv_count_fields(const csv_splitter *splitter, const csv_record *record, size_t expected)
{
    size_t count = record->count;
    while (count > expected && !*splitter_field(splitter, record, count - 1))
        count--;
    return count;
}
