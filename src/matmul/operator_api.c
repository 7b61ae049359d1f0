/* The job behind covey_operator_run(). */
#include "coding/matrix/matrix.h"
#include "coding/operator/operator.h"
#include "src/base/json.h"
#include "src/job/job.h"

#include <covey/operator.h>

/* These are the operators' task numbers too. */
typedef enum { FORWARD, TRANSPOSE, DIRECTIONS } direction;

/* On every rank. */
typedef struct {
    const covey_context *context;
    matrix_reader source;
    operator_share *shares[DIRECTIONS];
} operator_host;

/* On the root. */
struct covey_operator {
    const covey_matrix *matrix;
    covey_operator_function function;
    void *user;

    matrix_reader source;
    rounds series;
    operator_shape shapes[DIRECTIONS];
    resident_operator *residents[DIRECTIONS]; /* NULL until encoded */
    double encode_seconds;
};

static covey_status read_source(void *user, size_t row, size_t column, matrix to,
                                covey_error *error)
{
    return matrix_read(user, row, column, to, error);
}

static covey_status take_setup(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    operator_host *host = state;
    TRY(matrix_open_shared(&host->source, &setup, error));
    operator_shape shapes[DIRECTIONS];
    cursor_copy(&setup, shapes, sizeof shapes);
    operator_source source = {read_source, &host->source, host->source.name};
    for (direction way = FORWARD; way < DIRECTIONS; way++)
        TRY(operator_share_of(host->context, &shapes[way], source, &host->shares[way], error));
    return COVEY_OK;
}

static covey_status run_task(void *state, const task_call *call, covey_error *error)
{
    operator_host *host = state;
    return operator_share_run(host->shares[call->task], call, error);
}

static void release_host(void *state)
{
    operator_host *host = state;
    for (direction way = FORWARD; way < DIRECTIONS; way++)
        operator_share_free(host->shares[way]);
    matrix_close(&host->source);
}

static const stage_kind operator_stage = {"operator", take_setup, run_task, release_host};

static covey_status encode_once(covey_operator *self, direction way, covey_error *error)
{
    if (self->residents[way])
        return COVEY_OK;
    double start = clock_now();
    TRY(operator_create(&self->series, &self->shapes[way], way, &self->residents[way], error));
    self->encode_seconds += clock_now() - start;
    return inputs_confirm(self->source.files, COVEY_OK, error);
}

static covey_status apply(covey_operator *self, direction way, const covey_matrix *x,
                          const covey_matrix *y, covey_error *error)
{
    if (!self || !x || !y || x->path || y->path)
        return BAD_INPUT(error, "applying an operator takes two arrays from covey_matrix_wrap()");
    if (y->read_only)
        return BAD_INPUT(error, "y is read-only. Make it with covey_matrix_wrap().");
    TRY(encode_once(self, way, error));
    return operator_apply(self->residents[way], x->array, y->array, error);
}

covey_status covey_operator_apply(covey_operator *a, const covey_matrix *x, covey_matrix *y,
                                  covey_error *error)
{
    return apply(a, FORWARD, x, y, error);
}

covey_status covey_operator_apply_transpose(covey_operator *a, const covey_matrix *x,
                                            covey_matrix *y, covey_error *error)
{
    return apply(a, TRANSPOSE, x, y, error);
}

static covey_status open_source(covey_operator *self, job_lead *job, covey_error *error)
{
    size_t tolerance;
    const matrix_reader *source = &self->source;
    TRY(options_tolerance(job->options, job->root.context->size, &tolerance, error));
    TRY(matrix_open(&self->source, self->matrix, job->options->transpose_a, error));
    if (source->rows == 0 || source->columns == 0)
        return BAD_INPUT(error, "%s is %zu x %zu, but an operator needs a row and a column",
                         source->name, source->rows, source->columns);
    for (direction way = FORWARD; way < DIRECTIONS; way++)
        self->shapes[way] = (operator_shape){source->rows, source->columns, source->precision,
                                             way == TRANSPOSE, tolerance};
    return COVEY_OK;
}

/* Only an array needs a scratch file, so a job on a dataset may run in a read-only folder. */
static covey_status claim_files(const covey_matrix *matrix, job_lead *job, covey_error *error)
{
    covey_options wanted = *job->options;
    wanted.output = NULL; /* there is none, whatever the options hold for other jobs */
    if (matrix->path)
        return destination_claim_trace(&job->files, &wanted, error);
    return destination_claim(&job->files, &wanted, true, error);
}

static covey_status set_up_ranks(covey_operator *self, job_lead *job, covey_error *error)
{
    buffer setup = {0};
    covey_status status =
        matrix_share(&self->source, job->files.scratch_stem, "operator", &setup, error);
    buffer_put(&setup, self->shapes, 1, sizeof self->shapes);
    if (status == COVEY_OK)
        status = coordinator_set_up(&job->root, &operator_stage, &setup, error);
    buffer_release(&setup);
    return status;
}

static covey_status call_function(covey_operator *self, covey_error *error)
{
    covey_error said = {0};
    covey_status status = self->function(self, self->user, &said);
    if (status == COVEY_OK)
        return COVEY_OK;
    return FAIL(error, status, "%.*s", (int)sizeof said.message,
                *said.message ? said.message : "the operator's function failed");
}

static covey_status report(const covey_operator *self, job_lead *job, covey_error *error)
{
    for (direction way = FORWARD; way < DIRECTIONS && self->residents[way]; way++) {
        operator_tally tally = operator_count(self->residents[way]);
        job->decoded_blocks += tally.decoded_blocks;
        job->recomputed_blocks += tally.recomputed_blocks;
    }
    json_t *missed = json_array();
    for (int rank = 0; rank < job->root.context->size; rank++)
        json_push(&missed, json_integer((json_int_t)self->series.missed[rank]));
    const operator_shape *shape = &self->shapes[FORWARD];
    return lead_report(
        job,
        json_pack("{sI sI ss sI sf sI so}", "rows", (json_int_t)shape->rows, "columns",
                  (json_int_t)shape->columns, "precision", precision_name(shape->precision),
                  "tolerate", (json_int_t)shape->tolerance, "encode_seconds", self->encode_seconds,
                  "rounds", (json_int_t)self->series.count, "rounds_missed", missed),
        error);
}

static covey_status lead_operator(job_lead *job, void *user, covey_error *error)
{
    covey_operator *self = user;
    if (!self->matrix || !self->function)
        return BAD_INPUT(error, "an operator takes a matrix and a function");
    TRY(open_source(self, job, error));
    TRY(inputs_add_all(&job->files.inputs, self->source.files, error));
    TRY(claim_files(self->matrix, job, error));
    TRY(set_up_ranks(self, job, error));
    TRY(rounds_begin(&self->series, &job->root, error));
    TRY(encode_once(self, FORWARD, error));
    TRY(call_function(self, error));
    return report(self, job, error);
}

covey_status covey_operator_run(covey_context *context, const covey_matrix *matrix,
                                const covey_options *options, covey_operator_function function,
                                void *user, covey_error *error)
{
    operator_host host = {.context = context};
    covey_operator self = {.matrix = matrix, .function = function, .user = user};
    const job_stage stages[] = {{&operator_stage, &host}, {0}};
    job_plan plan = {"operator", stages, lead_operator, &self};
    covey_status status = job_run(context, &plan, options, error);
    for (direction way = FORWARD; way < DIRECTIONS; way++)
        operator_free(self.residents[way]);
    rounds_release(&self.series);
    matrix_close(&self.source);
    return status;
}
