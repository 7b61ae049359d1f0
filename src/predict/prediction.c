#include "src/predict/prediction.h"

#include "ensembles/model_rows.h"

void prediction_release(prediction *self)
{
    for (size_t i = 0; i < self->blocks.count; i++)
        buffer_release(&self->blocks.early[i]);
    prediction_writer_release(&self->writer);
    spill_release(&self->parked);
    file_release(&self->scratch);
    covey_table_free(self->background);
    model_free(self->model);
    arena_release(&self->memory);
}

size_t prediction_ranks(const prediction *self)
{
    return (size_t)self->job->root.context->size;
}

size_t prediction_spare_bytes(const prediction *self, size_t bytes)
{
    return self->limit.bytes - size_min(bytes, self->limit.bytes);
}

size_t prediction_threads(const prediction *self)
{
    return coordinator_threads(&self->job->root);
}

covey_status prediction_open_scratch(prediction *self, covey_error *error)
{
    self->parked.scratch = &self->scratch;
    return destination_scratch(&self->job->files, ".rows.scratch", &self->scratch, error);
}

covey_status prediction_read_table(prediction *self, bool is_prompt, chunk_sink sink, void *user,
                                   covey_error *error)
{
    read_options reading = self->job->options->reading;
    reading.is_prompt = is_prompt;
    reading.kept = self->writer.kept.names;
    return model_watch_rows(self->model, self->table, &reading, NULL, sink, user, error);
}

covey_status prediction_share(prediction *self, covey_error *error)
{
    buffer setup = {0};
    buffer_put_string(&setup, path_for_other_ranks(self->model_path, &self->memory));
    buffer_put_string(&setup, path_for_other_ranks(self->scratch.path, &self->memory));
    buffer_put_u64(&setup, self->encoder.layout);
    buffer_put_u64(&setup, self->encoder.content);
    buffer_put(&setup, &self->model->stamp, 1, sizeof(file_stamp));
    const chunk *background = &self->asked.background;
    buffer_put_u64(&setup, self->asked.explained_class);
    buffer_put_u64(&setup, self->asked.samples);
    buffer_put_sized(&setup, background->cells,
                     background->rows * background->width * sizeof(double));
    return coordinator_set_up(&self->job->root, &prediction_join_stage, &setup, error);
}

static covey_status join_job(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    prediction *self = state;
    if (self->job)
        return COVEY_OK;
    const char *model = cursor_string(&setup), *scratch = cursor_string(&setup);
    prediction_layout layout = (prediction_layout)cursor_u64(&setup);
    prediction_content content = (prediction_content)cursor_u64(&setup);
    self->model_path = arena_printf(&self->memory, "%s", model);
    TRY(file_check_shared(model, error));
    TRY(file_check_shared(scratch, error));
    TRY(model_read_outline(model, &self->model, error));
    file_stamp version;
    cursor_copy(&setup, &version, sizeof version);
    if (!stamps_agree(version, self->model->stamp))
        return FILE_DIFFERS(model, error);
    self->asked.explained_class = cursor_u64(&setup);
    self->asked.samples = cursor_u64(&setup);
    cursor cells = cursor_sized(&setup);
    size_t width = inference_cell_count(self->model);
    self->asked.background = (chunk){.rows = cells.left / sizeof(double) / width,
                                     .width = width,
                                     .cells = arena_copy(&self->memory, cells.next, cells.left, 1)};
    TRY(prediction_encoder_create(self->model, layout, content, &self->memory, &self->encoder,
                                  error));
    return file_open(&self->scratch, scratch, error);
}

const stage_kind prediction_join_stage = {.name = "join", .set_up = join_job};

covey_status prediction_cut_blocks(prediction *self, size_t chunks_each, covey_error *error)
{
    size_t count = divide_up(BUFFER_COUNT(&self->parked.entries, spill_entry), chunks_each);
    buffer *early = ARENA_ARRAY(&self->memory, buffer, count);
    if (!early)
        return NO_MEMORY(error);
    self->blocks = (block_list){.count = count, .chunks_each = chunks_each, .early = early};
    return COVEY_OK;
}

static block_chunks chunks_at(const spill_entry *entries, size_t count)
{
    block_chunks block = {entries, count, 0};
    for (size_t i = 0; i < count; i++)
        block.rows += entries[i].rows;
    return block;
}

block_chunks prediction_block(const prediction *self, size_t block)
{
    size_t first = block * self->blocks.chunks_each;
    size_t left = BUFFER_COUNT(&self->parked.entries, spill_entry) - first;
    return chunks_at(BUFFER_ITEMS(&self->parked.entries, spill_entry) + first,
                     size_min(left, self->blocks.chunks_each));
}

void prediction_order_block(const prediction *self, size_t block, buffer *order)
{
    block_chunks chunks = prediction_block(self, block);
    buffer_put_sized(order, chunks.entries, chunks.count * sizeof *chunks.entries);
}

block_chunks prediction_ordered_block(cursor *order)
{
    cursor entries = cursor_sized(order);
    return chunks_at((const void *)entries.next, entries.left / sizeof(spill_entry));
}

covey_status prediction_read_chunk(const prediction *self, const spill_entry *entry, arena *memory,
                                   chunk *rows, covey_error *error)
{
    if (entry->width != inference_cell_count(self->model))
        return FILE_CHANGED(self->model_path, error);
    double *cells = ARENA_ARRAY(memory, double, (size_t)entry->rows * entry->width);
    *rows = (chunk){entry->first_row, entry->rows, entry->width, cells, NULL};
    return cells ? spill_read(&self->scratch, entry, cells, error) : NO_MEMORY(error);
}

covey_status prediction_deliver(prediction *self, size_t block, buffer *encoded, covey_error *error)
{
    block_list *blocks = &self->blocks;
    TRY(buffer_status(encoded, error));
    blocks->early[block] = buffer_take(encoded);
    while (blocks->written < blocks->count && blocks->early[blocks->written].size > 0) {
        TRY(kept_fetch(&self->writer.kept, &self->scratch, blocks->written * blocks->chunks_each,
                       prediction_block(self, blocks->written).count, error));
        buffer *next = &blocks->early[blocks->written++];
        TRY(prediction_writer_append(&self->writer, next, error));
        buffer_release(next);
    }
    listener_progress(self->job->audience, self->explains ? "explaining" : "predicting",
                      (double)blocks->written / (double)blocks->count);
    return COVEY_OK;
}
