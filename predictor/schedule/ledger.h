/* What a scheduler has seen of its tasks and ranks, and the times that it expects as a result.
 *
 * A task's time is its number of steps times its pace, the time of one step. The two are corrected
 * apart, since a rank changes only the pace: a fold that stops late says nothing about its rank.
 */
#ifndef COVEY_PREDICTOR_SCHEDULE_LEDGER_H
#define COVEY_PREDICTOR_SCHEDULE_LEDGER_H

#include "predictor/schedule/effects.h"
#include "predictor/schedule/scheduler.h"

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
    double steps, pace; /* corrected; the pace is at speed 1 */
} task_entry;

typedef struct {
    size_t slots; /* 0 until it joins */
    bool silent;
    double probed;  /* the geometric mean over the kinds */
    double learned; /* multiplies the probed speeds */
} rank_entry;

typedef struct {
    schedule_rules rules;
    size_t kind_count;
    task_entry *tasks;
    rank_entry *ranks;
    double *probed; /* by rank, then kind */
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

double ledger_speed(const ledger *book, int rank);
bool ledger_runs_on(const ledger *book, size_t task, int rank);

/* The prospects of an unfinished task, by its most promising copy on a rank that answers. */
typedef struct {
    bool running;   /* there is such a copy */
    double seconds; /* until it ends; infinite without one */
    double work;    /* that is left, in seconds at speed 1 */
    double speed;   /* that the copy shows */
    bool overdue;   /* it has run past the task's interval */
} task_outlook;

task_outlook ledger_outlook(const ledger *book, size_t task, double now);

#endif
