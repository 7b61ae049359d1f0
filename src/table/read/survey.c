#include "src/table/read/survey.h"

#include "src/base/order.h"
#include "src/base/text.h"
#include "src/table/parse/diagnosis.h"
#include "src/table/read/scan.h"
#include "src/table/read/source_kind.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static covey_status scan_table(collector *into, scan *seen, const covey_table *table,
                               covey_error *error)
{
    into->parked = into->options->helpers ? seen->parked : NULL;
    into->sink = into->parked ? spill_append : scan_chunk;
    into->user = into->parked ? (void *)into->parked : seen;
    TRY(source_collect(table, into, error));
    if (into->rows == 0)
        return scan_start(seen, into->width, error);
    return into->parked ? scan_parked(seen, into->options, error) : COVEY_OK;
}

static column_sample sample_of(const collector *into, const scan *seen, size_t index)
{
    return (column_sample){seen->sample.rows.cells + index, seen->sample.rows.rows, into->width,
                           seen->lowest[index], seen->highest[index]};
}

/* Scans once more if a guess was wrong. `strays` gets what showed that, for each column. */
static covey_status correct_guesses(collector *into, scan *seen, const covey_table *table,
                                    sighting *strays, covey_error *error)
{
    bool rescan = false;
    diagnose_marks(into->readers, into->width);
    for (size_t c = 0; c < into->width; c++) {
        strays[c] = into->readers[c].seen.strays;
        column_sample sample = sample_of(into, seen, c);
        TRY(diagnose_guess(&into->readers[c], &into->context, &sample, &rescan, error));
    }
    if (!rescan)
        return COVEY_OK;
    for (size_t c = 0; c < into->width; c++)
        interpreter_rewind(&into->readers[c]);
    if (seen->parked)
        spill_release(seen->parked);
    arena_release(&seen->memory);
    *seen = (scan){.parked = seen->parked};
    return scan_table(into, seen, table, error);
}

static bool is_named_as_identifier(const char *name)
{
    static const char *const names[] = {"id",        "index",     "rownames",  "rowname",
                                        "row.names", "row_names", "row",       "rownum",
                                        "rowid",     "rownumber", "row_number"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    /* What pandas and R call an index column that they have read and saved again. */
    if (strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0 || strcmp(name, "...1") == 0)
        return true;
    if (length <= 2 || !text_ends_with(name, "id"))
        return false;
    char before = name[length - 3];
    return strchr("_ .-", before) || (before >= 'a' && before <= 'z' && name[length - 2] == 'I');
}

/* R's read.csv() calls a first column without a name X, as a coordinate may be called too. */
static bool is_row_number_of_r(const collector *into, size_t index, const column_sample *sample)
{
    return index == 0 && into->width > 2 && strcmp(into->readers[0].name, "X") == 0 &&
           sample->lowest == 1 && sample->highest == (double)into->rows;
}

/* Whole numbers that all differ may be times or prices, so the name must agree. */
static covey_status detect_identifier(column *described, const column_sample *sample,
                                      covey_error *error)
{
    if (described->kind != COLUMN_NUMBER || described->missing_count > 0 ||
        sample->count < FEWEST_IDENTIFIERS)
        return COVEY_OK;
    double *values = calloc(sample->count, sizeof *values);
    if (!values)
        return NO_MEMORY(error);
    for (size_t i = 0; i < sample->count; i++)
        values[i] = sample->cells[i * sample->stride];
    qsort(values, sample->count, sizeof *values, doubles_ascending);
    size_t i = 0;
    while (i < sample->count && values[i] == floor(values[i]) &&
           (i == 0 || values[i] > values[i - 1]))
        i++;
    described->identifies_rows = i == sample->count;
    free(values);
    return COVEY_OK;
}

static void note_missing_words(const interpreter *reader, arena *memory, column *described)
{
    const observations *seen = &reader->seen;
    const sighting *words =
        reader->spelling.only_listed_na ? &seen->imported_missing : &seen->spelled_missing;
    described->missing_word =
        words->count > 0 ? arena_printf(memory, "%s", words->first.text) : NULL;
    described->missing_word_count = words->count;
}

static covey_status describe_column(const collector *into, const scan *seen, size_t index,
                                    survey *found, column *described, covey_error *error)
{
    const interpreter *reader = &into->readers[index];
    *described = (column){.name = arena_printf(&found->memory, "%s", reader->name),
                          .kind = reader->kind,
                          .missing_count = seen->missing[index],
                          .identifies_rows = reader->seen.unseen.count > 0,
                          .had_leading_zeros = reader->seen.has_leading_zeros,
                          .spread = 1,
                          .deviation = 1};
    if (reader->array_shape)
        described->array_shape = arena_printf(&found->memory, "%s", reader->array_shape);
    if (!text_list_copy(&reader->spelling.na, &found->memory, &described->na))
        return NO_MEMORY(error);
    if (reader->kind == COLUMN_CATEGORY) {
        note_missing_words(reader, &found->memory, described);
        return levels_rank(&reader->levels, &found->memory, described, &found->ranks[index], error);
    }
    described->order = reader->dates.order;
    if (reader->kind == COLUMN_NUMBER)
        number_style_remember(&reader->numbers, &reader->spelling, described);
    column_sample sample = sample_of(into, seen, index);
    if (is_named_as_identifier(described->name) || is_row_number_of_r(into, index, &sample))
        TRY(detect_identifier(described, &sample, error));
    return column_fit_bins(described, &sample, &found->memory, error);
}

static covey_status run_survey(collector *into, scan *seen, const covey_table *table, survey *found,
                               covey_error *error)
{
    TRY(scan_table(into, seen, table, error));
    sighting *strays = ARENA_ARRAY(&into->memory, sighting, into->width);
    column *columns = ARENA_ARRAY(&found->memory, column, into->width);
    found->ranks = ARENA_ARRAY(&found->memory, const uint32_t *, into->width);
    if (!strays || found->memory.failed)
        return NO_MEMORY(error);
    if (into->rows > 0)
        TRY(correct_guesses(into, seen, table, strays, error));
    for (size_t c = 0; c < into->width; c++) {
        if (into->readers[c].kind == COLUMN_CATEGORY)
            TRY(diagnose_category(&into->readers[c], &into->context, &strays[c], error));
        TRY(describe_column(into, seen, c, found, &columns[c], error));
    }
    diagnose_doubts(into->readers, into->width, &into->context);
    found->columns = (schema){columns, into->width};
    found->rows = into->rows;
    found->type = seen->type;
    found->gaps = (gap_list){arena_copy(&found->memory, into->gaps.data, into->gaps.size, 1),
                             BUFFER_COUNT(&into->gaps, row_gap)};
    return found->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status survey_table(const covey_table *table, const read_options *options, spill *parked,
                          survey *found, covey_error *error)
{
    scan seen = {.parked = parked};
    collector into = {.options = options};
    *found = (survey){0};
    if (source_is_stream(table))
        return BAD_INPUT(error, "finding the kinds of a table's columns can take two passes, and "
                                "standard input can be read only once. Save it as a file first.");
    if (!options->are_checked)
        TRY(source_check_options(table, options, error));
    covey_status status = run_survey(&into, &seen, table, found, error);
    collector_release(&into);
    arena_release(&seen.memory);
    return status;
}
