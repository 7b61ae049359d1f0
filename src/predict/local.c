/* Predicting and explaining within the calling process, on its threads. */
#include "ensembles/model_rows.h"
#include "src/base/thread_pool.h"
#include "src/predict/explanation.h"

enum { SLICE_LIMIT = 256 };

typedef struct {
    const covey_model *model;
    const explainer *explaining; /* or NULL, to predict */
    const covey_options *options;
    covey_receiver receive;
    void *user;

    uint64_t expected_rows; /* 0 if unknown */
    thread_pool *threads;
    size_t width, slice_rows;
    chunk rows; /* a slice for each thread */
    buffer results;
    covey_error *outcomes;
} local_job;

static void run_slice(void *context, size_t index, size_t thread)
{
    (void)thread;
    const local_job *self = context;
    size_t first = index * self->slice_rows;
    chunk rows = chunk_slice(&self->rows, first, self->slice_rows, 0);
    double *results = BUFFER_ITEMS(&self->results, double) + first * self->width;
    covey_error *outcome = &self->outcomes[index];
    outcome->status = self->explaining
                          ? explain_rows(self->explaining, &rows, NULL, results, outcome)
                          : inference_predict(self->model, &rows, NULL, results, outcome);
}

/* An explanation takes long, so those come a row for each thread at a time. */
static covey_status run_chunk(void *user, const chunk *rows, covey_error *error)
{
    local_job *self = user;
    size_t threads = thread_pool_size(self->threads);
    self->slice_rows =
        self->explaining ? 1 : round_up(divide_up(rows->rows, threads), CHUNK_ROW_MULTIPLE);
    for (size_t first = 0; first < rows->rows; first += self->rows.rows) {
        TRY(stop_check(&self->options->reading.stop, error));
        self->rows = chunk_slice(rows, first, threads * self->slice_rows, 0);
        self->results.size = 0;
        if (!buffer_extend(&self->results, self->rows.rows * self->width, sizeof(double)))
            return NO_MEMORY(error);
        size_t count = divide_up(self->rows.rows, self->slice_rows);
        thread_pool_run(self->threads, count, run_slice, self);
        TRY(first_failure(self->outcomes, count, error));
        self->receive(self->user, BUFFER_ITEMS(&self->results, double), self->rows.rows,
                      self->width);
        if (self->expected_rows > 0)
            listener_progress(
                &self->options->reading.audience, self->explaining ? "explaining" : "predicting",
                (double)(self->rows.first_row + self->rows.rows) / (double)self->expected_rows);
    }
    return COVEY_OK;
}

static covey_status run_table(local_job *self, const covey_table *table, covey_error *error)
{
    arena memory = {0};
    self->width = self->explaining ? explanation_width(self->model) : inference_width(self->model);
    self->expected_rows = covey_table_rows(table);
    self->threads = thread_pool_start(size_clamp(self->options->threads, 1, SLICE_LIMIT));
    self->outcomes = ARENA_ARRAY(&memory, covey_error, thread_pool_size(self->threads));
    covey_status status = self->outcomes
                              ? model_watch_rows(self->model, table, &self->options->reading, NULL,
                                                 run_chunk, self, error)
                              : NO_MEMORY(error);
    thread_pool_stop(self->threads);
    buffer_release(&self->results);
    arena_release(&memory);
    return status;
}

covey_status covey_model_predict_to(const covey_model *model, const covey_table *table,
                                    const covey_options *options, covey_receiver receive,
                                    void *user, covey_error *error)
{
    if (!model || !table || !receive)
        return BAD_INPUT(error, "covey_model_predict_to needs a model, a table and a receiver");
    local_job job = {
        .model = model, .options = options_or_defaults(options), .receive = receive, .user = user};
    return run_table(&job, table, error);
}

covey_status covey_model_explain(const covey_model *model, const covey_table *table,
                                 const covey_table *background, const covey_options *options,
                                 covey_receiver receive, void *user, covey_error *error)
{
    if (!model || !table || !receive)
        return BAD_INPUT(error, "covey_model_explain needs a model, a table and a receiver");
    arena memory = {0};
    explanation_request request;
    explainer made;
    local_job job = {.model = model,
                     .explaining = &made,
                     .options = options_or_defaults(options),
                     .receive = receive,
                     .user = user};
    covey_status status =
        explanation_request_make(model, table, background, job.options, &memory, &request, error);
    if (status == COVEY_OK)
        status = explainer_make(model, &request, &memory, &made, error);
    if (status == COVEY_OK)
        status = run_table(&job, table, error);
    arena_release(&memory);
    return status;
}

typedef struct {
    double *predictions;
    size_t row_capacity;
    size_t rows; /* counted on past the capacity, so that the caller learns what is needed */
} prediction_array;

static void fill_array(void *user, const double *numbers, size_t rows, size_t width)
{
    prediction_array *array = user;
    if (array->rows + rows <= array->row_capacity)
        memcpy(array->predictions + array->rows * width, numbers, rows * width * sizeof *numbers);
    array->rows += rows;
}

covey_status covey_model_predict(const covey_model *model, const covey_table *table,
                                 const covey_options *options, double *predictions, size_t capacity,
                                 size_t *rows, covey_error *error)
{
    if (!model || !table || (!predictions && capacity > 0))
        return BAD_INPUT(error, "covey_model_predict needs a model, a table and room for results");
    size_t width = inference_width(model);
    prediction_array array = {predictions, capacity / width, 0};
    TRY(covey_model_predict_to(model, table, options, fill_array, &array, error));
    if (array.rows > array.row_capacity)
        return BAD_INPUT(error, "the %zu rows of %s need room for %zu predictions, not %zu",
                         array.rows, source_name(table), array.rows * width, capacity);
    if (rows)
        *rows = array.rows;
    return COVEY_OK;
}
