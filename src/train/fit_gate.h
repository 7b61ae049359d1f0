/* Lets a rank's fits start only while their working memory fits. Safe from several threads, and
 * private to the process, so a frozen rank holds up no other. */
#ifndef COVEY_TRAIN_FIT_GATE_H
#define COVEY_TRAIN_FIT_GATE_H

#include "src/base/control.h"

#include <pthread.h>

/* Start from FIT_GATE_CLOSED, and set `capacity` while no fit runs. */
typedef struct {
    pthread_mutex_t lock;
    size_t capacity, taken;
} fit_gate;

#define FIT_GATE_CLOSED                   \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Waits until `bytes` are free, or no other fit runs, or the task is cancelled. A fit may need that
 * much on each of its threads, so `*threads` is lowered to those that there is room for. */
covey_status fit_gate_enter(fit_gate *gate, size_t bytes, const task_control *control,
                            size_t *threads, covey_error *error);

void fit_gate_leave(fit_gate *gate, size_t bytes, size_t threads);

#endif
