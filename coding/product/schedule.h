/* Which rank computes which share of which panel. It needs no MPI and reads no clock.
 *
 * Each rank owns one share of every panel, and takes the first panel that still lacks results. So
 * ranks start at different panels, and while all are prompt nothing is computed in vain. The root
 * also decodes and writes, so any rank that is ahead of it takes its share over. Another rank's
 * share is only recomputed when a panel can't be completed without a rank that is stuck.
 */
#ifndef COVEY_PRODUCT_SCHEDULE_H
#define COVEY_PRODUCT_SCHEDULE_H

#include "src/runtime/pace.h"

typedef struct {
    size_t ranks, panels;
    size_t shares;       /* distinct ones; if there are more ranks, several own each */
    size_t needed;       /* distinct results that complete a panel */
    size_t window;       /* no panel starts this far past the first incomplete one */
    const double *work;  /* borrowed: by panel, above 0 */
    const size_t *turns; /* borrowed: by panel, how far the shares have moved round the others */
} product_rules;

typedef struct {
    size_t rank, panel, share;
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

rank_pace schedule_pace(const schedule *plan, size_t rank);

/* Starts another duty of the rank, whose ticket the caller fills in; NULL if it has none to do. */
duty *schedule_next(schedule *plan, size_t rank, double now);

/* Ends a duty on which the rank spent `seconds`. True if that gave a result which is news. */
bool schedule_end(schedule *plan, size_t rank, uint64_t ticket, bool finished, double seconds,
                  double now, duty *ended);

/* True when the panel has as many results as it wants. Follow with one of the next two. */
bool schedule_has_enough(const schedule *plan, size_t panel);

/* The results don't decode well enough, so one more is wanted. False if there are no more. */
bool schedule_want_more(schedule *plan, size_t panel);

void schedule_complete(schedule *plan, size_t panel);

/* Takes back schedule_complete(), after the needless duties are cancelled and before any other
 * starts. The panel then wants one result, from a duty that is `whole`. */
void schedule_reopen(schedule *plan, size_t panel);

/* Marks as cancelled, and returns, a duty of the rank whose panel is complete; or NULL. */
const duty *schedule_next_needless(schedule *plan, size_t rank);

#endif
