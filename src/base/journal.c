#include "src/base/journal.h"

#include "src/base/archive.h"
#include "src/base/clock.h"
#include "src/base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const double FLUSH_DELAY = 1; /* so that one wait for the disk serves many records */

typedef struct {
    char magic[8];
    journal_format format;
} file_header;

typedef struct __attribute__((packed)) {
    uint64_t size;
    uint32_t checksum; /* of the size and the content */
} record_header;

static file_header header_of(const journal_format *format)
{
    return (file_header){{'C', 'O', 'V', 'E', 'Y', 'L', 'O', 'G'}, *format};
}

static journal_mark mark_after(const file_header *header)
{
    return (journal_mark){sizeof *header, archive_checksum(0, header, sizeof *header)};
}

static record_header seal(journal_mark previous, const cursor *parts, size_t part_count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < part_count; i++)
        size += parts[i].left;
    uint32_t checksum = archive_checksum(previous.checksum, &size, sizeof size);
    for (size_t i = 0; i < part_count; i++)
        checksum = archive_checksum(checksum, parts[i].next, parts[i].left);
    return (record_header){size, checksum};
}

bool journal_is(const char *path, const journal_format *format)
{
    file source = {0};
    file_header expected = header_of(format), found;
    bool marked = file_open(&source, path, NULL) == COVEY_OK &&
                  file_read(&source, 0, &found, sizeof found, NULL) == COVEY_OK &&
                  memcmp(&found, &expected, offsetof(file_header, format.version)) == 0;
    file_release(&source);
    return marked;
}

/* The first record's checksum covers the header that it was written under. */
static bool has_sound_first_record(journal_reader reader)
{
    buffer record = {0};
    bool found;
    journal_read(&reader, &record, &found, NULL);
    buffer_release(&record);
    return found;
}

covey_status journal_reader_open(journal_reader *reader, const char *path,
                                 const journal_format *format, covey_error *error)
{
    *reader = (journal_reader){0};
    TRY(file_open(&reader->source, path, error));
    reader->size = file_size(&reader->source);
    file_header expected = header_of(format), found = expected;
    TRY(file_read(&reader->source, 0, &found, size_min(sizeof found, reader->size), error));
    if (memcmp(&found, &expected, offsetof(file_header, format.version)) != 0)
        return BAD_INPUT(error, "%s is damaged, or is not Covey's journal of %s", path,
                         format->name);
    reader->reached = mark_after(&expected);
    if (found.format.version == format->version)
        return COVEY_OK;
    if (found.format.version == 0 || has_sound_first_record(*reader))
        return BAD_INPUT(error, "%s is damaged at its start", path);
    return BAD_INPUT(error, "%s has format version %u, and this Covey reads version %u", path,
                     found.format.version, format->version);
}

covey_status journal_read(journal_reader *reader, buffer *record, bool *found, covey_error *error)
{
    record_header header;
    uint64_t start = reader->reached.offset + sizeof header;
    *found = false;
    if (start > reader->size)
        return COVEY_OK;
    TRY(file_read(&reader->source, reader->reached.offset, &header, sizeof header, error));
    if (header.size > reader->size - start)
        return COVEY_OK;
    record->size = 0;
    buffer_extend(record, header.size, 1);
    TRY(buffer_status(record, error));
    TRY(file_read(&reader->source, start, record->data, record->size, error));
    cursor content = cursor_over(record);
    *found = seal(reader->reached, &content, 1).checksum == header.checksum;
    if (*found)
        reader->reached = (journal_mark){start + header.size, header.checksum};
    return COVEY_OK;
}

void journal_reader_close(journal_reader *reader)
{
    file_release(&reader->source);
}

struct journal_writer {
    file target;
    journal_mark end;

    pthread_t flusher;
    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    bool unflushed, closing;
    int flush_errno;
};

static covey_status write_failure(const char *path, int cause, covey_error *error)
{
    return FAIL(error, COVEY_FAILED, "cannot write %s: %s", path, strerror(cause));
}

/* Called with the lock held. False once the writer is closing. */
static bool await_flush(journal_writer *writer)
{
    while (!writer->unflushed && !writer->closing)
        pthread_cond_wait(&writer->changed, &writer->lock);
    struct timespec due = clock_timespec(clock_read(CLOCK_REALTIME) + FLUSH_DELAY);
    while (!writer->closing && pthread_cond_timedwait(&writer->changed, &writer->lock, &due) == 0)
        continue;
    return !writer->closing;
}

static void *keep_flushing(void *argument)
{
    journal_writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (await_flush(writer)) {
        writer->unflushed = false;
        pthread_mutex_unlock(&writer->lock);
        int cause = fsync(writer->target.descriptor) == 0 ? 0 : errno;
        pthread_mutex_lock(&writer->lock);
        if (cause != 0)
            writer->flush_errno = cause;
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static void free_writer(journal_writer *writer)
{
    file_release(&writer->target);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

/* A writer's lock only tells a later one that it lives. Some mounts have no locks. */
static bool lock_for_writing(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Takes `descriptor`, which is negative if open() has just failed. */
static covey_status start_writer(journal_writer **started, const char *path, int descriptor,
                                 journal_mark end, covey_error *error)
{
    if (descriptor < 0)
        return write_failure(path, errno, error);
    journal_writer *writer = malloc(sizeof *writer);
    char *name = writer ? strdup(path) : NULL;
    if (!name) {
        free(writer);
        close(descriptor);
        return NO_MEMORY(error);
    }
    *writer = (journal_writer){.target = {.path = name, .descriptor = descriptor},
                               .end = end,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    int cause = pthread_create(&writer->flusher, NULL, keep_flushing, writer);
    if (cause != 0) {
        free_writer(writer);
        return write_failure(path, cause, error);
    }
    *started = writer;
    return COVEY_OK;
}

covey_status journal_create(journal_writer **created, const char *path,
                            const journal_format *format, const permissions *granted,
                            covey_error *error)
{
    *created = NULL;
    file_header header = header_of(format);
    unlink(path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    TRY(start_writer(created, path, descriptor, mark_after(&header), error));
    lock_for_writing(descriptor);
    if (granted)
        permissions_grant(granted, NULL, descriptor);
    covey_status status = file_write(&(*created)->target, 0, &header, sizeof header, error);
    if (status != COVEY_OK) {
        journal_discard(*created);
        *created = NULL;
    }
    return status;
}

/* Only to return the space: readers ignore what lies beyond, and appending overwrites it. */
static void cut_off_tail(const journal_writer *writer)
{
    while (ftruncate(writer->target.descriptor, (off_t)writer->end.offset) != 0 && errno == EINTR)
        continue;
}

static covey_status copy_records(const journal_reader *reader, const file *copy, covey_error *error)
{
    char block[1 << 16];
    for (uint64_t at = 0; at < reader->reached.offset; at += sizeof block) {
        size_t size = size_min(sizeof block, reader->reached.offset - at);
        TRY(file_read(&reader->source, at, block, size, error));
        TRY(file_write(copy, at, block, size, error));
    }
    return fsync(copy->descriptor) == 0 ? COVEY_OK : write_failure(copy->path, errno, error);
}

static covey_status replace_by_copy(const journal_reader *reader, covey_error *error)
{
    const char *path = reader->source.path;
    file copy = {0};
    TRY(file_create_scratch(&copy, path, JOURNAL_COPY_ENDING, error));
    permissions granted = permissions_of(path);
    permissions_grant(&granted, NULL, copy.descriptor);
    covey_status status = copy_records(reader, &copy, error);
    if (status == COVEY_OK && rename(copy.path, path) != 0)
        status = write_failure(path, errno, error);
    file_release(&copy);
    return status;
}

covey_status journal_extend(journal_writer **extended, const journal_reader *reader,
                            bool takes_over, covey_error *error)
{
    *extended = NULL;
    const char *path = reader->source.path;
    int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor >= 0 && (takes_over || !lock_for_writing(descriptor))) {
        close(descriptor);
        TRY(replace_by_copy(reader, error));
        descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    }
    TRY(start_writer(extended, path, descriptor, reader->reached, error));
    lock_for_writing(descriptor);
    cut_off_tail(*extended);
    return COVEY_OK;
}

static covey_status write_record(const journal_writer *writer, const record_header *header,
                                 const cursor *parts, size_t part_count, covey_error *error)
{
    uint64_t offset = writer->end.offset;
    TRY(file_write(&writer->target, offset, header, sizeof *header, error));
    offset += sizeof *header;
    for (size_t i = 0; i < part_count; offset += parts[i++].left)
        TRY(file_write(&writer->target, offset, parts[i].next, parts[i].left, error));
    return COVEY_OK;
}

/* Network file systems report a full disk only when they flush. */
static covey_status request_flush(journal_writer *writer, covey_error *error)
{
    pthread_mutex_lock(&writer->lock);
    int cause = writer->flush_errno;
    if (!writer->unflushed)
        pthread_cond_signal(&writer->changed);
    writer->unflushed = true;
    pthread_mutex_unlock(&writer->lock);
    return cause == 0 ? COVEY_OK : write_failure(writer->target.path, cause, error);
}

covey_status journal_append(journal_writer *writer, const cursor *parts, size_t part_count,
                            covey_error *error)
{
    record_header header = seal(writer->end, parts, part_count);
    covey_status status = write_record(writer, &header, parts, part_count, error);
    if (status == COVEY_OK)
        status = request_flush(writer, error);
    if (status == COVEY_OK)
        writer->end =
            (journal_mark){writer->end.offset + sizeof header + header.size, header.checksum};
    else
        cut_off_tail(writer);
    return status;
}

static void stop_flusher(journal_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->flusher, NULL);
}

covey_status journal_close(journal_writer *writer, covey_error *error)
{
    if (!writer)
        return COVEY_OK;
    stop_flusher(writer);
    int cause =
        writer->unflushed && fsync(writer->target.descriptor) != 0 ? errno : writer->flush_errno;
    covey_status status = cause == 0 ? COVEY_OK : write_failure(writer->target.path, cause, error);
    free_writer(writer);
    return status;
}

void journal_discard(journal_writer *writer)
{
    if (!writer)
        return;
    stop_flusher(writer);
    writer->target.temporary = true;
    free_writer(writer);
}
