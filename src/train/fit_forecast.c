#include "src/train/fit_forecast.h"

#include "predictor/model/history.h"
#include "src/train/memory_budget.h"

static fit_case case_of(const fit_forecast *forecast, const member_list *list,
                        const listed_fit *fit)
{
    return (fit_case){list->members[fit->member].spec, fit->shape, &forecast->traits};
}

/* Shards are dealt to be alike, so any one with rows speaks for all. */
static covey_status measure_traits(fit_forecast *forecast, const member_list *list,
                                   training_data *data, covey_error *error)
{
    size_t index = list->members->shard == ALL_SHARDS ? 0 : list->members->shard;
    training_shard shard;
    TRY(training_data_borrow_shard(data, index, &shard, error));
    TRY(traits_measure(&data->design.posed, &shard.rows, &forecast->traits, error));
    training_data_drop_pages(data);
    return COVEY_OK;
}

static void estimate_fits(const fit_forecast *forecast, member_list *list, time_model *model)
{
    const member_spec *first_spec = list->members->spec; /* all are in one array */
    for (size_t i = 1; i < list->member_count; i++)
        if (list->members[i].spec < first_spec)
            first_spec = list->members[i].spec;
    for (size_t i = 0; i < list->fit_count; i++) {
        listed_fit *fit = &list->fits[i];
        fit_case asked = case_of(forecast, list, fit);
        fit->estimate = time_model_estimate(model, &asked);
        fit->estimate.family = (size_t)(asked.spec - first_spec);
        fit->estimate.shard = fit->order.shard == ALL_SHARDS ? 0 : fit->order.shard;
        fit->predicted_seconds =
            fit->estimate.seconds / probe_speed(&forecast->probe, asked.spec->kind);
    }
}

covey_status fit_forecast_make(fit_forecast *forecast, member_list *list, training_data *data,
                               const covey_options *options, covey_error *error)
{
    if (!options->no_history)
        forecast->history = history_folder(options->history, &forecast->memory);
    forecast->probe = probe_measure();
    TRY(measure_traits(forecast, list, data, error));
    TRY(time_model_load(forecast->history, &options->reading.audience, &forecast->model, error));
    return fit_forecast_estimate(forecast, list, data, error);
}

covey_status fit_forecast_estimate(fit_forecast *forecast, member_list *list, training_data *data,
                                   covey_error *error)
{
    (void)error;
    estimate_fits(forecast, list, forecast->model);
    for (size_t i = 0; i < list->fit_count; i++)
        list->fits[i].order.working_bytes = memory_of_fit(data, list, &list->fits[i]);
    return COVEY_OK;
}

void fit_forecast_observe(fit_forecast *forecast, const member_list *list, const listed_fit *fit,
                          const speed_probe *probe)
{
    fit_case finished = case_of(forecast, list, fit);
    fit_record record = record_make(&finished, probe, (double)fit->outcome.rounds, fit->seconds);
    buffer_put(&forecast->records, &record, 1, sizeof record);
}

void fit_forecast_remember(const fit_forecast *forecast, const listener *audience)
{
    history_append(forecast->history, BUFFER_ITEMS(&forecast->records, fit_record),
                   BUFFER_COUNT(&forecast->records, fit_record), audience);
}

void fit_forecast_release(fit_forecast *forecast)
{
    time_model_free(forecast->model);
    buffer_release(&forecast->records);
    arena_release(&forecast->memory);
}
