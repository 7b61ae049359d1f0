/* The kernel's account of one thread, from its file "schedstat" under /proc. */
#ifndef COVEY_TELEMETRY_SCHEDSTAT_H
#define COVEY_TELEMETRY_SCHEDSTAT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* Nanoseconds. */
typedef struct {
    int64_t on_core, queued;
    bool is_known; /* a kernel may keep no such account */
} schedstat;

static inline schedstat schedstat_read(int descriptor)
{
    char text[80] = "", *next = text;
    if (descriptor < 0 || pread(descriptor, text, sizeof text - 1, 0) <= 0)
        return (schedstat){0};
    int64_t on_core = strtoll(next, &next, 10), queued = strtoll(next, &next, 10);
    return (schedstat){on_core, queued, .is_known = strtoll(next, &next, 10) > 0};
}

#endif
