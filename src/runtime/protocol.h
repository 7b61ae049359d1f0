/* The messages between the root and its workers.
 *
 * A message is a payload followed by one of these trailers, so that a large payload is built in
 * place and never copied. All ranks run one build of Covey, so structs travel as they are.
 */
#ifndef COVEY_RUNTIME_PROTOCOL_H
#define COVEY_RUNTIME_PROTOCOL_H

#include "src/runtime/clock_fit.h"
#include "src/runtime/mailbox.h"
#include "src/runtime/policy.h"
#include "src/telemetry/recorder.h"

#include <string.h>

typedef enum {
    /* To a worker. */
    MESSAGE_SETUP,  /* the setup, and a setup_trailer */
    MESSAGE_ASSIGN, /* the order, and an assign_trailer */
    MESSAGE_CANCEL, /* a ticket */
    MESSAGE_CLOCK,  /* the time on the root's clock, a double */
    MESSAGE_STOP,   /* the job's outcome, a covey_error */
    MESSAGE_LEAVE,  /* empty: the ranks have said goodbye, so no peer will ask for more */
    MESSAGE_PEER,   /* from any rank: see exchange.h */
    MESSAGE_FETCH,  /* likewise, as is the answer to it: see depot.h */
    MESSAGE_ITEM,

    /* To the root. */
    MESSAGE_READY,     /* the reply, and a ready_trailer */
    MESSAGE_RESULT,    /* the result, or a covey_error, and a result_trailer: one for each ASSIGN */
    MESSAGE_HEARTBEAT, /* a task_progress for each running task, and rank_vitals */
    MESSAGE_SPANS,     /* spans that end no task, or whose result is no longer wanted */
    MESSAGE_FAILURE,   /* a covey_error */
    MESSAGE_STOP_REQUEST, /* empty: the rank was asked to stop the job, and obeys until the root
                             does */
    MESSAGE_GOODBYE       /* rank_vitals, if the rank was ever set up */
} message_kind;

/* For a set-up that only ends the last stage, or serves as a barrier. */
#define NO_STAGE UINT64_MAX

typedef struct {
    uint64_t number;  /* counts the job's setups from 1 */
    uint64_t serial;  /* and those of all the context's jobs */
    uint64_t stage;   /* its row in the job's table, or NO_STAGE */
    uint64_t threads; /* 0 for the rank's share of its cores */
    counter_choice counters;
    double sent;
} setup_trailer;

/* What the trace should say of a task, beyond what its rank measures. It may be left zeroed. */
typedef struct {
    uint32_t family; /* from coordinator_new_families() */
    bool is_backup, in_round;
    bool untraced; /* only its start and end are measured, and nothing is recorded */
    uint64_t round;

    /* The work of each step after the first, for a task that doesn't count its own. */
    double step_work;
    double predicted_seconds;
} task_label;

typedef struct {
    clock_echo echo; /* of the latest message that told the root's time */
    int64_t peak_bytes;
} rank_vitals;

typedef struct {
    uint64_t ticket; /* names this run of the task */
    uint64_t task;
    uint32_t phase, threads;
    shard_hint hint;
    task_label label;
    uint64_t awaited_sum;
    bool posts_parts;
    double sent, arrived; /* each on its own rank's clock */
} assign_trailer;

typedef struct {
    uint64_t number;
    rank_facts facts;
    rank_vitals vitals;
} ready_trailer;

typedef struct {
    uint64_t ticket;
    span timing;    /* the task's last */
    uint64_t steps; /* of the whole task, as is the next */
    double cpu_seconds;
    bool untraced;
    clock_echo echo; /* of the task's order */
} result_trailer;

typedef struct {
    uint64_t ticket, steps, foreseen_steps;
} task_progress;

/* Takes `payload`, which may be NULL. */
static inline void message_send(mailbox *mail, int peer, message_kind kind, buffer *payload,
                                const void *trailer, size_t size)
{
    buffer body = payload ? buffer_take(payload) : (buffer){0};
    buffer_put(&body, trailer, 1, size);
    mailbox_send(mail, peer, (int)kind, &body);
}

/* Leaves the payload in `body`. */
static inline void message_strip(buffer *body, void *trailer, size_t size)
{
    body->size -= size;
    memcpy(trailer, body->data + body->size, size);
}

#endif
