/* The ways to divide a prediction among ranks. A new mode is a file that defines one
 * prediction_mode, and a row in modes.c. */
#ifndef COVEY_PREDICT_MODES_H
#define COVEY_PREDICT_MODES_H

#include "predictor/inference/mode_cost.h"
#include "src/predict/prediction.h"

typedef struct {
    stage_kind stage; /* its name is the mode's */

    /* The least memory with which a rank can take part, in bytes, from the model's outline. */
    size_t (*bytes_needed)(const covey_model *model, size_t ranks, size_t threads);

    /* The root's part: it cuts the blocks, begins the stage and delivers every block. It is not
     * called for a table with no rows. */
    covey_status (*lead)(prediction *self, covey_error *error);
} prediction_mode;

extern const prediction_mode data_mode, model_mode, coded_mode;

/* A mode whose tasks are those of `data`, or run them. */
typedef struct {
    const stage_kind *stage;
    buffer *setup;     /* taken once the stage begins; may be NULL */
    size_t held_bytes; /* by each rank, as bytes_needed() gives them */

    /* Removes from an accepted result what the stage has appended to it. May be NULL. */
    void (*strip)(void *user, buffer *result);
    void *user;
} block_variant;

covey_status data_mode_lead(prediction *self, const block_variant *variant, covey_error *error);

/* Fills MODE_COUNT rows of the job's table. */
void mode_list_stages(prediction *self, job_stage *rows);

covey_status mode_named(const char *name, const prediction_mode **mode, covey_error *error);

/* On the root: whether the mode keeps within the memory limit. */
bool mode_fits(const prediction *self, const prediction_mode *mode);

/* Fails, with the amount needed, if the mode can't keep within a limit that the user gave. A NULL
 * `mode` stands for the one that needs least. */
covey_status mode_check_memory(const prediction *self, const prediction_mode *mode,
                               covey_error *error);

#endif
