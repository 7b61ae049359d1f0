/* A thread of another process, as /proc shows it. */
#ifndef COVEY_PROFILE_THREAD_WATCH_H
#define COVEY_PROFILE_THREAD_WATCH_H

#include "src/telemetry/schedstat.h"

#include <sys/types.h>

typedef enum {
    THREAD_RUNS,
    THREAD_SLEEPS,
    THREAD_AWAITS_DISK,
    THREAD_IS_STOPPED,
    THREAD_HAS_ENDED,
    THREAD_STATES
} thread_state;

/* Its descriptors stay with the thread, even if its number goes to another. */
typedef struct {
    int stat_file, schedstat_file;
} thread_watch;

thread_watch thread_watch_open(pid_t process, pid_t thread);
thread_state thread_watch_state(const thread_watch *watch);
void thread_watch_close(thread_watch *watch);

#endif
