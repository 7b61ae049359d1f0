/* Each job writes a file of its own and renames it into place, and no file is ever changed. So
 * jobs need no shared lock and no atomic append, which NFS lacks. */
#include "predictor/model/history.h"

#include "src/base/clock.h"
#include "src/base/files.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The format's version is in the name, so that releases of Covey pass over each other's files. */
#define HISTORY_FORMAT ".v1.times"

/* The names of a folder's files, which sort by age. */
typedef struct {
    struct dirent **entries;
    int count;
} listing;

const char *history_folder(const char *given, arena *memory)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (given)
        return given;
    if (state && state[0] == '/')
        return arena_printf(memory, "%s/covey/history", state);
    return home && *home ? arena_printf(memory, "%s/.local/state/covey/history", home) : NULL;
}

static int is_finished(const struct dirent *entry)
{
    return text_ends_with(entry->d_name, HISTORY_FORMAT);
}

/* Killed jobs leave partial files, which must age out like the others. */
static int is_ours(const struct dirent *entry)
{
    return is_finished(entry) || text_ends_with(entry->d_name, HISTORY_FORMAT ".partial");
}

static int newest_first(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*right)->d_name, (*left)->d_name);
}

static listing list_folder(const char *folder, int (*wanted)(const struct dirent *))
{
    listing found = {0};
    found.count = scandir(folder, &found.entries, wanted, newest_first);
    return found;
}

static void listing_release(listing *found)
{
    for (int i = 0; i < found->count; i++)
        free(found->entries[i]);
    free((void *)found->entries);
}

bool history_parse(const char *text, size_t size, buffer *records)
{
    bool intact = size > 0;
    while (size > 0) {
        const char *end = memchr(text, '\n', size);
        size_t length = end ? (size_t)(end - text) : size;
        fit_record record;
        if (record_read(text, length, &record))
            buffer_put(records, &record, 1, sizeof record);
        else
            intact = false;
        text += size_min(length + 1, size);
        size -= size_min(length + 1, size);
    }
    return intact;
}

static bool read_records(const char *path, arena *memory, buffer *records)
{
    file source = {0};
    bool intact = file_open(&source, path, NULL) == COVEY_OK;
    if (intact) {
        size_t size = size_min(file_size(&source), HISTORY_BYTE_LIMIT);
        char *text = ARENA_ARRAY(memory, char, size);
        intact = text && file_read(&source, 0, text, size, NULL) == COVEY_OK &&
                 history_parse(text, size, records);
    }
    file_release(&source);
    return intact || access(path, F_OK) != 0; /* another job may just have dropped it */
}

void history_read(const char *folder, const listener *audience, buffer *records)
{
    if (!folder)
        return;
    listing found = list_folder(folder, is_finished);
    if (found.count < 0 && errno != ENOENT)
        listener_warn(audience,
                      "cannot read the history in %s: %s. Times are predicted without it.", folder,
                      strerror(errno));
    arena memory = {0};
    const char *damaged = NULL;
    for (int i = 0; i < found.count && i < HISTORY_FILE_LIMIT; i++) {
        const char *path = arena_printf(&memory, "%s/%s", folder, found.entries[i]->d_name);
        if (path && !read_records(path, &memory, records))
            damaged = path;
    }
    if (damaged)
        listener_warn(audience, "skipped damaged or unreadable history in %s. You may delete it.",
                      damaged);
    arena_release(&memory);
    listing_release(&found);
}

static covey_status make_folders(const char *folder, arena *memory, covey_error *error)
{
    char *path = arena_printf(memory, "%s/", folder);
    if (!path)
        return NO_MEMORY(error);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            return FAIL(error, COVEY_FAILED, "cannot make %s: %s", path, strerror(errno));
        *slash = '/';
    }
    return COVEY_OK;
}

static const char *fresh_path(const char *folder, arena *memory)
{
    uint64_t microseconds = (uint64_t)(1e6 * clock_read(CLOCK_REALTIME)), unique;
    if (getentropy(&unique, sizeof unique) != 0)
        unique = random_derive(microseconds, (uint64_t)getpid());
    return arena_printf(memory, "%s/%017" PRIu64 "-%016" PRIx64 HISTORY_FORMAT, folder,
                        microseconds, unique);
}

static covey_status write_file(const char *folder, const buffer *text, arena *memory,
                               output_file *output, covey_error *error)
{
    const char *path = fresh_path(folder, memory);
    TRY(buffer_status(text, error));
    TRY(make_folders(folder, memory, error));
    TRY(output_claim(output, path, error));
    TRY(file_write(&output->partial, 0, text->data, text->size, error));
    return output_commit(output, error);
}

static void drop_oldest(const char *folder, arena *memory)
{
    listing found = list_folder(folder, is_ours);
    off_t bytes = 0;
    for (int i = 0; i < found.count; i++) {
        const char *path = arena_printf(memory, "%s/%s", folder, found.entries[i]->d_name);
        struct stat facts;
        if (!path || stat(path, &facts) != 0)
            continue;
        bytes += facts.st_size;
        if (i >= HISTORY_FILE_LIMIT || bytes > HISTORY_BYTE_LIMIT)
            unlink(path);
    }
    listing_release(&found);
}

bool history_is_writable(const char *folder)
{
    arena memory = {0};
    bool is_writable =
        make_folders(folder, &memory, NULL) == COVEY_OK && access(folder, W_OK | X_OK) == 0;
    arena_release(&memory);
    return is_writable;
}

bool history_append(const char *folder, const fit_record *records, size_t count,
                    const listener *audience)
{
    if (!folder || count == 0)
        return true;
    buffer text = {0};
    size_t kept = size_min(count, HISTORY_JOB_LIMIT);
    for (size_t i = 0; i < kept; i++)
        record_write(&records[i * count / kept], &text);

    arena memory = {0};
    output_file output = {0};
    covey_error error;
    bool written = write_file(folder, &text, &memory, &output, &error) == COVEY_OK;
    if (written)
        drop_oldest(folder, &memory);
    else
        listener_warn(audience, "task times are not kept (pass --history DIR or --no-history): %s",
                      error.message);
    output_release(&output);
    arena_release(&memory);
    buffer_release(&text);
    return written;
}
