/* The device's own lane: it predicts a run on other threads, while the main one talks to servers.
 */
#ifndef COVEY_PREDICT_OFFLOAD_HOME_H
#define COVEY_PREDICT_OFFLOAD_HOME_H

#include "src/base/thread_pool.h"
#include "src/predict/offload/client.h"
#include "src/predict/offload/slices.h"

/* Set the first two fields, and zero the rest. */
typedef struct {
    prediction *job;
    client *waiting; /* is woken when a run ends */

    slice_run run;
    thread_pool *threads;
    pthread_t leader;
    bool is_running;
    atomic_bool has_ended;
    task_control control;

    /* Once it has ended. */
    buffer predictions, outcomes;
    covey_error outcome;
    double seconds; /* without loading the members, which the first run does */
} home_lane;

/* Sets the lane's speed and its time to load, from the run-time model. */
covey_status home_forecast(const home_lane *self, offload_lane *lane, covey_error *error);

covey_status home_start(home_lane *self, slice_run run, covey_error *error);

/* Waits for the run, and gives its outcome. */
covey_status home_finish(home_lane *self, covey_error *error);

/* Cancels any run. */
void home_release(home_lane *self);

#endif
