#include "src/profile/thread_watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static int open_file_of(pid_t process, pid_t thread, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, thread, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

thread_watch thread_watch_open(pid_t process, pid_t thread)
{
    return (thread_watch){open_file_of(process, thread, "stat"),
                          open_file_of(process, thread, "schedstat")};
}

/* The letter follows the thread's name, which is in brackets and may hold some. */
thread_state thread_watch_state(const thread_watch *watch)
{
    char text[64] = "";
    const char *name_end =
        pread(watch->stat_file, text, sizeof text - 1, 0) > 0 ? strrchr(text, ')') : NULL;
    switch (name_end ? name_end[2] : 'X') {
    case 'R':
        return THREAD_RUNS;
    case 'D':
        return THREAD_AWAITS_DISK;
    case 'T':
    case 't':
        return THREAD_IS_STOPPED;
    case 'X':
    case 'Z':
        return THREAD_HAS_ENDED;
    default:
        return THREAD_SLEEPS;
    }
}

void thread_watch_close(thread_watch *watch)
{
    if (watch->stat_file >= 0)
        close(watch->stat_file);
    if (watch->schedstat_file >= 0)
        close(watch->schedstat_file);
}
