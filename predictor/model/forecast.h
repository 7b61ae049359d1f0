/* The time model: an analytic cost, times a residual that boosted trees learn from records. */
#ifndef COVEY_PREDICTOR_MODEL_FORECAST_H
#define COVEY_PREDICTOR_MODEL_FORECAST_H

#include "predictor/estimate.h"
#include "predictor/model/record.h"

typedef struct time_model time_model;

/* From the shipped records and those in the history's `folder`, which may be NULL. Fails only for
 * lack of memory. */
covey_status time_model_load(const char *folder, const listener *audience, time_model **model,
                             covey_error *error);

/* From these records alone, which it copies. The first `local_count` stand for a site's history,
 * and the rest for shipped ones. With none, it gives the analytic cost. */
covey_status time_model_make(const fit_record *records, size_t count, size_t local_count,
                             time_model **model, covey_error *error);

/* Sets all but `family`, which is 0; `kind` is the learner's place in learner_kind_at(). Takes some
 * microseconds, but the first question about a kind fits its trees, so one thread at a time. */
task_estimate time_model_estimate(time_model *model, const fit_case *fit);

/* The same for the fit that a record describes, whose outcome it ignores. */
task_estimate time_model_estimate_record(time_model *model, const fit_record *asked,
                                         const member_spec *spec);

/* Accepts NULL. */
void time_model_free(time_model *model);

#endif
