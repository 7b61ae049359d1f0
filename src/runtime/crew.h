/* The root's side of a job: it briefs the ranks, itself included, hands them tasks, and hears what
 * becomes of those. No call waits for any one rank, unless it says so. The other ranks are in
 * worker_serve(). */
#ifndef COVEY_RUNTIME_CREW_H
#define COVEY_RUNTIME_CREW_H

#include "src/runtime/logbook.h"
#include "src/runtime/main_timer.h"
#include "src/runtime/worker.h"

typedef struct {
    bool ready;        /* it has taken in the latest briefing */
    size_t threads;    /* 0 until it is first ready */
    size_t unanswered; /* assignments that it has not reported on, cancelled ones included */
    double last_heard, last_told_time;
    bool passed_over; /* for the job to set, when it went on without this rank's work */
    buffer reply;     /* to the latest briefing */
    rank_place place;
} crew_member;

typedef struct {
    covey_context *context;
    worker local;
    crew_member *members; /* by rank */
    size_t threads_wanted;
    uint64_t briefings, tickets;
    recorder record;
    logbook log;
    main_timer timer;
    uint32_t families;
    double last_review;
    listener audience;
    int pleading_rank; /* a worker that wants the job stopped, or ROOT while none does */
} crew;

/* `threads` is for each rank, and 0 for its share of the cores. Call crew_dismiss() and then
 * crew_release() afterwards, on failure too. */
covey_status crew_begin(crew *team, covey_context *context, const job_handlers *handlers,
                        size_t threads, listener audience, covey_error *error);

/* Sends every rank a copy of `briefing`, which cancels the tasks that it still has. */
void crew_brief(crew *team, const buffer *briefing);

/* For a briefing whose handler makes collective calls: the one call here that waits for every rank.
 * They are mustered first, since one that failed before its handler would leave the others in
 * theirs. On success all have replied. */
covey_status crew_brief_together(crew *team, const buffer *briefing, covey_error *error);

typedef struct {
    job_phase phase;
    size_t task;
    size_t threads; /* that it may use; 0 means 1 */
    buffer order;   /* taken */
    shard_hint hint;
    task_label label;
} crew_task;

/* The first of `count` families of work that no other task of the job has. Family 0 is for a phase
 * whose tasks are all alike. */
uint32_t crew_new_families(crew *team, size_t count);

/* Queues a task on a rank, behind any briefing, and returns its ticket. Tickets count up from 1.
 * Keep each rank's `unanswered` small: a frozen rank's letters pile up on the root. */
uint64_t crew_assign(crew *team, int rank, crew_task *task);

/* The rank still reports on the task: as cancelled, or as done if it already was. */
void crew_cancel(crew *team, int rank, uint64_t ticket);

typedef enum {
    CREW_QUIET, /* nothing happened in time */
    CREW_READY,
    CREW_DONE,      /* the body is the task's result */
    CREW_CANCELLED, /* the task's thread is free again */
    CREW_PULSE      /* the body has a task_progress for each of the rank's running tasks */
} crew_event_kind;

typedef struct {
    crew_event_kind kind;
    int rank;
    uint64_t ticket; /* with `timing`, for CREW_DONE and CREW_CANCELLED */
    span timing;     /* the whole task's start, end, steps and CPU time, in its last span */
    buffer body;     /* the caller releases it */
} crew_event;

/* Waits up to `seconds` for an event. Fails if a briefing or a task failed, on any rank,
 * and gives COVEY_STOPPED once any rank was asked to stop. */
covey_status crew_poll(crew *team, double seconds, crew_event *event, covey_error *error);

/* Gives COVEY_STOPPED likewise, for long work between polls. It never waits, and loses no event:
 * so after the first briefing, it knows of other ranks only what the last poll heard. */
covey_status crew_check_stop(crew *team, covey_error *error);

/* True when a rank has missed several pulses: it is frozen, or very slow. Only a poll that was
 * quiet makes this current, as letters may be waiting otherwise. */
bool crew_is_silent(const crew *team, int rank);

/* These two record work of the root's main thread, and don't nest. crew_check_stop() cuts long work
 * into several spans, and crew_dismiss() ends that which a failure left open. */
void crew_start_span(crew *team, job_phase phase);
void crew_end_span(crew *team);

/* Tells every rank the job's outcome, and gives silent ones a short grace. Those that still don't
 * answer become the context's lost ranks, and are passed over. */
void crew_dismiss(crew *team, const covey_error *outcome);

void crew_release(crew *team);

#endif
