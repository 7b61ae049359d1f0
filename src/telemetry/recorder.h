/* The root's record of a job. It goes to a live log, which in the end becomes the finished trace.
 * Trouble with either file is only ever a warning. docs/trace.md has the formats. */
#ifndef COVEY_TELEMETRY_RECORDER_H
#define COVEY_TELEMETRY_RECORDER_H

#include "src/telemetry/trace.h"
#include "src/telemetry/tracefile/log_write.h"

/* Sees what is recorded, even if no file does, with times since the job began. Either function may
 * be NULL. */
typedef struct {
    void (*span)(void *user, const span *timed);
    void (*rank)(void *user, size_t rank, const rank_facts *facts);
    void *user;
} span_observer;

/* One thread uses a recorder, which must not move. */
typedef struct {
    double origin;           /* the job's start on the context's clock */
    counter_choice counters; /* set before recorder_describe() */
    trace about;             /* the run and its ranks so far. It counts the spans, and has none. */
    shard_traffic traffic;   /* the sum over all spans */

    double began; /* by clock_now() */
    rank_facts *ranks;
    span_observer observer;
    listener audience;
    log_writer *log; /* NULL while nothing is saved */
    const char *log_path;
    bool has_worked; /* beyond reading its input */
    arena memory;
} recorder;

void recorder_begin(recorder *record, size_t ranks, double origin);

/* Completes `about`. `job` is such as "train", and `output` may be NULL. */
covey_status recorder_describe(recorder *record, const char *job, const char *output,
                               listener audience, covey_error *error);

void recorder_observe(recorder *record, span_observer observer);

/* Saves all that follows beside the claimed `destination`, which is the trace. */
void recorder_start_log(recorder *record, const output_file *destination);

/* Replaces what is known of a rank. */
void recorder_rank(recorder *record, size_t rank, const rank_facts *facts);
void recorder_add(recorder *record, const span *timed);

/* Turns the log into the finished trace, and says whether that was saved. `summary` is borrowed. */
bool recorder_finish(recorder *record, json_t *summary, output_file *destination);

/* For a job that ended with `outcome`, and has no trace. The log stays if it has work to show,
 * unless the job was refused. */
void recorder_give_up(recorder *record, covey_status outcome);

/* Accepts a zeroed recorder. */
void recorder_release(recorder *record);

#endif
