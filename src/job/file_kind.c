#include "src/job/file_kind.h"

#include "src/base/archive.h"
#include "src/base/parquet_protocol.h"
#include "src/base/text.h"
#include "src/telemetry/tracefile/log.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_BYTES = 1 << 20, MARK_BYTES = 1 << 10, BLANK_BYTES = 1 << 9, PLACEHOLDER_BYTES = 64 };
enum { FEWEST_BASE_DIGITS = 14 };

static const struct {
    const char *phrase;
    const char *archive;      /* the name of its format, if it is one */
    const char *start, *mark; /* or what it starts with, and what follows soon */
    const char *ending;       /* of its usual name, other than an archive's */
} kinds[] = {
    [FILE_NOTHING] = {.phrase = "empty"},
    [FILE_MODEL] = {"a Covey model", .archive = "model"},
    [FILE_TABLE] = {"an imported table", .archive = "table"},
    [FILE_PREDICTIONS] = {"a file of predictions", .archive = "predictions", .ending = ".csv"},
    [FILE_MATRIX] = {"a matrix product", .archive = "matrix"},
    [FILE_TRACE] = {"a trace", .archive = "trace"},
    [FILE_LIVE_LOG] = {.phrase = "a trace's live log"},
    [FILE_ONNX] = {"an exported model", NULL, "\010", "\022\005covey\032",
                   ".onnx"}, /* its producer */
    [FILE_PAGE] = {"a report", NULL, "<!DOCTYPE html>", "<title>Covey report</title>", ".html"},
    [FILE_MODEL_PAGE] = {"a page about a model", NULL, "<!DOCTYPE html>",
                         "<title>Covey model</title>", ".html"},
    [FILE_CHROME] = {"a Chrome trace", NULL, "{\"traceEvents\":[", "\"findings\"", ".json"},
    [FILE_METRICS] = {"a file of metrics", NULL, "# HELP covey_", "", ".prom"},
    [FILE_DATABASE] = {"a database", NULL, "SQLite format 3", "", NULL},
    [FILE_OTHER_HDF5] = {.phrase = "an HDF5 file with other data"},
    [FILE_DAMAGED_HDF5] = {.phrase = "an HDF5 file that is damaged or being written"},
    [FILE_BLANK] = {.phrase = "a file of another kind"},
    [FILE_OTHER] = {.phrase = "a file of another kind"},
};

const char *file_kind_phrase(file_kind kind)
{
    return kinds[kind].phrase;
}

static file_kind kind_of_hdf5(const char *path)
{
    char name[FORMAT_NAME_SIZE];
    if (!archive_identify(path, name))
        return FILE_DAMAGED_HDF5;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (kinds[kind].archive && strcmp(kinds[kind].archive, name) == 0)
            return (file_kind)kind;
    return FILE_OTHER_HDF5;
}

/* The end of a field of CSV: a comma, a line break or the final zero. */
static const char *field_end(const char *at)
{
    for (bool is_quoted = false; *at && (is_quoted || (*at != ',' && *at != '\n')); at++)
        is_quoted ^= *at == '"';
    return at;
}

/* Field `index` of the record at `at`, or "" if it has fewer. */
static const char *field_at(const char *at, size_t index)
{
    for (; index > 0; index--, at++)
        if (*(at = field_end(at)) != ',')
            return "";
    return at;
}

static const char *next_record(const char *at)
{
    while (*(at = field_end(at)) == ',')
        at++;
    return *at ? at + 1 : at;
}

static bool field_is(const char *field, const char *text)
{
    return text_starts_with(field, text) && field + strlen(text) == field_end(field);
}

/* The header has any kept columns, then "prediction", and then only those of classes or quantiles.
 */
static bool heads_predictions(const char *head)
{
    bool has_prediction = false;
    for (const char *field = head; *field; field = field_at(field, 1)) {
        if (has_prediction && !text_starts_with(field + (*field == '"'), "p_") &&
            !text_starts_with(field, "q_0."))
            return false;
        has_prediction |= field_is(field, "prediction");
    }
    return has_prediction;
}

/* NaN unless the field is a number just as Covey would write it. */
static double own_number(const char *field)
{
    number_text spelled;
    double value;
    snprintf(spelled.text, sizeof spelled.text, "%.*s", (int)(field_end(field) - field), field);
    bool is_own = text_to_number(spelled.text, &value) &&
                  field_is(field, text_from_number_in_full(value).text);
    return is_own ? value : NAN;
}

/* A user's table may have a column "base" too. But its rows won't all go on with numbers of 17
 * digits, and have one base, or else a class and add up to a probability. */
static bool heads_explanations(const char *head)
{
    bool has_class = false;
    size_t index = 0;
    const char *field = head;
    for (; *field && !field_is(field, "base") && !field_is(field, "base_");
         field = field_at(field, 1), index++)
        has_class = field_is(field, "class") || field_is(field, "class_");
    const char *first = next_record(head);
    if (!*field || *field_end(field) != ',' || memchr(field, '\r', (size_t)(first - field)))
        return false;
    bool is_whole = strlen(head) < HEAD_BYTES;
    double first_base = own_number(field_at(first, index));
    for (const char *row = first; *row && (is_whole || *next_record(row)); row = next_record(row)) {
        double base = own_number(field = field_at(row, index)), sum = 0;
        bool is_long = field_end(field) - field >= FEWEST_BASE_DIGITS && base != floor(base);
        for (; *field; field = field_at(field, 1))
            sum += own_number(field);
        if (!is_long ||
            !(has_class ? sum > 0 && sum < 1 + 1e-6 : base == first_base && !isnan(sum)))
            return false;
    }
    return true;
}

/* The footer names its writer. */
static bool ends_as_own_parquet(const file *source, char *room)
{
    size_t size = size_min(source->stamp.size, HEAD_BYTES);
    return file_read(source, source->stamp.size - size, room, size, NULL) == COVEY_OK &&
           memmem(room, size, PARQUET_WRITER_NAME, strlen(PARQUET_WRITER_NAME));
}

/* `head` is followed by zeros. */
static file_kind kind_of_head(const char *head)
{
    static const char zeros[BLANK_BYTES];
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (kinds[kind].start && text_starts_with(head, kinds[kind].start) &&
            memmem(head, MARK_BYTES, kinds[kind].mark, strlen(kinds[kind].mark)))
            return (file_kind)kind;
    if (heads_predictions(head) || heads_explanations(head))
        return FILE_PREDICTIONS;
    return memcmp(head, zeros, sizeof zeros) == 0 ? FILE_BLANK : FILE_OTHER;
}

file_kind file_kind_of(const char *path)
{
    if (stamp_of_path(path).size == 0)
        return FILE_NOTHING;
    if (hdf5_has_signature(path))
        return kind_of_hdf5(path);
    if (journal_is(path, &trace_log_format))
        return FILE_LIVE_LOG;
    file source = {0};
    char *head = calloc(HEAD_BYTES + 1, 1);
    bool was_read =
        head && file_open(&source, path, NULL) == COVEY_OK &&
        file_read(&source, 0, head, size_min(source.stamp.size, HEAD_BYTES), NULL) == COVEY_OK;
    file_kind kind = was_read ? kind_of_head(head) : FILE_OTHER;
    if (was_read && text_starts_with(head, "PAR1") && ends_as_own_parquet(&source, head))
        kind = FILE_PREDICTIONS;
    file_release(&source);
    free(head);
    return kind;
}

bool file_is_placeholder(const char *path, file_kind kind)
{
    char line[PLACEHOLDER_BYTES + 1] = "";
    file source = {0};
    bool is_named_so = (kinds[kind].archive && text_ends_with(path, ".h5")) ||
                       (kinds[kind].ending && text_ends_with(path, kinds[kind].ending));
    bool is_line = is_named_so && file_open(&source, path, NULL) == COVEY_OK &&
                   source.stamp.size <= PLACEHOLDER_BYTES &&
                   file_read(&source, 0, line, source.stamp.size, NULL) == COVEY_OK &&
                   strcspn(line, "\n") + 1 >= source.stamp.size;
    file_release(&source);
    return is_line;
}
