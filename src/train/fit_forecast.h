/* Predicted times for the fits of a member list, and their real ones on the way to the history. */
#ifndef COVEY_TRAIN_FIT_FORECAST_H
#define COVEY_TRAIN_FIT_FORECAST_H

#include "predictor/model/forecast.h"
#include "src/job/options.h"
#include "src/train/member_list.h"

enum { PILOT_LIMIT = 12 };

typedef struct {
    const learner_kind *kind;
    double speed;
} piloted_kind;

/* A zeroed forecast is empty. */
typedef struct {
    bool is_hurried; /* for the caller to set: ranks wait, and no time limit rests on it */
    double began;    /* the latest pilots */
    arena memory;
    const char *history; /* its folder; NULL for none */
    time_model *model;
    table_traits traits;
    speed_probe probe; /* of this process */
    piloted_kind pilots[PILOT_LIMIT];
    size_t pilot_count;
    buffer records; /* of fit_record */
} fit_forecast;

/* Sets `estimate`, `speed`, `predicted_seconds` and `order.working_bytes` in every fit. A family is
 * the members of one spec. */
covey_status fit_forecast_make(fit_forecast *forecast, member_list *list, training_data *data,
                               const covey_options *options, covey_error *error);

/* The same for a later list of the job. */
covey_status fit_forecast_estimate(fit_forecast *forecast, member_list *list, training_data *data,
                                   covey_error *error);

/* Notes the time of a fit that had one core to itself, on a rank with this probe. */
void fit_forecast_observe(fit_forecast *forecast, const member_list *list, const listed_fit *fit,
                          const speed_probe *probe);

/* Adds what was observed to the history. */
void fit_forecast_remember(const fit_forecast *forecast, const listener *audience);

void fit_forecast_release(fit_forecast *forecast);

#endif
