#include "src/plan/training.h"

#include "src/base/clock.h"
#include "src/base/sizes.h"
#include "src/plan/training_cost.h"
#include "src/train/fit_forecast.h"
#include "src/train/training_input.h"

/* Ranks are enough when no larger count is faster by more than this factor. */
static const double WORTHWHILE_GAIN = 1.1;

/* Room in the request to Slurm. The job script may stop 90 s before its limit, to requeue. */
static const double HEADROOM = 1.25, CLOSING_MINUTES = 2;

enum { ROW_LIMIT = 66, MOST_DISTRIBUTED_RANKS = 64, MEBIBYTE = 1 << 20 };

typedef struct {
    covey_options options; /* borrows from the user's, without the outputs */
    destination files;
    training_input input;
    training_data data;
    member_list list;
    fit_forecast forecast;
    arena memory;
    training_workload work;
    training_cost rows[ROW_LIMIT]; /* by ascending ranks */
    size_t row_count;
} planning;

/* The job starts with these same steps, so their time here is their time there. */
static covey_status study_job(planning *self, covey_error *error)
{
    double start = clock_now();
    preset members;
    TRY(training_input_claim(&self->input, error));
    TRY(training_input_prepare(&self->input, &self->data, &members, error));
    feature_effort effort;
    TRY(features_generate(NULL, &self->input, &self->data, &members, &effort, error));
    TRY(member_list_make(&self->list, &self->data, &members, error));
    TRY(fit_forecast_make(&self->forecast, &self->list, &self->data, &self->options, error));
    double reading_seconds = clock_now() - start - effort.total_seconds;
    TRY(training_workload_make(&self->data, &self->list, &self->options, reading_seconds,
                               &self->memory, &self->work, error));
    self->work.features = effort;
    self->work.searches = members.spaces.count > 0 && self->list.fits->shape.held_out_rows > 0;
    self->work.refits = training_data_refits(&self->data);
    return memory_check(&self->work.needs, &self->list, &self->options, self->options.ranks,
                        size_max(self->options.threads, 1), error);
}

/* Powers of two until every task or block has a thread, and the count that was asked for. */
static covey_status tabulate(planning *self, covey_error *error)
{
    size_t asked = self->options.ranks;
    size_t most = divide_up(self->work.pooled_count, self->work.threads);
    for (size_t i = self->list.pooled_fit_count; i < self->list.fit_count; i++) {
        double blocks = member_list_cost(&self->list, &self->list.fits[i]).sharing.blocks;
        most = size_max(most,
                        size_max(2 * (size_t)blocks / self->work.threads, MOST_DISTRIBUTED_RANKS));
    }
    for (size_t ranks = 1; ranks / 2 < most; ranks *= 2) {
        if (asked > ranks / 2 && asked < ranks)
            TRY(training_cost_on(&self->work, asked, &self->rows[self->row_count++], error));
        TRY(training_cost_on(&self->work, ranks, &self->rows[self->row_count++], error));
    }
    if (asked > self->rows[self->row_count - 1].ranks)
        TRY(training_cost_on(&self->work, asked, &self->rows[self->row_count++], error));
    return COVEY_OK;
}

static size_t enough_ranks(const planning *self)
{
    double best = INFINITY;
    for (size_t i = 0; i < self->row_count; i++)
        best = fmin(best, self->rows[i].seconds);
    const training_cost *row = self->rows;
    while (row->seconds > WORTHWHILE_GAIN * best)
        row++;
    return row->ranks;
}

static json_t *describe_scaling(const planning *self)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < self->row_count; i++) {
        const training_cost *row = &self->rows[i];
        json_push(&rows, json_pack("{sI sf sf sf sf}", "ranks", (json_int_t)row->ranks, "seconds",
                                   row->seconds, "low_seconds", row->low, "high_seconds", row->high,
                                   "efficiency",
                                   self->rows->seconds / (row->seconds * (double)row->ranks)));
    }
    return rows;
}

/* Slurm gives every task the same memory, so all get what the root needs. */
static json_t *describe_request(const training_cost *cost, size_t threads)
{
    double minutes = ceil(HEADROOM * cost->high / 60) + CLOSING_MINUTES;
    double mebibytes = ceil(HEADROOM * cost->root_bytes / MEBIBYTE / (double)threads);
    return json_pack(
        "[oooo]", json_sprintf("#SBATCH --ntasks=%zu", cost->ranks),
        json_sprintf("#SBATCH --cpus-per-task=%zu", threads),
        json_sprintf("#SBATCH --mem-per-cpu=%.0fM", mebibytes),
        json_sprintf("#SBATCH --time=%02.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60)));
}

/* With a time limit, the job leaves members out rather than overrun. */
static training_cost cost_as_asked(const planning *self)
{
    const training_cost *row = self->rows;
    while (row->ranks != self->options.ranks)
        row++;
    training_cost cost = *row;
    double limit = self->options.time_limit > 0 ? self->options.time_limit : INFINITY;
    cost.seconds = fmin(cost.seconds, limit);
    cost.low = fmin(cost.low, limit);
    cost.high = fmin(cost.high, limit);
    return cost;
}

static json_t *describe(const planning *self)
{
    training_cost cost = cost_as_asked(self);
    json_t *phases = json_pack("{sf sf sf sf}", "start", cost.starting_seconds, "read",
                               self->work.reading_seconds, "fit", cost.fitting_seconds, "finish",
                               self->work.ending_seconds);
    return json_pack("{sI sI sI sI sI sf sf sf so sI sI sI so so}", "rows",
                     (json_int_t)self->data.design.rows, "member_count",
                     (json_int_t)self->list.member_count, "task_count",
                     (json_int_t)self->list.fit_count, "ranks", (json_int_t)cost.ranks, "threads",
                     (json_int_t)self->work.threads, "seconds", cost.seconds, "low_seconds",
                     cost.low, "high_seconds", cost.high, "phase_seconds", phases, "memory_bytes",
                     (json_int_t)cost.rank_bytes, "root_memory_bytes", (json_int_t)cost.root_bytes,
                     "enough_ranks", (json_int_t)enough_ranks(self), "scaling",
                     describe_scaling(self), "sbatch", describe_request(&cost, self->work.threads));
}

covey_status plan_training_describe(const covey_table *table, const covey_options *options,
                                    json_t **plan, covey_error *error)
{
    planning self = {.options = *options, .data = TRAINING_DATA_EMPTY};
    self.options.output = self.options.trace = NULL;
    self.input = (training_input){.table = table, .options = &self.options, .files = &self.files};
    covey_status status = study_job(&self, error);
    if (status == COVEY_OK)
        status = tabulate(&self, error);
    if (status == COVEY_OK)
        *plan = describe(&self);
    arena_release(&self.memory);
    fit_forecast_release(&self.forecast);
    member_list_release(&self.list);
    training_data_release(&self.data);
    training_input_release(&self.input);
    destination_release(&self.files);
    return status;
}
