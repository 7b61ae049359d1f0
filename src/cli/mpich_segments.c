#include "src/cli/mpich_segments.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_segment(const char *path)
{
    return fnmatch("/dev/shm/mpich_@(shm|vci)_+([0-9a-f])_+([0-9])", path, FNM_EXTMATCH) == 0;
}

void mpich_segments_unlink(void)
{
    FILE *mappings = fopen("/proc/self/maps", "re");
    if (!mappings)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, mappings) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (path && is_segment(path))
            unlink(path); /* fails where another rank was first */
    }
    free(line);
    fclose(mappings);
}
