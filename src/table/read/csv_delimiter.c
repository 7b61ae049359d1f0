#include "src/table/read/csv_delimiter.h"

#include <string.h>
#include <strings.h>

size_t head_usual_width(const csv_splitter *head, size_t *records_with_it)
{
    size_t width = 1, most = 0;
    for (size_t i = 0; i < head_count(head); i++) {
        size_t count = splitter_record(head, i)->count, alike = 0;
        for (size_t j = 0; count > 1 && j < head_count(head); j++)
            alike += splitter_record(head, j)->count == count;
        if (alike > most || (alike > 0 && alike == most && count > width)) {
            most = alike;
            width = count;
        }
    }
    *records_with_it = most;
    return width;
}

/* How a delimiter splits the head. */
typedef struct {
    size_t records, alike, header_width;
    bool has_numbers; /* in the last record */
} split_trial;

static bool has_number(const csv_splitter *head, size_t index)
{
    const csv_record *record = splitter_record(head, index);
    for (size_t field = 0; field < record->count; field++)
        if (notation_remedy(splitter_field(head, record, field)))
            return true;
    return false;
}

static covey_status try_delimiter(const char *text, size_t size, bool whole, char delimiter,
                                  split_trial *trial, covey_error *error)
{
    csv_splitter head;
    splitter_start(&head, delimiter);
    covey_status status = splitter_feed(&head, text, size, whole, error);
    *trial = (split_trial){.records = head_count(&head)};
    size_t width = head_usual_width(&head, &trial->alike), first = 0;
    if (trial->alike > 0) {
        while (splitter_record(&head, first)->count != width)
            first++;
        trial->has_numbers = has_number(&head, trial->records - 1);
        bool is_header = first == 0 || (trial->has_numbers && !has_number(&head, first));
        trial->header_width = splitter_record(&head, first - !is_header)->count;
    }
    splitter_release(&head);
    return status;
}

/* A single column of names or of measurements splits at spaces too. Decimal commas split the rows
 * as well as spaces do, but not the header. */
static bool is_aligned(const split_trial *spaces, const split_trial *commas)
{
    if (commas->alike > 0)
        return spaces->alike == spaces->records && commas->header_width == 1 && spaces->has_numbers;
    return 3 * spaces->alike >= 2 * spaces->records &&
           spaces->header_width > (spaces->has_numbers ? 1 : 2);
}

/* The delimiter that splits the most records alike; on a tie, the one that text is least likely to
 * hold. A file of one column gets the comma. */
static covey_status sniff_delimiter(const char *text, size_t size, bool whole, char *delimiter,
                                    covey_error *error)
{
    split_trial best = {0}, trial;
    *delimiter = ',';
    for (const char *candidate = "\t;,|"; *candidate; candidate++) {
        if (!memchr(text, *candidate, size))
            continue;
        TRY(try_delimiter(text, size, whole, *candidate, &trial, error));
        if (trial.alike > best.alike && 3 * trial.alike >= trial.records) {
            best = trial;
            *delimiter = *candidate;
        }
    }
    if (*delimiter != ',' || !memchr(text, ' ', size))
        return COVEY_OK;
    TRY(try_delimiter(text, size, whole, ALIGNING_SPACES, &trial, error));
    if (is_aligned(&trial, &best))
        *delimiter = ALIGNING_SPACES;
    return COVEY_OK;
}

covey_status csv_choose_delimiter(const read_options *options, const char *text, size_t size,
                                  bool whole, char *delimiter, covey_error *error)
{
    static const char declaration[] = "sep=";
    const char *given = options->delimiter;
    size_t length = strlen(declaration);
    if (given && (strcmp(given, "\\t") == 0 || strcasecmp(given, "tab") == 0))
        given = "\t";
    if (given && (strlen(given) != 1 || strchr("\"\r\n", *given)))
        return BAD_INPUT(error, "--delimiter takes one ASCII character or \"tab\", not \"%s\"",
                         given);
    if (!given && size > length + 1 && strncasecmp(text, declaration, length) == 0 &&
        strchr("\r\n", text[length + 1]))
        given = text + length;
    if (!given)
        return sniff_delimiter(text, size, whole, delimiter, error);
    *delimiter = *given;
    return COVEY_OK;
}
