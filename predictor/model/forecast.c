#include "predictor/model/forecast.h"

#include <stdlib.h>

struct time_model {
    size_t record_count;
};

covey_status time_model_make(const fit_record *records, size_t count, time_model **model,
                             covey_error *error)
{
    (void)records, (void)count;
    *model = calloc(1, sizeof **model);
    return *model ? COVEY_OK : NO_MEMORY(error);
}

covey_status time_model_load(const char *folder, const listener *audience, time_model **model,
                             covey_error *error)
{
    (void)folder, (void)audience;
    return time_model_make(NULL, 0, model, error);
}

task_estimate time_model_estimate(time_model *model, const fit_case *fit)
{
    (void)model;
    fit_cost cost = fit->spec->kind->cost(fit->spec->settings, &fit->shape);
    double rounds = cost.rounds * (cost.may_stop_early ? 0.4 : 1);
    double seconds = cost.fixed_seconds + rounds * cost.round_seconds;
    size_t kind = 0;
    while (learner_kind_at(kind) != fit->spec->kind)
        kind++;
    return (task_estimate){
        seconds,         seconds / 3, seconds * 3, rounds, rounds * cost.round_steps,
        cost.peak_bytes, 0,           kind};
}

void time_model_free(time_model *model)
{
    free(model);
}
