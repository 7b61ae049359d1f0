/* A rank's compute threads, and the tasks that wait for them, run on them or have ended.
 * The main thread makes every call. */
#ifndef COVEY_RUNTIME_EXECUTOR_H
#define COVEY_RUNTIME_EXECUTOR_H

#include "src/runtime/context.h"
#include "src/runtime/exchange.h"
#include "src/runtime/protocol.h"
#include "src/runtime/stage.h"

typedef struct executor executor;

/* Borrows the context, and the stage whose tasks it runs, which may change while it is drained. */
covey_status executor_start(const covey_context *context, const job_stage *stage, size_t threads,
                            const counter_choice *counters, executor **started, covey_error *error);

/* Tasks start in the order that they were submitted. Takes `order` and `parcels`. */
covey_status executor_submit(executor *threads, const assign_trailer *assigned, buffer *order,
                             buffer *parcels, covey_error *error);

/* Takes `total`, for the task that awaits this sum, if there still is one. */
void executor_deliver(executor *threads, uint64_t sum, buffer *total);

/* A cancelled task still ends, and is collected. */
void executor_cancel(executor *threads, uint64_t ticket);

/* Cancels every task, and waits until all have ended. */
void executor_drain(executor *threads);

/* The next three append to `spans` those that have not been handed over yet, each thread's in the
 * order that they ran. */

/* Hands over a task that has ended: its result, or a covey_error if it failed, and its posts. Its
 * last span is in `ended`. */
bool executor_collect(executor *threads, result_trailer *ended, buffer *result, buffer *posts,
                      buffer *spans);

/* Appends a task_progress for each running task. */
void executor_report(executor *threads, buffer *progress, buffer *spans);

/* Cancels every task without waiting, and ends the spans of running ones now. One that has finished
 * counts as cancelled too, as nobody will get its result. Only executor_stop() may follow. */
void executor_abandon(executor *threads, buffer *spans);

/* Sleeps, but wakes as soon as there is a task to collect. */
void executor_wait(executor *threads, double seconds);

/* Ends that sleep, or the next. This call is for any thread. */
void executor_wake(void *threads);

/* Accepts NULL. */
void executor_stop(executor *threads);

#endif
