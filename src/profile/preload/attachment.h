/* How a process of the program finds its monitor, and takes leave of it. */
#ifndef COVEY_PROFILE_PRELOAD_ATTACHMENT_H
#define COVEY_PROFILE_PRELOAD_ATTACHMENT_H

#include "src/profile/board.h"

/* Takes the board for this thread. NULL if there is none, or another process has it. */
board *attachment_begin(void);

void attachment_announce(rank_stage stage);

/* Waits until the monitor has done its work, since a launcher ends it with the program. */
void attachment_await_monitor(void);

#endif
