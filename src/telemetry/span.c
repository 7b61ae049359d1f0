#include "src/telemetry/span.h"

#include <math.h>

const char *phase_name(job_phase phase)
{
    static const char *const names[PHASE_COUNT] = {
        "read",   "fit",      "combine",    "predict",   "write",   "encode",    "multiply",
        "decode", "gradient", "probe",      "silent",    "compute", "send",      "receive",
        "wait",   "barrier",  "collective", "one_sided", "mpi_io",  "mpi_setup", "message",
    };
    return names[phase];
}

span span_unmeasured(job_phase phase)
{
    span blank = {.phase = phase,
                  .thread = MAIN_THREAD,
                  .task = NO_TASK,
                  .iteration = NO_ITERATION,
                  .threads = 1,
                  .cpu_seconds = NAN,
                  .runnable_seconds = NAN,
                  .io_seconds = NAN,
                  .wait_seconds = NAN,
                  .transfer_seconds = NAN,
                  .task_seconds = NAN,
                  .predicted_seconds = NAN};
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        blank.counts[i] = COUNTER_UNAVAILABLE;
    return blank;
}
