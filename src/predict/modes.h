/* The ways to divide a prediction among ranks. A new mode is a file that defines one
 * prediction_mode, and a row in modes.c. */
#ifndef COVEY_PREDICT_MODES_H
#define COVEY_PREDICT_MODES_H

#include "src/predict/prediction.h"

struct prediction_mode {
    const char *name;
    size_t state_size;

    /* The least memory with which a rank can take part, in bytes, from the model's outline. */
    size_t (*bytes_needed)(const covey_model *model, size_t ranks, size_t threads);

    /* The root's part: it cuts the blocks, sets the ranks up and delivers every block. It is not
     * called for a table with no rows. */
    covey_status (*lead)(prediction *self, covey_error *error);

    /* As in job_handlers, on every rank. */
    covey_status (*set_up)(prediction *self, cursor details, buffer *reply, covey_error *error);
    covey_status (*run)(prediction *self, const task_call *call, covey_error *error);

    /* Frees what the state holds. May be NULL. */
    void (*release)(prediction *self);
};

extern const prediction_mode data_mode, model_mode, coded_mode;

/* NULL past the last mode. */
const prediction_mode *mode_at(size_t index);

covey_status mode_named(const char *name, const prediction_mode **mode, covey_error *error);

/* On the root: whether the mode keeps within the memory limit. */
bool mode_fits(const prediction *self, const prediction_mode *mode);

/* Fails, with the amount needed, if the mode can't keep within a limit that the user gave. A NULL
 * `mode` stands for the one that needs least. */
covey_status mode_check_memory(const prediction *self, const prediction_mode *mode,
                               covey_error *error);

/* Settles "auto", on the root, once the rows are parked. */
covey_status mode_choose(prediction *self, const prediction_mode **mode, covey_error *error);

#endif
