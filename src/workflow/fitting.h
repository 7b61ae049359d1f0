/* The stages of a training job that fit its members: the pool's tasks, then the spanning members.
 */
#ifndef COVEY_WORKFLOW_FITTING_H
#define COVEY_WORKFLOW_FITTING_H

#include "src/workflow/resume/fit_journal.h"
#include "src/workflow/roster_forecast.h"
#include "src/workflow/time_budget.h"

/* All borrowed. The ranks have been briefed on the data, and reply with their speed_probe. */
typedef struct {
    job_lead *job;
    training_data *data;
    roster *list;
    roster_forecast *forecast;
    fit_journal *journal; /* may be NULL */
    time_budget budget;
} fitting;

/* Gives every fit of the roster a result, if it has none yet. `activity`, such as "training", is
 * for the audience. */
covey_status fitting_run(const fitting *work, const char *activity, covey_error *error);

#endif
