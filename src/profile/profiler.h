#ifndef COVEY_PROFILE_PROFILER_H
#define COVEY_PROFILE_PROFILER_H

#include "src/base/arena.h"
#include "src/profile/board.h"

#include <covey/profile.h>

struct covey_profiler {
    board *shared;
    int descriptor;               /* of the board, which the program inherits */
    const char *target, *metrics; /* the second may be NULL */
    const char *folder;           /* of the logs */
    const char *program;
    bool speaks; /* of what concerns all ranks alike */
    listener audience;
    arena memory;
};

#endif
