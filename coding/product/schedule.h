/* Which rank computes which share of which panel. It needs no MPI and reads no clock.
 *
 * Each rank owns one share of every panel, and takes the first panel that still lacks results. So
 * ranks start at different panels, and while all are prompt nothing is computed in vain. The root
 * also coordinates, so any rank that is ahead of it takes its share over, and if it is late it
 * rests. Another rank's share is only recomputed when a panel can't be completed without a rank
 * that is stuck.
 */
#ifndef COVEY_PRODUCT_SCHEDULE_H
#define COVEY_PRODUCT_SCHEDULE_H

#include "src/runtime/pace.h"

typedef struct {
    size_t ranks, panels;
    size_t shares;      /* distinct ones; if there are more ranks, several own each */
    size_t needed;      /* distinct results that complete a panel */
    size_t window;      /* how many may be open at once, beyond those that the next segment needs */
    const double *work; /* borrowed: by panel, above 0 */
    const size_t *turns; /* borrowed: by panel, how far the shares have moved round the others */
} product_rules;

/* Decoding a panel and storing a segment are chores. The caller places those, and they only take
 * their turn in a rank's queue. */
typedef enum { DUTY_SHARE, DUTY_DECODE, DUTY_STORE } duty_kind;

typedef struct {
    duty_kind kind;
    size_t rank, panel, share; /* for DUTY_STORE, `panel` is the segment */
    uint64_t ticket;
    double expected_seconds; /* at the ranks' typical pace when it began; 0 while that is unknown */
    bool recomputes;         /* the share is that of a rank that is stuck */
    bool backs_up;           /* the share is its own, but another owner began it and is behind */
    bool whole;              /* the panel was reopened, and this is all of it */
    bool cancelled;
} duty;

typedef struct schedule schedule;

/* The schedule lives in `memory`. */
covey_status schedule_create(product_rules rules, arena *memory, schedule **made,
                             covey_error *error);

/* The rank can run `threads` duties at once. Until then it is late. */
covey_status schedule_join(schedule *plan, size_t rank, size_t threads, covey_error *error);

/* Call it for every rank before asking what is next. */
void schedule_observe(schedule *plan, size_t rank, bool silent, double now);

/* At least one rank is prompt. */
rank_pace schedule_pace(schedule *plan, size_t rank);

/* Lets the panels before `end` start. At first those of the window may. */
void schedule_open_until(schedule *plan, size_t end);

/* The rank's duties for each of its threads; infinite if it has no room for a chore. */
double schedule_load(const schedule *plan, size_t rank);

/* For a rank whose load is finite. */
void schedule_add_chore(schedule *plan, duty chore, double now);

/* Starts another duty of the rank, whose ticket the caller fills in; NULL if it has none to do. */
duty *schedule_next(schedule *plan, size_t rank, double now);

/* Ends a duty on which the rank spent `seconds`. True if it is a share that is news. */
bool schedule_end(schedule *plan, size_t rank, uint64_t ticket, bool finished, double seconds,
                  double now, duty *ended);

/* True when the panel has as many results as it wants. Follow with one of the next two. */
bool schedule_has_enough(const schedule *plan, size_t panel);

/* The results don't decode well enough, so one more is wanted. False if there are no more. */
bool schedule_want_more(schedule *plan, size_t panel);

void schedule_complete(schedule *plan, size_t panel);

/* The next three take back schedule_complete(), once the needless duties are cancelled. */

/* The result of that share is lost. */
void schedule_forget(schedule *plan, size_t panel, size_t share);

/* All that was made of the panel is lost. */
void schedule_restart(schedule *plan, size_t panel);

/* Likewise, and from now on the panel wants one result, from a duty that is `whole`. */
void schedule_reopen(schedule *plan, size_t panel);

/* Marks as cancelled, and returns, a share of the rank whose panel is complete, or one that the
 * root is late with; or NULL. */
const duty *schedule_next_needless(schedule *plan, size_t rank);

#endif
