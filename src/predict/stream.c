#include "src/predict/stream.h"

#include "src/base/thread_pool.h"

enum { SLICE_LIMIT = CHUNK_ROW_LIMIT / CHUNK_ROW_MULTIPLE };

/* A thread's share of a chunk. It starts at a multiple of CHUNK_ROW_MULTIPLE, which keeps the bits.
 */
typedef struct {
    buffer predictions, encoded;
    covey_error outcome;
} slice;

typedef struct {
    prediction *job;
    thread_pool *threads;
    const chunk *rows;
    size_t slice_rows;
    slice slices[SLICE_LIMIT];
    uint64_t rows_written;
} stream;

static void predict_slice(void *context, size_t index, size_t member)
{
    (void)member;
    stream *self = context;
    slice *own = &self->slices[index];
    size_t first = index * self->slice_rows;
    chunk rows = chunk_slice(self->rows, first, self->slice_rows, 0);
    own->predictions.size = own->encoded.size = 0;
    double *predictions = buffer_extend(
        &own->predictions, rows.rows * inference_width(self->job->model), sizeof *predictions);
    own->outcome.status =
        predictions ? inference_predict(self->job->model, &rows, NULL, predictions, &own->outcome)
                    : NO_MEMORY(&own->outcome);
    if (own->outcome.status == COVEY_OK)
        prediction_encode(&self->job->encoder, predictions, rows.rows, &own->encoded);
}

/* The header waits for the first rows, so that a table which is refused gives no output at all. */
static covey_status pass_chunk(void *user, const chunk *rows, covey_error *error)
{
    stream *self = user;
    prediction_writer *writer = &self->job->writer;
    self->rows = rows;
    self->slice_rows =
        round_up(divide_up(rows->rows, thread_pool_size(self->threads)), CHUNK_ROW_MULTIPLE);
    size_t count = divide_up(rows->rows, self->slice_rows);
    thread_pool_run(self->threads, count, predict_slice, self);

    buffer *block = &self->slices[0].encoded;
    for (const slice *done = self->slices; done < self->slices + count; done++) {
        if (done->outcome.status != COVEY_OK)
            return FAIL(error, done->outcome.status, "%s", done->outcome.message);
        if (done != self->slices)
            buffer_put(block, done->encoded.data, done->encoded.size, 1);
        block->failed |= done->encoded.failed;
    }
    TRY(buffer_status(block, error));
    if (self->rows_written == 0)
        TRY(prediction_writer_begin(writer, 0, error));
    self->rows_written += rows->rows;
    TRY(kept_take(&writer->kept, rows, error));
    return prediction_writer_append(writer, block, error);
}

covey_status stream_predictions(prediction *self, uint64_t *rows, covey_error *error)
{
    coordinator_start_span(&self->job->root, PHASE_PREDICT);
    TRY(model_read_members(self->model, self->model_path, NULL, error));
    stream flow = {.job = self,
                   .threads = thread_pool_start(size_min(prediction_threads(self), SLICE_LIMIT))};
    read_options options = self->job->options->reading;
    options.is_prompt = !self->writer.target;
    options.kept = self->writer.kept.names;
    covey_status status =
        model_watch_rows(self->model, self->table, &options, NULL, pass_chunk, &flow, error);
    thread_pool_stop(flow.threads);
    for (size_t i = 0; i < SLICE_LIMIT; i++) {
        buffer_release(&flow.slices[i].predictions);
        buffer_release(&flow.slices[i].encoded);
    }
    coordinator_end_span(&self->job->root);
    *rows = flow.rows_written;
    TRY(status);
    return *rows == 0 ? prediction_writer_begin(&self->writer, 0, error) : COVEY_OK;
}
