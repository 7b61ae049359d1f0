#include "src/train/fit_gate.h"

#include "src/base/sizes.h"

/* Nothing signals a cancellation, so a waiting fit has to look. */
static const double PAUSE_SECONDS = 0.005;

/* The threads that were let in, or 0. */
static size_t try_to_enter(fit_gate *gate, size_t bytes, size_t threads)
{
    pthread_mutex_lock(&gate->lock);
    size_t free_bytes = gate->capacity - size_min(gate->taken, gate->capacity);
    size_t admitted = size_clamp(free_bytes / size_max(bytes, 1), gate->taken == 0, threads);
    gate->taken += admitted * bytes;
    pthread_mutex_unlock(&gate->lock);
    return admitted;
}

covey_status fit_gate_enter(fit_gate *gate, size_t bytes, const task_control *control,
                            size_t *threads, covey_error *error)
{
    size_t wanted = size_max(*threads, 1);
    while ((*threads = try_to_enter(gate, bytes, wanted)) == 0) {
        if (atomic_load(&control->cancelled))
            return FAIL(error, COVEY_STOPPED, "the task was cancelled");
        clock_sleep(PAUSE_SECONDS);
    }
    return COVEY_OK;
}

void fit_gate_leave(fit_gate *gate, size_t bytes, size_t threads)
{
    pthread_mutex_lock(&gate->lock);
    gate->taken -= threads * bytes;
    pthread_mutex_unlock(&gate->lock);
}
