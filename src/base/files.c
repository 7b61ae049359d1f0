#include "src/base/files.h"

#include "src/base/io_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static char *joined(const char *stem, const char *ending)
{
    char *path = NULL;
    return asprintf(&path, "%s%s", stem, ending) < 0 ? NULL : path;
}

/* Takes `path`. On failure errno is that of the call which gave the descriptor. */
static bool adopt(file *opened, char *path, int descriptor, bool temporary)
{
    if (descriptor < 0) {
        int cause = errno;
        free(path);
        errno = cause;
        return false;
    }
    *opened = (file){.path = path, .descriptor = descriptor, .temporary = temporary};
    return true;
}

covey_status file_open(file *opened, const char *path, covey_error *error)
{
    char *copy = strdup(path);
    if (!copy)
        return NO_MEMORY(error);
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    if (!adopt(opened, copy, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), false))
        return BAD_INPUT(error, "cannot read %s: %s", path, strerror(errno));
    opened->stamp = stamp_from_cache(opened->descriptor); /* opening has refreshed it */
    if (opened->stamp.is_file)
        return COVEY_OK;
    file_release(opened);
    return BAD_INPUT(error, "cannot read %s: it is a folder, a pipe or a device, not a file", path);
}

covey_status file_join(file *opened, const char *path, covey_error *error)
{
    char *absolute = realpath(path, NULL);
    if (absolute && adopt(opened, absolute, open(absolute, O_RDWR | O_CLOEXEC), false))
        return COVEY_OK;
    return FAIL(error, COVEY_FAILED, "cannot write %s: %s", path, strerror(errno));
}

covey_status file_check_unchanged(const file *opened, covey_error *error)
{
    bool is_same = stamps_agree(opened->stamp, stamp_of_descriptor(opened->descriptor));
    return is_same ? COVEY_OK : FILE_CHANGED(opened->path, error);
}

covey_status file_create_scratch(file *scratch, const char *stem, const char *ending,
                                 covey_error *error)
{
    char *path = joined(stem, ending);
    if (!path)
        return NO_MEMORY(error);
    unlink(path);
    if (!adopt(scratch, path, open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), true))
        return FAIL(error, COVEY_FAILED, "cannot create %s%s: %s", stem, ending, strerror(errno));
    return COVEY_OK;
}

covey_status file_create_unique(file *scratch, const char *folder, covey_error *error)
{
    char *path = joined(folder, "/covey-scratch-XXXXXX");
    if (!path)
        return NO_MEMORY(error);
    if (!adopt(scratch, path, mkostemp(path, O_CLOEXEC), true))
        return BAD_INPUT(error, "cannot write scratch files in %s: %s. Pass --scratch FOLDER.",
                         folder, strerror(errno));
    return COVEY_OK;
}

void file_refresh(const file *opened)
{
    stamp_of_descriptor(opened->descriptor);
}

covey_status file_read(const file *source, uint64_t offset, void *bytes, size_t size,
                       covey_error *error)
{
    bool has_asked = false;
    for (size_t done = 0; done < size;) {
        io_clock_start();
        ssize_t count =
            pread(source->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        io_clock_stop();
        if (count < 0 && errno != EINTR)
            return FAIL(error, COVEY_FAILED, "cannot read %s: %s", source->path, strerror(errno));
        if (count == 0 && has_asked)
            return BAD_INPUT(error, "%s is damaged: it ends too early", source->path);
        if (count == 0) { /* another node may have appended to it */
            file_refresh(source);
            has_asked = true;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return COVEY_OK;
}

static covey_status write_failure(const file *target, covey_error *error)
{
    return FAIL(error, COVEY_FAILED, "cannot write %s: %s", target->path, strerror(errno));
}

covey_status file_write(const file *target, uint64_t offset, const void *bytes, size_t size,
                        covey_error *error)
{
    for (size_t done = 0; done < size;) {
        io_clock_start();
        ssize_t count = pwrite(target->descriptor, (const char *)bytes + done, size - done,
                               (off_t)(offset + done));
        io_clock_stop();
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return write_failure(target, error);
    }
    return COVEY_OK;
}

void file_start_flush(const file *written)
{
    sync_file_range(written->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

uint64_t file_size(const file *opened)
{
    struct stat about;
    return fstat(opened->descriptor, &about) == 0 ? (uint64_t)about.st_size : 0;
}

covey_status file_publish(const file *written, covey_error *error)
{
    /* NFS sends a file's pages to the server whenever a descriptor of it is closed. */
    int twin = dup(written->descriptor);
    return twin >= 0 && close(twin) == 0 ? COVEY_OK : write_failure(written, error);
}

covey_status file_settle(file *written, bool to_disk, covey_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    io_clock_start();
    pthread_mutex_lock(&lock);
    if ((to_disk && fdatasync(written->descriptor) != 0) || file_publish(written, NULL) != COVEY_OK)
        written->failure = errno;
    int cause = written->failure;
    pthread_mutex_unlock(&lock);
    io_clock_stop();
    errno = cause;
    return cause == 0 ? COVEY_OK : write_failure(written, error);
}

file file_take(file *source)
{
    file taken = *source;
    *source = (file){0};
    return taken;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool has_its_name(const file *opened)
{
    struct stat held, named;
    return fstat(opened->descriptor, &held) == 0 && stat(opened->path, &named) == 0 &&
           is_same_inode(&held, &named);
}

covey_status file_check_named(const file *opened, covey_error *error)
{
    if (has_its_name(opened))
        return COVEY_OK;
    return FAIL(error, COVEY_FAILED, "%s was removed, or another job has taken it over",
                opened->path);
}

void file_release(file *opened)
{
    if (!opened->path)
        return;
    if (opened->temporary && has_its_name(opened))
        unlink(opened->path);
    close(opened->descriptor);
    free(opened->path);
    *opened = (file){0};
}

const char *path_for_other_ranks(const char *path, arena *memory)
{
    char *resolved = realpath(path, NULL);
    const char *kept = arena_printf(memory, "%s", resolved ? resolved : path);
    free(resolved);
    return kept ? kept : path;
}

covey_status file_check_shared(const char *path, covey_error *error)
{
    if (access(path, F_OK) == 0)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "this rank does not see %s. Inputs, the output and --scratch must be on a "
                     "file system that all nodes share.",
                     path);
}

bool file_is_same(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && is_same_inode(&a, &b);
}

/* Some Lustre and NFS mounts have no locks; the job then runs unprotected. The last holder may have
 * renamed the file after we opened it. */
static bool lock_partial(const file *partial)
{
    return (flock(partial->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
           has_its_name(partial);
}

static covey_status refuse_held_output(const char *path, covey_error *error)
{
    return BAD_INPUT(error,
                     "another job is writing %s. Wait for it, or choose another output. If it is "
                     "frozen, end it, or pass --take-over where there is that option.",
                     path);
}

static covey_status open_partial(output_file *output, const char *path, int flags, mode_t mode,
                                 covey_error *error)
{
    char *partial = joined(output->target, ".partial");
    if (!partial)
        return NO_MEMORY(error);
    int descriptor = open(partial, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, mode);
    bool is_open = adopt(&output->partial, partial, descriptor, false);
    if (!is_open && errno == ENOENT && !(flags & O_CREAT))
        return COVEY_OK;
    if (!is_open && errno != EEXIST)
        return BAD_INPUT(error, "cannot write %s: %s", path, strerror(errno));
    bool is_seized = output->takes_over && !(flags & O_CREAT);
    if (!is_open || !(is_seized || lock_partial(&output->partial)))
        return refuse_held_output(path, error);
    output->partial.temporary = true;
    return COVEY_OK;
}

/* Outputs are written through a link. The caller frees `*target`. */
static covey_status find_target(const char *path, char **target, covey_error *error)
{
    struct stat about;
    bool exists = stat(path, &about) == 0;
    if (!*path || (exists && !S_ISREG(about.st_mode)))
        return BAD_INPUT(error, "cannot write \"%s\": the output must be a regular file", path);
    if (exists && access(path, W_OK) != 0)
        return BAD_INPUT(error, "cannot write %s: %s", path, strerror(errno));
    *target = exists ? realpath(path, NULL) : strdup(path);
    return *target ? COVEY_OK : NO_MEMORY(error);
}

covey_status output_check(const char *path, covey_error *error)
{
    char *target;
    TRY(find_target(path, &target, error));
    char *partial = joined(target, ".partial");
    int descriptor = partial ? open(partial, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    bool is_held =
        descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    int cause = access(dirname(target), W_OK | X_OK) == 0 ? 0 : errno;
    if (descriptor >= 0)
        close(descriptor);
    free(partial);
    free(target);
    if (cause != 0)
        return BAD_INPUT(error, "cannot write %s: %s", path, strerror(cause));
    return is_held ? refuse_held_output(path, error) : COVEY_OK;
}

covey_status output_claim(output_file *output, const char *path, covey_error *error)
{
    bool exists = access(path, F_OK) == 0;
    TRY(find_target(path, &output->target, error));

    /* The partial file of a killed job is not used again, since anyone may have it open. */
    TRY(open_partial(output, path, 0, 0, error));
    file_release(&output->partial);
    bool is_usual = !exists && !(output->allowed && output->allowed->is_limited);
    TRY(open_partial(output, path, O_CREAT | O_EXCL, is_usual ? DEFFILEMODE : S_IRUSR | S_IWUSR,
                     error));
    if (is_usual && output->is_public)
        fchmod(output->partial.descriptor, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    if (is_usual)
        return COVEY_OK;
    permissions wanted = exists ? permissions_of(path) : permissions_of_new(path);
    permissions_grant(&wanted, output->allowed, output->partial.descriptor);
    return COVEY_OK;
}

covey_status output_commit(output_file *output, covey_error *error)
{
    io_clock_start();
    int flushed = fsync(output->partial.descriptor);
    io_clock_stop();
    if (flushed == 0)
        TRY(file_check_named(&output->partial, error));
    if (flushed != 0 || rename(output->partial.path, output->target) != 0)
        return FAIL(error, COVEY_FAILED, "cannot write %s: %s", output->target, strerror(errno));
    output->partial.temporary = false;
    return COVEY_OK;
}

void output_release(output_file *output)
{
    file_release(&output->partial);
    free(output->target);
    output->target = NULL;
}

const char *path_stem(const char *path, arena *memory)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    return arena_printf(memory, "%.*s",
                        (int)(dot && dot > name ? (size_t)(dot - name) : strlen(name)), name);
}
