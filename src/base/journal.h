/* An append-only log of checksummed records, for what must survive a kill. Whatever is cut off or
 * damaged, a reader gets the records before that, and no others. docs/formats.md has the layout.
 *
 * The caller must have the path to itself while it writes.
 */
#ifndef COVEY_BASE_JOURNAL_H
#define COVEY_BASE_JOURNAL_H

#include "src/base/buffer.h"
#include "src/base/files.h"

typedef struct {
    char name[12];    /* of what the records hold, padded with zeros */
    uint32_t version; /* of their layout; only this one is read */
} journal_format;

/* The copy that journal_extend() makes has this ending until it is whole. */
#define JOURNAL_COPY_ENDING ".next"

/* Where a record ends. Each checksum goes on from the last, so records can't change places. */
typedef struct {
    uint64_t offset;
    uint32_t checksum;
} journal_mark;

/* True when `path` is marked as this format, of any version. */
bool journal_is(const char *path, const journal_format *format);

/* A zeroed reader is closed. */
typedef struct {
    file source;
    uint64_t size;        /* of the file, when it was opened */
    journal_mark reached; /* once reading has ended, what lies beyond is torn or damaged */
} journal_reader;

/* Gives COVEY_BAD_INPUT for a file of another format or version. One that was cut off within its
 * header has no records. Call journal_reader_close() afterwards, on failure too. */
covey_status journal_reader_open(journal_reader *reader, const char *path,
                                 const journal_format *format, covey_error *error);

/* Replaces the content of `record` with the next one, unless there is no sound one left. */
covey_status journal_read(journal_reader *reader, buffer *record, bool *found, covey_error *error);

void journal_reader_close(journal_reader *reader);

/* One thread uses a writer at a time. */
typedef struct journal_writer journal_writer;

/* Starts an empty log, in place of any file at `path`. It is private if `granted` is NULL. */
covey_status journal_create(journal_writer **created, const char *path,
                            const journal_format *format, const permissions *granted,
                            covey_error *error);

/* Goes on after the last record that `reader` gave, of at least one, and cuts off the rest. If an
 * earlier writer still lives, as a frozen job's does, a copy takes the name and leaves it behind.
 * `takes_over` says that one may, since not every file system shows another node's lock. */
covey_status journal_extend(journal_writer **extended, const journal_reader *reader,
                            bool takes_over, covey_error *error);

/* Appends the parts as one record. It survives a kill once this returns, and the loss of the node
 * about a second later: a thread of the writer's waits for the disk, so that the caller need not.
 * After a failure the log is as it was. */
covey_status journal_append(journal_writer *writer, const cursor *parts, size_t part_count,
                            covey_error *error);

/* Waits until the records are on the disk, and frees the writer, on failure too. Accepts NULL. */
covey_status journal_close(journal_writer *writer, covey_error *error);

/* Removes the file, and frees the writer. Accepts NULL. */
void journal_discard(journal_writer *writer);

#endif
