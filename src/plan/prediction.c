#include "src/plan/prediction.h"

#include "ensembles/model_rows.h"
#include "src/predict/choice.h"

static const double PROBE_SECONDS = 0.1;

/* The job also writes the rows to a scratch file as it reads them. */
static const double PARKING_RATE = 1.5e9;

typedef struct {
    const covey_options *options;
    arena memory;
    covey_model *model;
    uint64_t rows;
    size_t chunk_rows;
    mode_choice choice;
} planning;

static covey_status count_rows(void *user, const chunk *rows, covey_error *error)
{
    (void)error;
    planning *self = user;
    self->rows += rows->rows;
    self->chunk_rows = size_max(self->chunk_rows, rows->rows);
    return COVEY_OK;
}

/* The job starts with these same steps, so their time here is their time there. */
static covey_status study_job(planning *self, const covey_table *table, covey_error *error)
{
    const covey_options *options = self->options;
    double start = clock_now();
    prediction_layout layout = LAYOUT_CSV;
    if (options->output)
        TRY(prediction_layout_for(options->output, options->raw_text, &layout, error));
    TRY(model_read_outline(options->predict, &self->model, error));
    size_t width = inference_cell_count(self->model);
    TRY(model_read_rows(self->model, table, &options->reading, NULL, count_rows, self, error));
    double parked_bytes = (double)self->rows * (double)(width * sizeof(double));
    self->choice.model = self->model;
    self->choice.reading_seconds = clock_now() - start + parked_bytes / PARKING_RATE;
    self->choice.work =
        workload_of(self->model, self->rows, self->chunk_rows, layout_is_text(layout));
    return COVEY_OK;
}

/* Every thread is taken to have a whole core like this one, however busy this machine is. */
static covey_status imagine_cluster(planning *self, covey_error *error)
{
    const covey_options *options = self->options;
    mode_choice *choice = &self->choice;
    node_speed here, *ranks = ARENA_ARRAY(&self->memory, node_speed, options->ranks);
    if (!ranks)
        return NO_MEMORY(error);
    TRY(node_speed_measure(1, PROBE_SECONDS, &here, error));
    choice->measured = true;
    choice->threads = size_max(options->threads, 1);
    here.cores = here.threads = (double)choice->threads;
    for (size_t rank = 0; rank < options->ranks; rank++)
        ranks[rank] = here;
    choice->limit = memory_limit_for(options->memory_limit, 1);
    choice->cluster =
        (inference_cluster){.ranks = ranks, .rank_count = options->ranks, .link = LINK_NOMINAL};
    if (options->transfer_rate > 0)
        choice->cluster.link.bandwidth = options->transfer_rate;
    return options_tolerance(options, (int)options->ranks, &choice->cluster.tolerance, error);
}

static json_t *describe(const planning *self)
{
    const mode_choice *choice = &self->choice;
    mode_kind mode = choice->verdict.mode;
    return json_pack("{ss sf sI sI sI sI so so}", "mode", mode_kind_name(mode), "seconds",
                     choice_seconds(choice, mode), "rows", (json_int_t)self->rows, "ranks",
                     (json_int_t)self->options->ranks, "threads", (json_int_t)choice->threads,
                     "memory_bytes", (json_int_t)choice->modes[mode].memory_bytes,
                     "predicted_seconds", choice_describe_seconds(choice), "choice",
                     choice_describe(choice));
}

covey_status plan_prediction_describe(const covey_table *table, const covey_options *options,
                                      json_t **plan, covey_error *error)
{
    planning self = {.options = options};
    covey_status status = study_job(&self, table, error);
    if (status == COVEY_OK)
        status = imagine_cluster(&self, error);
    if (status == COVEY_OK)
        status = choice_weigh(&self.choice, error);
    if (status == COVEY_OK)
        *plan = describe(&self);
    model_free(self.model);
    arena_release(&self.memory);
    return status;
}
