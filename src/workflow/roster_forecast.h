/* Predicted times for the fits of a roster, and their real ones on the way to the history. */
#ifndef COVEY_WORKFLOW_ROSTER_FORECAST_H
#define COVEY_WORKFLOW_ROSTER_FORECAST_H

#include "predictor/model/forecast.h"
#include "src/workflow/options.h"
#include "src/workflow/roster.h"

/* A zeroed forecast is empty. */
typedef struct {
    arena memory;
    const char *history; /* its folder; NULL for none */
    table_traits traits;
    speed_probe probe; /* of this process */
    buffer records;    /* of fit_record */
} roster_forecast;

/* Sets `estimate`, `predicted_seconds` and `order.working_bytes` in every fit. A family is the
 * members of one spec. */
covey_status roster_forecast_make(roster_forecast *forecast, roster *list, training_data *data,
                                  const covey_options *options, covey_error *error);

/* Notes the time of a fit that had one core to itself, on a rank with this probe. */
void roster_forecast_observe(roster_forecast *forecast, const roster *list, const roster_fit *fit,
                             const speed_probe *probe);

/* Adds what was observed to the history. */
void roster_forecast_remember(const roster_forecast *forecast, const listener *audience);

void roster_forecast_release(roster_forecast *forecast);

#endif
