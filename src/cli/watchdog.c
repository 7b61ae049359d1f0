#include "src/cli/watchdog.h"

#include "src/cli/arguments.h"
#include "src/cli/console.h"
#include "src/cli/ending.h"
#include "src/cli/status_file.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { USUAL_SECONDS = 20, LONGEST_SECONDS = 1000000 };

static double patience = USUAL_SECONDS;

covey_status watchdog_configure(covey_error *error)
{
    const char *text = getenv("COVEY_PATIENCE");
    if (!text || !*text)
        return COVEY_OK;
    char *rest;
    double seconds = strtod(text, &rest);
    if (*rest || !(seconds == 0 || (seconds >= 1 && seconds <= LONGEST_SECONDS)))
        return error ? usage_error(error,
                                   "COVEY_PATIENCE is \"%s\". Set it to a number of seconds from 1 "
                                   "to %d, or to 0 to wait for ever.",
                                   text, LONGEST_SECONDS)
                     : COVEY_BAD_INPUT;
    patience = seconds;
    return COVEY_OK;
}

double watchdog_patience(void)
{
    return patience;
}

int watchdog_nap_milliseconds(void)
{
    return (int)ceil((patience > 0 ? patience : USUAL_SECONDS) * 1000 / PATIENCE_NAPS);
}

void watchdog_nap(int naps)
{
    while (naps-- > 0)
        poll(NULL, 0, watchdog_nap_milliseconds());
}

bool watchdog_start(void *(*watch)(void *))
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pthread_t watcher;
    bool started = pthread_create(&watcher, NULL, watch, NULL) == 0;
    if (started)
        pthread_detach(watcher);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return started;
}

void watchdog_end_job(int rank, const char *node, const char *did)
{
    char who[320] = "";
    if (rank >= 0)
        snprintf(who, sizeof who, "rank %d%s%s ", rank, *node ? " on " : "", node);
    if (!status_file_names_lost_rank())
        fprintf(stderr,
                "covey: %s%s, so the job ends. Run the same command again to finish it%s.\n", who,
                did, rank == 0 ? ", with --take-over if that rank still exists" : "");
    int exit_status = status_file_write_for_root(exit_status_of(COVEY_STOPPED));
    status_file_note_lost_rank(rank, node);
    ending_abort(exit_status);
}
