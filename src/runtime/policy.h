/* Who decides what a pool runs next, and where. A policy needs no MPI and reads no clock, so a
 * simulator can drive it just as the pool does. Times are in seconds. */
#ifndef COVEY_RUNTIME_POLICY_H
#define COVEY_RUNTIME_POLICY_H

#include "src/base/buffer.h"
#include "src/base/locality.h"
#include "src/runtime/pace.h"

#define NOTHING_TO_RUN SIZE_MAX

/* How often idle ranks are offered work, and how many heartbeats a silent one has missed. */
#define POOL_REVIEW_SECONDS 0.02
#define SILENT_AFTER_HEARTBEATS 4

/* Heartbeats get rarer in large jobs, so that the root hears about 2000 a second at most. */
static inline double heartbeat_interval(int ranks)
{
    return ranks > 500 ? ranks / 2000.0 : 0.25;
}

typedef enum {
    NEWS_JOINED,   /* the rank can run `slots` tasks at once, and sent `reply` */
    NEWS_PROGRESS, /* the task has made `steps` steps on the rank */
    NEWS_FINISHED, /* the rank's result is the task's first, after `seconds` and `steps` */
    NEWS_SILENT,   /* the rank has stopped answering, and gets nothing more */
    NEWS_BACK      /* it answers again */
} pool_news_kind;

typedef struct {
    pool_news_kind kind;
    double now;
    int rank;
    size_t slots;
    cursor reply;
    const char *node; /* a joining rank's, valid throughout the stage; NULL for one of its own */
    const char *path; /* likewise, its switches and node as in a rank_place; may be NULL */
    size_t task;
    uint64_t steps;
    uint64_t foreseen_steps; /* with NEWS_PROGRESS: in all, by the task's own reckoning; or 0 */
    double seconds;
} pool_news;

typedef struct {
    /* The task to start now in a free slot of `rank`, or NOTHING_TO_RUN to be asked again shortly.
     * Naming a task that runs on another rank starts a backup copy. */
    size_t (*next)(void *self, int rank, double now);
    void (*hear)(void *self, const pool_news *news);
    void *self;

    /* For the task that `next` has just given to `rank`. May be NULL. */
    shard_hint (*hint)(void *self, int rank);

    /* How fast each rank runs its tasks. NULL if even a slow root must take its own. */
    pace_estimator *speeds;
} pool_policy;

#endif
