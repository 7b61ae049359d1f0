/* Fitting a training job's members: the pool's tasks, then the distributed members. */
#ifndef COVEY_TRAIN_FITTING_H
#define COVEY_TRAIN_FITTING_H

#include "src/train/fit_forecast.h"
#include "src/train/fit_journal.h"
#include "src/train/time_budget.h"

/* All borrowed. The ranks have been set up on the data, and reply with their speed_probe. */
typedef struct {
    job_lead *job;
    training_data *data;
    member_list *list;
    fit_forecast *forecast;
    fit_journal *journal; /* may be NULL */
    time_budget budget;
    const stage_kind *stage; /* that they are in, which an empty set-up brings them back to */
} fitting;

/* Gives every fit of the member list a result, if it has none yet. `activity`, such as "training",
 * is for the audience. */
covey_status fitting_run(const fitting *work, const char *activity, covey_error *error);

/* Takes from the journal what it has of the list's fits. */
covey_status fitting_resume(const fitting *work, covey_error *error);

/* Both steps for a later list of the same job, whose fits have their forecasts. */
covey_status fitting_run_more(const fitting *first, member_list *more, time_budget budget,
                              const char *activity, covey_error *error);

#endif
