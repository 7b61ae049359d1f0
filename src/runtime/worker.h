/* A rank's side of a job: it does what the root's messages say, and sends back the results. */
#ifndef COVEY_RUNTIME_WORKER_H
#define COVEY_RUNTIME_WORKER_H

#include "src/runtime/executor.h"

/* What ranks other than the root do for a whole job. Returns the root's outcome. */
covey_status worker_serve(covey_context *context, const job_stage *stages, covey_error *error);

/* The root is a worker too, and its coordinator drives it with the calls below. */
typedef struct {
    covey_context *context;
    const job_stage *stages; /* borrowed */
    job_stage in_force;      /* zeroed while there is none */
    executor *threads;       /* NULL before the first setup */
    size_t thread_count;
    exchange peers;
    uint64_t summing; /* the ticket of a task that will post parts, or 0 */
    double last_heartbeat;
    clock_echo root_time; /* from the latest message that told it */
    bool broken;          /* it has reported a failure, and waits to be stopped */
} worker;

static inline worker worker_make(covey_context *context, const job_stage *stages)
{
    return (worker){.context = context, .stages = stages, .peers.mail = &context->mail};
}

/* Acts on any message to a worker but STOP, and may take its body. */
void worker_obey(worker *self, message *received);

/* Likewise, but only on those that are for the depot. Says whether this was one. */
bool worker_hear_peer(worker *self, message *received);

/* Posts the results that are ready, and a heartbeat when one is due. */
void worker_report(worker *self);

/* Sleeps until it is time to look for messages again, or a task ends. */
void worker_rest(worker *self, double longest);

/* The rank's part in the job ends in these steps. The first posts the spans that the root lacks.
 * The second is repeated, between messages, until no peer's answer is worth waiting for. */
void worker_sign_off(worker *self);
bool worker_is_settled(worker *self);
void worker_say_goodbye(worker *self);

/* Waits for the tasks, and releases the stage in force. */
void worker_release(worker *self);

#endif
