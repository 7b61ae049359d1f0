/* What a scheduler has seen of its tasks and ranks, and the times that it expects as a result.
 *
 * A task's time is its number of steps times its pace, the time of one step. The two are corrected
 * apart, since a rank changes only the pace: a fold that stops late says nothing about its rank.
 */
#ifndef COVEY_PREDICTOR_SCHEDULE_LEDGER_H
#define COVEY_PREDICTOR_SCHEDULE_LEDGER_H

#include "predictor/estimate.h"
#include "predictor/schedule/effects.h"
#include "src/runtime/pace.h"
#include "src/runtime/policy.h"

typedef struct {
    const task_estimate *tasks; /* borrowed; one for each task of the stage */
    size_t task_count, ranks;

    /* Start in the given order on any rank, give no hints, and move only a silent rank's tasks. */
    bool fifo;

    /* A rank's speed at a kind of task, from the reply with which it joined. May be NULL, and a
     * speed that is not positive counts as 1. */
    double (*probed_speed)(void *user, int rank, cursor reply, size_t kind);
    void *user;
} schedule_rules;

enum { COPIES_FOLLOWED = 2 }; /* a further copy of a task replaces the least promising one */

typedef struct {
    int rank;
    bool won;
    double started;
    double elapsed, steps; /* at the latest news of it */
} task_copy;

typedef struct {
    task_copy copies[COPIES_FOLLOWED];
    size_t starts;
    bool finished;
    double foreseen;    /* the steps that its learning curve points to; or 0 */
    double steps, pace; /* corrected; the pace is at speed 1 */
} task_entry;

typedef struct {
    size_t slots;   /* 0 until it joins */
    double probed;  /* the geometric mean over the kinds */
    double learned; /* multiplies the probed speeds */
} rank_entry;

typedef struct {
    schedule_rules rules;
    size_t kind_count;
    task_entry *tasks;
    rank_entry *ranks;
    double *probed;        /* by rank, then kind */
    pace_estimator *paces; /* is told each rank's probed speed times its learned one */
    effects pace, length;
    observation *seen;
} ledger;

/* The caller checks memory->failed, and then calls ledger_learn(). */
ledger ledger_create(schedule_rules rules, arena *memory);

void ledger_start(ledger *book, size_t task, int rank, double now);
void ledger_hear(ledger *book, const pool_news *news);

/* Brings the corrections up to date with all that was heard, in time linear in the tasks. */
void ledger_learn(ledger *book);

/* The corrected time of a whole run: at speed 1, and on a rank. */
double ledger_seconds(const ledger *book, size_t task);
double ledger_seconds_on(const ledger *book, size_t task, int rank);

bool ledger_runs_on(const ledger *book, size_t task, int rank);

/* The prospects of an unfinished task, by its most promising copy on a rank that answers. */
typedef struct {
    bool running;   /* there is such a copy */
    double seconds; /* until it ends; infinite without one */
    double work;    /* that is left, in seconds at speed 1 */
    double speed;   /* that the copy shows */
    bool overdue;   /* by the corrected time on its rank */
} task_outlook;

task_outlook ledger_outlook(const ledger *book, size_t task, double now);

#endif
