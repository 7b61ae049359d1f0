#include "src/train/fit_forecast.h"

#include "predictor/model/example.h"
#include "predictor/model/history.h"
#include "predictor/model/pilot.h"
#include "src/base/blas_room.h"
#include "src/base/clock.h"
#include "src/train/memory_budget.h"

/* The forecast of a shorter fit hardly matters, and its pilot would slow the job down. */
static const double SHORTEST_PILOTED_FIT = 0.15;

/* Nor do other ranks wait longer than this for pilots, or this share of the fit, on a slow root. */
static const double WAITING_SECONDS = 1.5, WAITING_SHARE = 0.02;

/* Reading makes pages resident, so they are given back this often. */
enum { GATHERED_ROWS = 8192 };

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

static covey_status gather_pilot_rows(const training_data *data, const listed_fit *fit,
                                      const fit_view *view, arena *memory, pilot_rows *rows,
                                      covey_error *error)
{
    row_origin origin = {fit->order.shard == ALL_SHARDS ? 0 : fit->order.shard, 0};
    training_shard shard;
    labelled_frame gathered;
    uint32_t *chosen = ARENA_ARRAY(memory, uint32_t, PILOT_ROW_LIMIT);
    TRY(chosen ? training_data_borrow_shard(data, origin.shard, &shard, error) : NO_MEMORY(error));
    size_t count = pilot_choose_rows(&shard.rows, view->seen.posed.features.count, chosen);
    TRY(fit_view_make_room(view, &shard.rows, count, memory, &gathered, error));
    for (size_t done = 0; done < count; done += GATHERED_ROWS) {
        TRY(fit_view_copy(view, origin, &shard.rows, chosen + done,
                          size_min(GATHERED_ROWS, count - done), &gathered, done, error));
        training_data_drop_pages(data);
    }
    return pilot_rows_make(rows, &view->seen.posed, gathered, memory, error);
}

static bool has_time_for(const fit_forecast *forecast, double fit_seconds)
{
    return !forecast->is_hurried ||
           clock_now() - forecast->began < fmax(WAITING_SECONDS, WAITING_SHARE * fit_seconds);
}

/* The first booster that may stop early also shows how soon boosting does on this table. */
static covey_status run_pilot(fit_forecast *forecast, const training_data *data,
                              const member_list *list, const listed_fit *fit, double *speed,
                              covey_error *error)
{
    const member_spec *spec = list->members[fit->member].spec;
    fit_view view = fit_view_of(data, spec, fit->order.fold);
    float *traits = forecast->traits.values;
    arena memory = {0};
    pilot_rows rows;
    covey_status status = gather_pilot_rows(data, fit, &view, &memory, &rows, error);
    if (status == COVEY_OK)
        *speed = pilot_speed(&rows, spec, traits[TRAIT_LANDMARK_LEAVES]);
    fit_cost cost = member_list_cost(list, fit);
    if (status == COVEY_OK && view.reads_bins && traits[TRAIT_PILOT_ROUNDS] == 0 &&
        cost.may_stop_early && has_time_for(forecast, cost_seconds(&cost, cost.rounds)))
        status = pilot_rounds(&rows, cost_seconds(&cost, cost.rounds), &traits[TRAIT_PILOT_ROUNDS],
                              error);
    arena_release(&memory);
    return status;
}

static bool is_worth_a_pilot(const fit_forecast *forecast, const fit_case *asked,
                             const task_estimate *estimate)
{
    return forecast->pilot_count < PILOT_LIMIT && has_time_for(forecast, estimate->seconds) &&
           estimate->seconds / probe_speed(&forecast->probe, asked->spec->kind) >=
               SHORTEST_PILOTED_FIT;
}

/* Gives each family its pilot's speed, or leaves it 0. */
static covey_status run_pilots(fit_forecast *forecast, member_list *list, const training_data *data,
                               double *speeds, covey_error *error)
{
    for (const listed_member *each = list->members; each < list->members + list->member_count;
         each++) {
        listed_fit *fit = &list->fits[each->first_fit];
        fit_case asked = case_of(forecast, list, fit);
        task_estimate estimate = time_model_estimate(forecast->model, &asked);
        double *speed = &speeds[fit->estimate.family];
        if (*speed > 0 || list->stacked || !is_worth_a_pilot(forecast, &asked, &estimate))
            continue;
        TRY(run_pilot(forecast, data, list, fit, speed, error));
        forecast->pilots[forecast->pilot_count++] = (piloted_kind){each->spec->kind, *speed};
    }
    return COVEY_OK;
}

/* The geometric mean of the kind's pilots, or else the probe's. */
static double usual_speed(const fit_forecast *forecast, const learner_kind *kind)
{
    double logs = 0, count = 0;
    for (const piloted_kind *each = forecast->pilots;
         each < forecast->pilots + forecast->pilot_count; each++)
        if (each->kind == kind && each->speed > 0) {
            logs += log(each->speed);
            count++;
        }
    return count > 0 ? exp(logs / count) : probe_speed(&forecast->probe, kind);
}

/* A scheduler divides an estimate by each rank's probed speed. */
static void estimate_fit(const fit_forecast *forecast, const member_list *list, double speed,
                         listed_fit *fit)
{
    fit_case asked = case_of(forecast, list, fit);
    task_estimate estimate = time_model_estimate(forecast->model, &asked);
    fit->speed = speed > 0 ? speed : usual_speed(forecast, asked.spec->kind);
    fit->predicted_seconds = estimate.seconds / fit->speed;
    double factor = probe_speed(&forecast->probe, asked.spec->kind) / fit->speed;
    estimate.seconds *= factor;
    estimate.low *= factor;
    estimate.high *= factor;
    estimate.family = fit->estimate.family;
    estimate.shard = fit->order.shard == ALL_SHARDS ? 0 : fit->order.shard;
    fit->estimate = estimate;
}

covey_status fit_forecast_make(fit_forecast *forecast, member_list *list, training_data *data,
                               const covey_options *options, covey_error *error)
{
    if (!options->no_history)
        forecast->history = history_folder(options->history, &forecast->memory);
    forecast->probe = probe_measure();
    TRY(blas_make_room(0, error));
    TRY(measure_traits(forecast, list, data, error));
    TRY(time_model_load(forecast->history, &options->reading.audience, &forecast->model, error));
    return fit_forecast_estimate(forecast, list, data, error);
}

covey_status fit_forecast_estimate(fit_forecast *forecast, member_list *list, training_data *data,
                                   covey_error *error)
{
    const member_spec *first_spec = list->members->spec; /* all are in one array */
    size_t families = 0;
    for (size_t i = 1; i < list->member_count; i++)
        if (list->members[i].spec < first_spec)
            first_spec = list->members[i].spec;
    for (listed_fit *fit = list->fits; fit < list->fits + list->fit_count; fit++) {
        fit->estimate.family = (size_t)(list->members[fit->member].spec - first_spec);
        families = size_max(families, fit->estimate.family + 1);
    }
    double *speeds = ARENA_ARRAY(&forecast->memory, double, families);
    forecast->began = clock_now();
    TRY(speeds ? run_pilots(forecast, list, data, speeds, error) : NO_MEMORY(error));
    for (listed_fit *fit = list->fits; fit < list->fits + list->fit_count; fit++) {
        estimate_fit(forecast, list, speeds[fit->estimate.family], fit);
        fit->order.working_bytes = memory_of_fit(data, list, fit);
    }
    return COVEY_OK;
}

void fit_forecast_observe(fit_forecast *forecast, const member_list *list, const listed_fit *fit,
                          const speed_probe *probe)
{
    fit_case finished = case_of(forecast, list, fit);
    const learner_kind *kind = finished.spec->kind;
    double speed = fit->speed * probe_speed(probe, kind) / probe_speed(&forecast->probe, kind);
    fit_record record = record_make(&finished, speed, (double)fit->outcome.rounds, fit->seconds);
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
