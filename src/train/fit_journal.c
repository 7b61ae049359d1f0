#include "src/train/fit_journal.h"

#include "src/base/journal.h"
#include "src/base/sizes.h"
#include "src/train/identity.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first record is a job_identity. Each of the others is a fit's result and then a fit_trailer,
 * so that the result needs no copy. A checkpoint is the result of a fold that no fit has. */
static const journal_format fits_format = {"fits", 1};
static const uint64_t FIRST_CHECKPOINT_FOLD = UINT64_C(1) << 32;

typedef struct {
    fit_key key;
    int64_t rank;
    double seconds;
} fit_trailer;

typedef struct {
    fit_trailer about;  /* first, so that a fit starts with its key */
    journal_mark start; /* the result stays in the file until it is recalled */
    bool recalled;
} earlier_fit;

struct fit_journal {
    arena memory;
    const char *path;
    const listener *audience;
    const output_file *output;
    journal_reader reader;
    journal_writer *writer; /* NULL if the file can't be written */
    bool appending;
    buffer earlier;                      /* of earlier_fit, sorted by key */
    size_t kept_count, checkpoint_count; /* of this job's, in the file */
};

static int compare_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(fit_key));
}

static fit_key checkpoint_key(const listed_fit *fit, size_t number)
{
    fit_key key = fit_key_of(&fit->order);
    key.fold = FIRST_CHECKPOINT_FOLD + number;
    return key;
}

static bool has_work(const fit_journal *journal)
{
    return journal->kept_count + journal->checkpoint_count > 0;
}

static earlier_fit *find_earlier(const fit_journal *journal, fit_key key)
{
    size_t count = BUFFER_COUNT(&journal->earlier, earlier_fit);
    if (count == 0)
        return NULL;
    return bsearch(&key, journal->earlier.data, count, sizeof(earlier_fit), compare_keys);
}

/* A fit on the table's own features, as release 0.1.0 journalled them all, serves for one that
 * would see generated ones too. */
static fit_key earlier_key(const fit_journal *journal, fit_order order)
{
    if (journal && !find_earlier(journal, fit_key_of(&order)))
        order.view_hash = 0;
    return fit_key_of(&order);
}

static covey_status read_fits(fit_journal *journal, journal_reader *reader, covey_error *error)
{
    buffer record = {0};
    covey_status status;
    for (;;) {
        earlier_fit fit = {.start = reader->reached};
        bool found;
        status = journal_read(reader, &record, &found, error);
        if (!found || record.size < sizeof fit.about)
            break;
        memcpy(&fit.about, record.data + record.size - sizeof fit.about, sizeof fit.about);
        buffer_put(&journal->earlier, &fit, 1, sizeof fit);
    }
    buffer_release(&record);
    TRY(status);
    return buffer_status(&journal->earlier, error);
}

static covey_status read_identity(journal_reader *reader, job_identity *identity, bool *found,
                                  covey_error *error)
{
    buffer record = {0};
    covey_status status = journal_read(reader, &record, found, error);
    cursor in = cursor_over(&record);
    cursor_copy(&in, identity, sizeof *identity);
    buffer_release(&record);
    TRY(status);
    /* A kill can cut this record off, but then nothing follows it. */
    if (!*found && reader->size > reader->reached.offset + 2 * sizeof *identity)
        return BAD_INPUT(error, "%s is damaged at its start", reader->source.path);
    return COVEY_OK;
}

/* Gives COVEY_BAD_INPUT, with the reason, if the file holds work that this job can't use. */
static covey_status read_earlier_run(fit_journal *journal, journal_reader *reader,
                                     const job_identity *identity, const member_list *list,
                                     covey_error *error)
{
    job_identity stored;
    bool found;
    TRY(journal_reader_open(reader, journal->path, &fits_format, error));
    TRY(read_identity(reader, &stored, &found, error));
    if (!found || reader->reached.offset == reader->size)
        return COVEY_OK;
    const char *difference = job_identity_difference(identity, &stored);
    if (difference)
        return BAD_INPUT(error, "%s is from a job with %s", journal->path, difference);

    TRY(read_fits(journal, reader, error));
    size_t count = BUFFER_COUNT(&journal->earlier, earlier_fit);
    if (count == 0)
        return COVEY_OK;
    qsort(journal->earlier.data, count, sizeof(earlier_fit), compare_keys);
    for (const listed_fit *fit = list->fits; fit < list->fits + list->fit_count; fit++) {
        journal->kept_count += find_earlier(journal, earlier_key(journal, fit->order)) != NULL;
        for (size_t number = 0; find_earlier(journal, checkpoint_key(fit, number)); number++)
            journal->checkpoint_count++;
    }
    if (!has_work(journal))
        return BAD_INPUT(error, "%s is from a job with other members", journal->path);
    return COVEY_OK;
}

static void tell_of_losses(const fit_journal *journal, const journal_reader *reader)
{
    const earlier_fit *earlier = BUFFER_ITEMS(&journal->earlier, earlier_fit);
    size_t tasks = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&journal->earlier, earlier_fit); i++)
        tasks += earlier[i].about.key.fold < FIRST_CHECKPOINT_FOLD;
    size_t unused = tasks - journal->kept_count;
    if (reader->reached.offset != reader->size)
        listener_note(journal->audience, "the end of %s is torn or damaged, and is dropped",
                      journal->path);
    if (unused > 0)
        listener_warn(journal->audience,
                      "%s also has %zu task%s of other members, which will be removed with it",
                      journal->path, unused, unused == 1 ? "" : "s");
}

/* Hours of someone's work may be in it, and the mistake may be in this job's command. */
static covey_status set_aside(fit_journal *journal, const covey_error *reason, covey_error *error)
{
    const char *aside;
    size_t number = 0;
    do
        aside = arena_printf(&journal->memory, "%s.%zu", journal->path, ++number);
    while (aside && access(aside, F_OK) == 0);
    if (!aside)
        return NO_MEMORY(error);
    if (rename(journal->path, aside) != 0)
        return FAIL(error, COVEY_FAILED, "%s, and can't be moved away: %s", reason->message,
                    strerror(errno));
    listener_warn(journal->audience,
                  "%s. This job starts afresh. The file is now %s: delete it, or give it its name "
                  "back to resume the other job.",
                  reason->message, aside);
    return COVEY_OK;
}

static covey_status start_afresh(fit_journal *journal, const permissions *granted,
                                 const job_identity *identity, covey_error *error)
{
    TRY(journal_create(&journal->writer, journal->path, &fits_format, granted, error));
    cursor record = {.next = (const uint8_t *)identity, .left = sizeof *identity};
    return journal_append(journal->writer, &record, 1, error);
}

static covey_status take_over(fit_journal *journal, journal_reader *reader,
                              const output_file *output, const job_identity *identity,
                              const member_list *list, covey_error *error)
{
    if (access(journal->path, F_OK) == 0) {
        covey_status status = read_earlier_run(journal, reader, identity, list, error);
        if (status == COVEY_OK)
            tell_of_losses(journal, reader);
        else
            buffer_release(&journal->earlier);
        covey_error reason = *error;
        TRY(status == COVEY_BAD_INPUT ? set_aside(journal, &reason, error) : status);
    }
    /* The journal holds what the model will, so it is no more readable than that. */
    permissions granted = permissions_of(output->partial.path);
    if (!has_work(journal))
        return start_afresh(journal, &granted, identity, error);
    permissions_grant(&granted, NULL, reader->source.descriptor);
    return journal_extend(&journal->writer, reader, output->takes_over, error);
}

static void go_on_without(fit_journal *journal, const covey_error *cause)
{
    journal->appending = false;
    listener_warn(
        journal->audience,
        "%s. The job goes on, but if it is stopped, tasks that finish from now on are lost.",
        cause->message);
}

covey_status fit_journal_open(fit_journal **opened, const output_file *output,
                              const training_data *data, const member_list *list,
                              const listener *audience, covey_error *error)
{
    *opened = NULL;
    if (!output->target)
        return COVEY_OK;
    job_identity identity;
    TRY(job_identify(data, &identity, error));
    TRY(file_check_named(&output->partial, error));
    arena memory = {0};
    const char *path = arena_printf(&memory, "%s.journal", output->target);
    fit_journal *journal = ARENA_ARRAY(&memory, fit_journal, 1);
    if (memory.failed) {
        arena_release(&memory);
        return NO_MEMORY(error);
    }
    *journal =
        (fit_journal){.memory = memory, .path = path, .audience = audience, .appending = true};
    *opened = journal;

    covey_error cause = {0};
    journal->output = output;
    if (take_over(journal, &journal->reader, output, &identity, list, &cause) != COVEY_OK)
        go_on_without(journal, &cause);
    return COVEY_OK;
}

/* Replaces the content of `result`. NULL if there is no such record, or it was recalled before. */
static const fit_trailer *recall(fit_journal *journal, fit_key key, buffer *result)
{
    earlier_fit *earlier = journal ? find_earlier(journal, key) : NULL;
    if (!earlier || earlier->recalled)
        return NULL;
    bool found;
    journal->reader.reached = earlier->start;
    if (journal_read(&journal->reader, result, &found, NULL) != COVEY_OK || !found) {
        buffer_release(result);
        return NULL;
    }
    result->size -= sizeof earlier->about;
    earlier->recalled = true;
    return &earlier->about;
}

bool fit_journal_recall(fit_journal *journal, listed_fit *fit, buffer *result)
{
    const fit_trailer *about = recall(journal, earlier_key(journal, fit->order), result);
    if (!about)
        return false;
    fit->rank = (int)about->rank;
    fit->seconds = about->seconds;
    fit->resumed = true;
    return true;
}

size_t fit_journal_recall_checkpoints(fit_journal *journal, const listed_fit *fit, buffer *progress)
{
    buffer record = {0};
    size_t count = 0;
    for (; recall(journal, checkpoint_key(fit, count), &record); count++)
        buffer_put(progress, record.data, record.size, 1);
    buffer_release(&record);
    return count;
}

static bool append(fit_journal *journal, cursor result, fit_trailer about)
{
    if (!journal || !journal->appending)
        return false;
    cursor parts[] = {result, {.next = (const uint8_t *)&about, .left = sizeof about}};
    covey_error cause;
    if (journal_append(journal->writer, parts, COUNT_OF(parts), &cause) != COVEY_OK)
        go_on_without(journal, &cause);
    return journal->appending;
}

void fit_journal_append(fit_journal *journal, const listed_fit *fit)
{
    fit_trailer about = {fit_key_of(&fit->order), fit->rank, fit->seconds};
    if (!fit->resumed && append(journal, cursor_over(&fit->result), about))
        journal->kept_count++;
}

void fit_journal_checkpoint(fit_journal *journal, const listed_fit *fit, size_t number,
                            cursor progress)
{
    if (append(journal, progress, (fit_trailer){.key = checkpoint_key(fit, number)}))
        journal->checkpoint_count++;
}

void fit_journal_remove(fit_journal *journal)
{
    if (!journal)
        return;
    journal_reader_close(&journal->reader);
    journal_discard(journal->writer);
    journal->writer = NULL;
    journal->appending = false;
    journal->kept_count = journal->checkpoint_count = 0;
}

void fit_journal_close(fit_journal *journal, covey_status outcome)
{
    if (!journal)
        return;
    covey_error cause;
    if (!has_work(journal))
        journal_discard(journal->writer);
    else if (journal_close(journal->writer, &cause) != COVEY_OK)
        listener_warn(journal->audience, "%s", cause.message);
    bool is_taken_over = journal->output->partial.path &&
                         file_check_named(&journal->output->partial, NULL) != COVEY_OK;
    if (outcome != COVEY_OK && has_work(journal) && !is_taken_over)
        listener_note(
            journal->audience,
            "%s keeps %zu finished task%s%s. To resume, run the same command again, on any "
            "number of ranks.",
            journal->path, journal->kept_count, journal->kept_count == 1 ? "" : "s",
            journal->checkpoint_count > 0 ? " and the latest checkpoint" : "");
    buffer_release(&journal->earlier);
    journal_reader_close(&journal->reader);
    arena memory = journal->memory;
    arena_release(&memory);
}
