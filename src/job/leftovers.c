/* A scratch folder is never searched: it may serve jobs on other nodes, whose locks some file
 * systems don't show. Only the link beside a claimed output says whose files are dead. */
#include "src/job/leftovers.h"

#include "src/base/sizes.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char *const scratch_endings[] = {SCRATCH_ENDINGS};

const char *leftovers_scratch_path(const char *stem, size_t index, arena *memory)
{
    if (index >= COUNT_OF(scratch_endings))
        return NULL;
    return arena_printf(memory, "%s%s", stem, scratch_endings[index]);
}

static void remove_scratch_files(const char *stem, arena *memory)
{
    const char *path;
    for (size_t i = 0; (path = leftovers_scratch_path(stem, i, memory)); i++)
        unlink(path);
}

static const char *signpost_path(const output_file *output, arena *memory)
{
    return arena_printf(memory, "%s" SIGNPOST_ENDING, output->target);
}

/* The anchor of a live job is locked: the link may be a copy, made with that job's folder. */
static void remove_if_dead(const char *anchor_path, arena *memory)
{
    file anchor = {0};
    if (!strstr(anchor_path, "/covey-scratch-") ||
        file_open(&anchor, anchor_path, NULL) != COVEY_OK)
        return;
    if (file_size(&anchor) == 0 &&
        (flock(anchor.descriptor, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)) {
        remove_scratch_files(anchor_path, memory);
        anchor.temporary = true;
    }
    file_release(&anchor);
}

void leftovers_reclaim(const output_file *output, arena *memory)
{
    remove_scratch_files(output->target, memory);
    const char *signpost = signpost_path(output, memory);
    char anchor_path[PATH_MAX] = {0};
    if (signpost && readlink(signpost, anchor_path, sizeof anchor_path - 1) > 0) {
        remove_if_dead(anchor_path, memory);
        unlink(signpost);
    }
}

const char *leftovers_signpost(const output_file *output, const file *anchor, arena *memory)
{
    const char *signpost = signpost_path(output, memory);
    char *anchor_path = realpath(anchor->path, NULL);
    flock(anchor->descriptor, LOCK_EX | LOCK_NB);
    bool made = signpost && anchor_path && symlink(anchor_path, signpost) == 0;
    free(anchor_path);
    return made ? signpost : NULL;
}
