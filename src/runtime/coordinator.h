/* The root's side of a job: it sets the ranks up for each stage, itself included, hands them tasks,
 * and hears what becomes of those. No call waits for any one rank, unless it says so. The other
 * ranks are in worker_serve(). */
#ifndef COVEY_RUNTIME_COORDINATOR_H
#define COVEY_RUNTIME_COORDINATOR_H

#include "src/runtime/logbook.h"
#include "src/runtime/main_timer.h"
#include "src/runtime/worker.h"

typedef struct {
    bool ready;        /* it has taken in the latest setup */
    bool silent;       /* since a review found that it had missed several heartbeats */
    size_t threads;    /* 0 until it is first ready */
    size_t unanswered; /* assignments that it has not reported on, cancelled ones included */
    double last_heard, last_told_time;
    bool passed_over; /* for the job to set, when it went on without this rank's work */
    buffer reply;     /* to the latest setup */
    rank_place place;
} worker_state;

typedef struct {
    covey_context *context;
    worker local;
    worker_state *workers; /* by rank */
    size_t threads_wanted;
    uint64_t setups, tickets;
    recorder record;
    logbook log;
    main_timer timer;
    uint32_t families;
    double last_review;
    listener audience;
    int stopping_rank; /* a worker that wants the job stopped, or ROOT while none does */
} coordinator;

/* Borrows the stages. `threads` is for each rank, and 0 for its share of the cores. Call
 * coordinator_dismiss() and then coordinator_release() afterwards, on failure too. */
covey_status coordinator_begin(coordinator *root, covey_context *context, const job_stage *stages,
                               size_t threads, listener audience, covey_error *error);

/* The threads that each rank is expected to have: the root's. */
static inline size_t coordinator_threads(const coordinator *root)
{
    return root->threads_wanted ? root->threads_wanted : root->context->cores;
}

/* Begins a stage of the job's table on every rank, which cancels the tasks that it still has.
 * Takes `setup`, which may be NULL. */
covey_status coordinator_set_up(coordinator *root, const stage_kind *kind, buffer *setup,
                                covey_error *error);

/* For a stage whose set-up makes collective calls, so it waits for every rank. They meet at a
 * barrier first, since one that failed earlier would leave the others in those calls. On success
 * all have replied. Release `setup` afterwards. */
covey_status coordinator_set_up_together(coordinator *root, const stage_kind *kind, buffer *setup,
                                         covey_error *error);

/* Has every rank release the stage in force, and waits for the root alone. */
covey_status coordinator_leave_stage(coordinator *root, covey_error *error);

/* Waits until `rank` has replied to the latest set-up. Events meanwhile are dropped. */
covey_status coordinator_await_ready(coordinator *root, int rank, covey_error *error);

typedef struct {
    job_phase phase;
    size_t task;
    size_t threads; /* that it may use; 0 means 1 */
    buffer order;   /* taken */
    shard_hint hint;
    task_label label;

    /* Unless 0, the task starts once the rank has the total of its slice of this sum. Assign it
     * before the task that posts the rank's own parts. */
    uint64_t awaited_sum;
    bool posts_parts; /* so no message is urgent while it runs */
} assignment;

static inline uint64_t coordinator_new_sum(coordinator *root)
{
    return ++root->context->sums;
}

/* The first of `count` families of work that no other task of the job has. Family 0 is for a phase
 * whose tasks are all alike. */
uint32_t coordinator_new_families(coordinator *root, size_t count);

/* Queues a task on a rank, behind any setup, and returns its ticket. Tickets count up from 1.
 * Keep each rank's `unanswered` small: a frozen rank's messages pile up on the root. */
uint64_t coordinator_assign(coordinator *root, int rank, assignment *task);

/* The rank still reports on the task: as cancelled, or as done if it already was. */
void coordinator_cancel(coordinator *root, int rank, uint64_t ticket);

typedef enum {
    EVENT_QUIET, /* nothing happened in time; no handler gets this */
    EVENT_READY,
    EVENT_DONE,      /* the body is the task's result */
    EVENT_CANCELLED, /* the task's thread is free again */
    EVENT_HEARTBEAT  /* the body has a task_progress for each of the rank's running tasks */
} worker_event_kind;

typedef struct {
    worker_event_kind kind;
    int rank;
    uint64_t ticket; /* with `timing`, for EVENT_DONE and EVENT_CANCELLED */
    span timing;     /* the whole task's start, end, steps and CPU time, in its last span */
    buffer body;
} worker_event;

/* What the root does while the ranks work. */
typedef struct {
    /* Gets each event, and may take its body. May be NULL. */
    covey_status (*hear)(void *user, worker_event *event, covey_error *error);

    /* The place to judge ranks; may be NULL. It runs after `first_review_seconds` and then every
     * `review_seconds`, but only while no message is waiting, so that a busy root takes nobody for
     * late or silent. */
    covey_status (*review)(void *user, covey_error *error);
    double review_seconds, first_review_seconds;
    bool reviews_news; /* and also after events */

    const bool *done;
    void *user;
} event_loop;

/* Returns once `*loop->done` is true. Fails if a handler does, or a setup or a task on any rank,
 * and gives COVEY_STOPPED once any rank was asked to stop. */
covey_status coordinator_run(coordinator *root, const event_loop *loop, covey_error *error);

/* Gives COVEY_STOPPED likewise, for long work outside the loop. It never waits, and loses no event:
 * so after the first setup, it knows of other ranks only what the loop last heard. */
covey_status coordinator_check_stop(coordinator *root, covey_error *error);

/* These two record work of the root's main thread, and don't nest. coordinator_check_stop() cuts
 * long work into several spans, and coordinator_dismiss() ends that which a failure left open. */
void coordinator_start_span(coordinator *root, job_phase phase);
void coordinator_end_span(coordinator *root);

/* Tells every rank the job's outcome, and gives silent ones a short grace. Those that still don't
 * answer become the context's lost ranks, and are passed over. */
void coordinator_dismiss(coordinator *root, const covey_error *outcome);

void coordinator_release(coordinator *root);

#endif
