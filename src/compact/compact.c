/* The job that distils an ensemble, and says what that cost. */
#include "ensembles/row_predictor.h"
#include "src/base/blas_room.h"
#include "src/base/cpu.h"
#include "src/base/json.h"
#include "src/compact/student.h"
#include "src/job/path_guard.h"

#include <covey/compact.h>

/* Of the teacher's size. The members' sizes are estimates, so they aim a little lower. */
static const double USUAL_SHARE = 0.1, SAFETY = 0.95;

/* Less makes a model that is hardly smaller as a file, and much worse. */
enum { FEWEST_BYTES = 32 << 10 };

static const double TIMED_SECONDS = 0.1;

typedef struct {
    const covey_options *options;
    input_set inputs;
    output_file output;
    covey_table *validation;
    covey_model *teacher, *student;
    thread_pool *threads;
    transfer_set set;
} compaction;

static covey_status claim(compaction *self, const char *model_path, const covey_table *table,
                          covey_error *error)
{
    const covey_options *options = self->options;
    if (!options->output || strcmp(options->output, "-") == 0)
        return BAD_INPUT(error, "say where the small model goes, with -o SMALL.h5");
    if (options->valid)
        TRY(covey_table_open(options->valid, &self->validation, error));
    TRY(inputs_add(&self->inputs, model_path, error));
    TRY(source_find_files(table, &self->inputs, error));
    TRY(source_find_files(self->validation, &self->inputs, error));
    self->output.allowed = &self->inputs.readers;
    TRY(model_read(model_path, &self->teacher, error));
    return path_claim(&self->output, FILE_MODEL, options->output, &self->inputs, error);
}

/* The score of the metric that the model was weighed by. */
static covey_status validate(const compaction *self, const covey_model *model, double *score,
                             covey_error *error)
{
    char *text = NULL;
    covey_options quiet = *self->options;
    quiet.reading.audience = model == self->teacher ? quiet.reading.audience : (listener){0};
    TRY(covey_model_evaluate(model, self->validation, &quiet, &text, error));
    json_t *scores = json_loads(text, 0, NULL);
    *score = json_number_or_nan(json_object_get(scores, target_metric_name(&model->target)));
    json_decref(scores);
    covey_free(text);
    return COVEY_OK;
}

/* Where the teacher's predictions are the truth's own means, the gap is just what the student
 * loses. It has learned from the table, so its loss on the table's rows would say nothing. */
static double estimate_score(const covey_model *teacher, double gap)
{
    const target_encoding *target = &teacher->target;
    if (target->metric || (target->class_count == 0 && !target->goal.kind->is_least_squares))
        return NAN;
    return target->class_count > 0 ? teacher->score + gap
                                   : sqrt(teacher->score * teacher->score + gap);
}

/* Without reading its cells, or the words of any text. */
static covey_status time_one_row(const covey_model *model, const chunk *rows, double *seconds,
                                 covey_error *error)
{
    covey_predictor *predictor;
    TRY(predictor_create_in_order(model, &predictor, error));
    arena memory = {0};
    size_t own = inference_feature_count(model), calls = 0;
    double *cells = ARENA_ARRAY(&memory, double, inference_cell_count(model)),
           predictions[CLASS_LIMIT], start = clock_now();
    covey_status status = cells ? COVEY_OK : NO_MEMORY(error);
    for (; status == COVEY_OK && (calls == 0 || clock_now() < start + TIMED_SECONDS); calls++) {
        memcpy(cells, rows->cells + calls % rows->rows * rows->width, own * sizeof *cells);
        status =
            feature_set_extend(&model->generated, NULL, cells)
                ? predictor_predict(
                      predictor,
                      &(chunk){.rows = 1, .width = inference_cell_count(model), .cells = cells},
                      predictions, error)
                : NO_MEMORY(error);
    }
    *seconds = (clock_now() - start) / (double)calls;
    arena_release(&memory);
    covey_predictor_free(predictor);
    return status;
}

static covey_status describe(const compaction *self, double teachers_score, uint64_t bytes,
                             json_t **summary, covey_error *error)
{
    double before, after;
    TRY(time_one_row(self->teacher, &self->set.rows, &before, error));
    TRY(time_one_row(self->student, &self->set.rows, &after, error));
    *summary =
        json_pack("{ss sb s{sI sf so} s{sI sf so} so}", "metric",
                  target_metric_name(&self->teacher->target), "is_estimate", !self->validation,
                  "ensemble", "bytes", (json_int_t)self->teacher->stamp.size, "row_seconds", before,
                  "score", json_finite(teachers_score), "compact", "bytes", (json_int_t)bytes,
                  "row_seconds", after, "score", json_finite(self->student->score), "members",
                  model_describe_members(self->student));
    return *summary ? COVEY_OK : NO_MEMORY(error);
}

static double wanted_bytes(const compaction *self)
{
    return self->options->size > 0 ? self->options->size
                                   : USUAL_SHARE * (double)self->teacher->stamp.size;
}

/* What the file has beside members and generated features stays as it is. */
static double student_bytes(const compaction *self)
{
    double size = (double)self->teacher->stamp.size;
    double fixed = size - (double)model_learned_bytes(self->teacher);
    return fmax(SAFETY * (wanted_bytes(self) - fixed), FEWEST_BYTES);
}

static covey_status compact(compaction *self, const char *model_path, const covey_table *table,
                            json_t **summary, covey_error *error)
{
    const covey_options *options = self->options;
    TRY(claim(self, model_path, table, error));
    double teachers_score = self->teacher->score, gap;
    size_t threads = options->threads ? options->threads : blas_default_threads();
    TRY(blas_make_room(threads, error));
    if (self->validation)
        TRY(validate(self, self->teacher, &teachers_score, error));
    self->threads = thread_pool_start(threads);
    TRY(transfer_set_make(self->teacher, table, options, self->threads, &self->set, error));
    TRY(student_fit(
        &(student_request){self->teacher, &self->set, options, self->threads, student_bytes(self)},
        &self->student, &gap, error));
    self->student->score = estimate_score(self->teacher, gap);
    if (self->validation)
        TRY(validate(self, self->student, &self->student->score, error));
    TRY(model_write(self->student, &self->output.partial, error));
    uint64_t bytes = file_size(&self->output.partial);
    if (bytes >= self->teacher->stamp.size)
        return BAD_INPUT(
            error, "%s is as small already as a distilled model would be, so nothing was written",
            model_path);
    if ((double)bytes > wanted_bytes(self) / SAFETY)
        listener_warn(&options->reading.audience,
                      "the model has %.0f kB, not %.0f: its columns' bins and levels, and the "
                      "smallest members, take that much",
                      (double)bytes / 1e3, wanted_bytes(self) / 1e3);
    TRY(describe(self, teachers_score, bytes, summary, error));
    return output_commit(&self->output, error);
}

covey_status covey_compact(const char *model_path, const covey_table *table,
                           const covey_options *options, char **summary, covey_error *error)
{
    if (!model_path || !table)
        return BAD_INPUT(error, "covey_compact needs a model file and a table");
    compaction self = {.options = options_or_defaults(options)};
    json_t *described = NULL;
    blas_enter_serial();
    covey_status status = compact(&self, model_path, table, &described, error);
    blas_leave_serial();
    if (status == COVEY_OK && summary)
        status = json_hand_over(json_incref(described), summary, error);
    json_decref(described);
    thread_pool_stop(self.threads);
    arena_release(&self.set.memory);
    model_free(self.student);
    model_free(self.teacher);
    covey_table_free(self.validation);
    output_release(&self.output);
    inputs_release(&self.inputs);
    return status;
}
