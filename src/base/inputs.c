#include "src/base/inputs.h"

#include "src/base/clock.h"
#include "src/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* How long a file must have rested to count as complete: if another program has it open for
 * writing, and if we can't tell. A file younger than the last is watched for growth. */
static const double OPEN_SECONDS = 5, DOUBTFUL_SECONDS = 1, NEW_SECONDS = 60;
static const double PAUSE_SECONDS = 0.02;

static bool holds(const input_set *inputs, const char *path)
{
    for (size_t i = 0; i < inputs_count(inputs); i++)
        if (strcmp(inputs_at(inputs, i)->path, path) == 0)
            return true;
    return false;
}

static covey_status insert(input_set *inputs, input_file added, covey_error *error)
{
    added.path = arena_printf(&inputs->memory, "%s", added.path);
    if (!added.path)
        return NO_MEMORY(error);
    if (added.stamp.is_file)
        readership_limit(&inputs->readers, added.path);
    buffer_put(&inputs->files, &added, 1, sizeof added);
    return buffer_status(&inputs->files, error);
}

covey_status inputs_add(input_set *inputs, const char *path, covey_error *error)
{
    if (!path || holds(inputs, path))
        return COVEY_OK;
    file_stamp stamp = stamp_of_path(path);
    double age = clock_read(CLOCK_REALTIME) - 1e-9 * (double)stamp.modified;
    return insert(inputs, (input_file){path, stamp, age > 0 ? age : 0, clock_now()}, error);
}

covey_status inputs_add_all(input_set *inputs, const input_set *others, covey_error *error)
{
    for (size_t i = 0; i < inputs_count(others); i++)
        if (!holds(inputs, inputs_at(others, i)->path))
            TRY(insert(inputs, *inputs_at(others, i), error));
    return COVEY_OK;
}

static bool is_unchanged(const input_file *input)
{
    return stamps_agree(input->stamp, stamp_of_path(input->path));
}

covey_status inputs_check(const input_set *inputs, covey_error *error)
{
    for (size_t i = 0; i < inputs_count(inputs); i++)
        if (!is_unchanged(inputs_at(inputs, i)))
            return FILE_CHANGED(inputs_at(inputs, i)->path, error);
    return COVEY_OK;
}

/* A caller that passes us a file of its own making knows it to be complete. An inherited descriptor
 * says no such thing. */
static bool is_written_here(const input_file *input)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        found = fcntl(descriptor, F_GETFD) == FD_CLOEXEC &&
                (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY &&
                stamps_agree(input->stamp, stamp_from_cache(descriptor));
    }
    closedir(descriptors);
    return found;
}

/* Linux grants a lease only while nobody has the file open for writing. Closing gives it back, and
 * a writer who comes before that raises SIGURG, which unlike SIGIO is ignored by default. */
static double rest_needed(const input_file *input)
{
    file probe = {0};
    if (file_open(&probe, input->path, NULL) != COVEY_OK)
        return 0;
    bool is_free = fcntl(probe.descriptor, F_SETSIG, SIGURG) == 0 &&
                   fcntl(probe.descriptor, F_SETLEASE, F_RDLCK) == 0;
    double seconds = errno == EAGAIN ? OPEN_SECONDS : DOUBTFUL_SECONDS;
    if (is_free) /* a child that was forked just now would keep it */
        fcntl(probe.descriptor, F_SETLEASE, F_UNLCK);
    file_release(&probe);
    return is_free || is_written_here(input) ? 0 : seconds;
}

static bool may_grow(const input_file *input)
{
    double rested = input->age + clock_now() - input->seen;
    return rested < OPEN_SECONDS && rested < rest_needed(input) && is_unchanged(input);
}

covey_status inputs_confirm(const input_set *inputs, covey_status status, covey_error *error)
{
    if (status == COVEY_STOPPED)
        return status;
    for (size_t i = 0; status == COVEY_OK && i < inputs_count(inputs); i++)
        while (may_grow(inputs_at(inputs, i)))
            clock_sleep(PAUSE_SECONDS);
    TRY(inputs_check(inputs, error));
    return status;
}

covey_status inputs_check_complete(const input_set *inputs, covey_error *error)
{
    for (size_t i = 0; i < inputs_count(inputs); i++) {
        const input_file *input = inputs_at(inputs, i);
        file_stamp now = input->age < NEW_SECONDS ? stamp_of_path(input->path) : input->stamp;
        if (now.inode == input->stamp.inode && now.size > input->stamp.size)
            return FILE_CHANGED(input->path, error);
    }
    return COVEY_OK;
}

void inputs_share(const input_set *inputs, buffer *setup)
{
    buffer_put_u64(setup, inputs_count(inputs));
    for (size_t i = 0; i < inputs_count(inputs); i++)
        buffer_put(setup, &inputs_at(inputs, i)->stamp, 1, sizeof(file_stamp));
}

static bool is_among(file_stamp stamp, cursor stamps)
{
    for (file_stamp other; stamps.left > 0;) {
        cursor_copy(&stamps, &other, sizeof other);
        if (stamps_agree(stamp, other))
            return true;
    }
    return false;
}

covey_status inputs_check_shared(const input_set *inputs, cursor *setup, covey_error *error)
{
    size_t count = cursor_u64(setup);
    cursor stamps = {.next = cursor_take(setup, count, sizeof(file_stamp))};
    stamps.left = stamps.next ? count * sizeof(file_stamp) : 0;
    for (size_t i = 0; count > 0 && i < inputs_count(inputs); i++)
        if (!is_among(inputs_at(inputs, i)->stamp, stamps))
            return FILE_DIFFERS(inputs_at(inputs, i)->path, error);
    return COVEY_OK;
}

void inputs_release(input_set *inputs)
{
    buffer_release(&inputs->files);
    arena_release(&inputs->memory);
    *inputs = (input_set){0};
}
