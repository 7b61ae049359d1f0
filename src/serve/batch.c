#include "src/serve/batch.h"

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/base/text.h"
#include "src/protocol/grpc.h"
#include "src/protocol/rest.h"
#include "src/table/parse/reading.h"

/* The cells and the predictions of one request, so that a short body can't ask for much memory. */
enum { REQUEST_NUMBER_LIMIT = 1 << 23 };

enum { RESERVED_BYTES = 4 << 20 };

typedef struct {
    exchange *asked;
    infer_message message;
    served_model *served; /* NULL once it is answered */
    size_t rows;
    double *cells;
} request;

typedef struct {
    const char *name;
    tensor_type type;
    size_t first, width; /* among a row's predictions; a width of 0 stands for the decision */
} model_output;

/* Every model has the first, and some the second. */
static size_t list_outputs(const covey_model *model, model_output outputs[2])
{
    const target_encoding *target = &model->target;
    bool has_labels = target->class_count > 0 && !target->class_values;
    outputs[0] = (model_output){OUTPUT_PREDICTION, has_labels ? TENSOR_BYTES : TENSOR_FP64, 0, 0};
    outputs[1] = target->class_count > 0
                     ? (model_output){OUTPUT_PROBABILITY, TENSOR_FP64, 0, target->class_count}
                     : (model_output){OUTPUT_QUANTILES, TENSOR_FP64, 1, target->quantile_count};
    return outputs[1].width > 0 ? 2 : 1;
}

static json_t *describe_tensor(const char *name, tensor_type type, size_t width)
{
    return json_pack("{ss ss s[i o*]}", "name", name, "datatype", tensor_type_name(type), "shape",
                     -1, width > 0 ? json_integer((json_int_t)width) : NULL);
}

json_t *describe_inputs(const covey_model *model)
{
    json_t *inputs = json_array();
    for (size_t f = 0; f < inference_feature_count(model); f++) {
        const column *feature = &model->levels[0].features.columns[f];
        json_push(&inputs, describe_tensor(
                               feature->name,
                               feature->kind == COLUMN_CATEGORY ? TENSOR_BYTES : TENSOR_FP64, 0));
    }
    return inputs;
}

json_t *describe_outputs(const covey_model *model)
{
    model_output outputs[2];
    json_t *described = json_array();
    for (size_t i = 0, count = list_outputs(model, outputs); i < count; i++)
        json_push(&described, describe_tensor(outputs[i].name, outputs[i].type, outputs[i].width));
    return described;
}

static const model_output *output_named(const model_output *outputs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(outputs[i].name, name) == 0)
            return &outputs[i];
    return NULL;
}

static covey_status check_outputs(const request *self, covey_error *error)
{
    model_output outputs[2];
    size_t count = list_outputs(self->served->model, outputs);
    for (size_t i = 0; i < self->message.wanted_count; i++)
        if (!output_named(outputs, count, self->message.wanted[i].name))
            return BAD_INPUT(error, "the model has no output \"%s\". It has %s%s%s.",
                             excerpt_of(self->message.wanted[i].name).text, outputs[0].name,
                             count > 1 ? " and " : "", count > 1 ? outputs[1].name : "");
    return self->message.wanted_count <= count ? COVEY_OK
                                               : BAD_INPUT(error, "an output is asked for twice");
}

static covey_status refuse_input(const schema *features, const char *name, covey_error *error)
{
    excerpt typed = excerpt_of(name);
    suggestion nearest = {.typed = typed.text};
    for (size_t f = 0; f < features->count; f++)
        suggestion_offer(&nearest, features->columns[f].name);
    return BAD_INPUT(error, "the model has no input \"%s\".%s", typed.text,
                     *nearest.hint ? nearest.hint : " Its metadata list those that it takes.");
}

/* Finds the tensor of each feature, and the number of rows. */
static covey_status match_inputs(request *self, const tensor **inputs, covey_error *error)
{
    const schema *features = &self->served->model->levels[0].features;
    const tensor *first = self->message.tensors;
    for (const tensor *each = first; each < first + self->message.tensor_count; each++) {
        uint32_t f;
        if (!lexicon_find(&self->served->inputs, each->name, &f))
            return refuse_input(features, each->name, error);
        if (inputs[f])
            return BAD_INPUT(error, "the input \"%s\" is given twice", excerpt_of(each->name).text);
        if (each->rank > 1 && each->shape[1] != 1)
            return BAD_INPUT(error, "the input \"%s\" needs the shape [rows]",
                             excerpt_of(each->name).text);
        self->rows = tensor_count(first);
        if (tensor_count(each) != self->rows)
            return BAD_INPUT(error, "the input \"%s\" has %zu rows, but \"%s\" has %zu",
                             excerpt_of(each->name).text, tensor_count(each),
                             excerpt_of(first->name).text, self->rows);
        inputs[f] = each;
    }
    for (size_t f = 0; f < features->count; f++)
        if (!inputs[f])
            return BAD_INPUT(error, "the request lacks the input \"%s\"",
                             excerpt_of(features->columns[f].name).text);
    return COVEY_OK;
}

static covey_status read_cells(const batch_worker *worker, request *self, const tensor **inputs,
                               arena *memory, covey_error *error)
{
    const covey_model *model = self->served->model;
    covey_predictor **predictor = &self->served->predictors[worker->index];
    if (!*predictor)
        TRY(predictor_create_in_order(model, predictor, error));
    size_t features = inference_feature_count(model), width = inference_cell_count(model);
    covey_cell *given = ARENA_ARRAY(memory, covey_cell, self->rows * features);
    self->cells = ARENA_ARRAY(memory, double, self->rows *width);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t f = 0; f < features; f++)
        TRY(tensor_to_cells(inputs[f], given + f, features, memory, error));
    for (size_t row = 0; row < self->rows; row++)
        TRY(predictor_read_row(*predictor, given + row * features, "the request", row,
                               self->cells + row * width, error));
    return COVEY_OK;
}

/* `*refusal` says how to answer bad input. */
static covey_status read_request(batch_worker *worker, request *self, arena *memory,
                                 answer_code *refusal, covey_error *error)
{
    exchange *asked = self->asked;
    cursor body = cursor_over(&asked->body);
    TRY(asked->is_grpc ? grpc_decode(body, memory, &self->message, error)
                       : rest_decode(body, asked->json_length, memory, &self->message, error));
    if (repository_borrow(worker->models, asked->is_grpc ? self->message.model : asked->model_name,
                          asked->is_grpc ? self->message.version : asked->model_version,
                          &asked->slot, &self->served, error) != COVEY_OK) {
        *refusal = ANSWER_NOT_FOUND;
        return COVEY_BAD_INPUT;
    }
    const covey_model *model = self->served->model;
    const tensor **inputs = ARENA_ARRAY(memory, const tensor *, inference_feature_count(model));
    if (!inputs)
        return NO_MEMORY(error);
    TRY(match_inputs(self, inputs, error));
    TRY(check_outputs(self, error));
    size_t most = size_min(worker->row_limit, REQUEST_NUMBER_LIMIT / (inference_cell_count(model) +
                                                                      inference_width(model)));
    if (self->rows > most) {
        *refusal = ANSWER_TOO_LARGE;
        return BAD_INPUT(error,
                         "the request has %zu rows, and the limit is %zu. Send them in several.",
                         self->rows, most);
    }
    return read_cells(worker, self, inputs, memory, error);
}

static void finish(request *self)
{
    served_model_return(self->served);
    self->served = NULL;
}

static void refuse(request *self, answer_code refusal, const covey_error *error)
{
    exchange_refuse(self->asked, error->status == COVEY_BAD_INPUT ? refusal : ANSWER_FAILED, "%s",
                    error->message);
    finish(self);
}

static void put_output(const covey_model *model, const model_output *output,
                       const double *predictions, size_t rows, buffer *data)
{
    const target_encoding *target = &model->target;
    for (size_t row = 0; row < rows; row++, predictions += inference_width(model)) {
        size_t decided = output->width == 0 && target->class_count > 0
                             ? inference_best_class(model, predictions)
                             : 0;
        if (output->type == TENSOR_BYTES)
            tensor_put_text(data, target->labels[decided], strlen(target->labels[decided]));
        else if (output->width == 0)
            buffer_put_f64(data,
                           target->class_count > 0 ? target->class_values[decided] : *predictions);
        else
            buffer_put(data, predictions + output->first, output->width, sizeof *predictions);
    }
}

static void respond(request *self, const double *predictions, double seconds)
{
    const infer_message *asked = &self->message;
    model_output outputs[2];
    tensor tensors[2];
    buffer data[2] = {0}, *reply = &self->asked->reply;
    size_t count = list_outputs(self->served->model, outputs);
    infer_message response = {.is_response = true,
                              .model = self->asked->slot->name,
                              .version = self->served->version.text,
                              .id = asked->id,
                              .tensors = tensors,
                              .tensor_count = asked->wanted_count > 0 ? asked->wanted_count : count,
                              .compute_seconds = seconds};
    for (size_t i = 0; i < response.tensor_count; i++) {
        const model_output *output = asked->wanted_count > 0
                                         ? output_named(outputs, count, asked->wanted[i].name)
                                         : &outputs[i];
        put_output(self->served->model, output, predictions, self->rows, &data[i]);
        reply->failed |= data[i].failed;
        tensors[i] = (tensor){output->name,
                              output->type,
                              output->width > 0 ? 2 : 1,
                              {(int64_t)self->rows, (int64_t)output->width},
                              cursor_over(&data[i]),
                              asked->wanted_count > 0 ? asked->wanted[i].is_raw : asked->wants_raw};
    }
    if (!reply->failed && self->asked->is_grpc)
        grpc_encode(&response, reply);
    else if (!reply->failed)
        self->asked->reply_json_length = rest_encode(&response, reply);
    self->asked->rows = self->rows;
    exchange_succeed(self->asked, self->asked->reply_json_length > 0 ? "application/octet-stream"
                                                                     : "application/json");
    buffer_release(&data[0]);
    buffer_release(&data[1]);
    finish(self);
}

/* Joins the rows of the requests that have the model of the first. */
static covey_status predict_together(const batch_worker *worker, const request *first,
                                     const request *end, arena *memory, double **predictions,
                                     covey_error *error)
{
    served_model *served = first->served;
    chunk rows = {.width = inference_cell_count(served->model), .cells = first->cells};
    for (const request *each = first; each < end; each++)
        rows.rows += each->served == served ? each->rows : 0;
    double *next =
        rows.rows > first->rows ? ARENA_ARRAY(memory, double, rows.rows *rows.width) : NULL;
    *predictions = ARENA_ARRAY(memory, double, rows.rows *inference_width(served->model));
    if (memory->failed)
        return NO_MEMORY(error);
    rows.cells = next ? next : rows.cells;
    for (const request *each = first; next && each < end; each++)
        if (each->served == served)
            next = mempcpy(next, each->cells, each->rows * rows.width * sizeof *next);
    pthread_mutex_lock(&served->tally_lock);
    drift_tally_add(&served->tally, &rows);
    pthread_mutex_unlock(&served->tally_lock);
    first->asked->slot->batches++;
    return predictor_predict(served->predictors[worker->index], &rows, *predictions, error);
}

static void answer_together(const batch_worker *worker, request *first, request *end, arena *memory,
                            double start)
{
    const served_model *served = first->served;
    size_t width = inference_width(served->model);
    double *predictions = NULL;
    covey_error error;
    covey_status status = predict_together(worker, first, end, memory, &predictions, &error);
    double seconds = clock_now() - start;
    for (request *each = first; each < end; each++) {
        if (each->served != served)
            continue;
        if (status != COVEY_OK) {
            refuse(each, ANSWER_FAILED, &error);
            continue;
        }
        respond(each, predictions, seconds);
        predictions += each->rows * width;
    }
}

void batch_answer(batch_worker *self, exchange_queue *asked)
{
    if (!self->reserve.bytes) {
        self->reserve.wanted = RESERVED_BYTES;
        arena_fill_reserve(&self->reserve, &self->memory);
    }
    double start = clock_now();
    arena memory = {.reserve = &self->reserve};
    request requests[BATCH_REQUEST_LIMIT], *end = requests;
    for (exchange *each = STAILQ_FIRST(asked); each; each = STAILQ_NEXT(each, in_queue)) {
        answer_code refusal = ANSWER_INVALID;
        covey_error error;
        *end = (request){.asked = each};
        if (each->is_abandoned)
            continue;
        if (read_request(self, end, &memory, &refusal, &error) == COVEY_OK)
            end++;
        else
            refuse(end, refusal, &error);
    }
    for (request *each = requests; each < end; each++)
        if (each->message.is_unbatched)
            answer_together(self, each, each + 1, &memory, start);
    for (request *first = requests; first < end; first++)
        if (first->served)
            answer_together(self, first, end, &memory, start);
    arena_release(&memory);
}
