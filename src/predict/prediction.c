#include "src/predict/prediction.h"

void prediction_release(prediction *self)
{
    for (size_t i = 0; i < self->blocks.count; i++)
        buffer_release(&self->blocks.early[i]);
    buffer_release(&self->blocks.slots);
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

typedef struct {
    spill *parked;
    void (*between)(void *user);
    void *user;
} parking;

static covey_status park_and_call(void *user, const chunk *rows, covey_error *error)
{
    const parking *self = user;
    self->between(self->user);
    return spill_append(self->parked, rows, error);
}

covey_status prediction_park(prediction *self, void (*between)(void *user), void *user,
                             covey_error *error)
{
    read_options options = self->job->options->reading;
    const model_reading *how = &self->reading;
    self->reading = model_reading_make(self->model, self->writer.kept.names, options.ignore, NULL,
                                       &self->memory);
    if (self->memory.failed)
        return NO_MEMORY(error);
    options.kept = how->kept;
    options.helpers = self->helpers;
    self->parked = (spill){.scratch = &self->scratch, .text_count = how->kept.count};
    TRY(destination_scratch(&self->job->files, ".rows.scratch", &self->scratch, error));
    parking state = {&self->parked, between, user};
    TRY(source_read_as(self->table, &options, how->wanted, how->width,
                       between ? park_and_call : spill_append,
                       between ? (void *)&state : &self->parked, error));
    self->writer.kept.widths = BUFFER_ITEMS(&self->parked.text_widths, uint32_t);
    return spill_cut(&self->parked, chunk_rows_for(how->width), error);
}

static void write_names(text_list names, buffer *setup)
{
    buffer_put_u64(setup, names.count);
    for (size_t i = 0; i < names.count; i++)
        buffer_put_string(setup, names.items[i]);
}

static text_list read_names(cursor *setup, arena *memory)
{
    size_t count = cursor_u64(setup);
    text_list names = {ARENA_ARRAY(memory, const char *, count), 0};
    while (names.items && names.count < count)
        names.items[names.count++] = arena_printf(memory, "%s", cursor_string(setup));
    return names;
}

covey_status prediction_share(prediction *self, covey_error *error)
{
    uint64_t token = shared_token();
    spill_extent marked;
    TRY(spill_put(&self->parked, &token, sizeof token, &marked, error));
    TRY(file_publish(&self->scratch, error));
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
    write_names(self->writer.kept.names, &setup);
    write_names(self->job->options->reading.ignore, &setup);
    buffer_put_u64(&setup, self->shares_output);
    buffer_put_u64(&setup, token);
    buffer_put_u64(&setup, marked.offset);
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
    text_list kept = read_names(&setup, &self->memory), ignore = read_names(&setup, &self->memory);
    if (!self->memory.failed)
        self->reading = model_reading_make(self->model, kept, ignore, NULL, &self->memory);
    if (self->memory.failed)
        return NO_MEMORY(error);
    self->shares_output = cursor_u64(&setup);
    uint64_t token = cursor_u64(&setup);
    return shared_join(&self->scratch, scratch, cursor_u64(&setup), token)
               ? COVEY_OK
               : FILE_DIFFERS(scratch, error);
}

const stage_kind prediction_join_stage = {.name = "join", .set_up = join_job};

covey_status prediction_cut_blocks(prediction *self, size_t chunks_each, covey_error *error)
{
    size_t count = spill_run_count(&self->parked, chunks_each);
    buffer *early = ARENA_ARRAY(&self->memory, buffer, count);
    if (!early)
        return NO_MEMORY(error);
    self->blocks = (block_list){.count = count, .chunks_each = chunks_each, .early = early};
    return COVEY_OK;
}

block_chunks prediction_block(const prediction *self, size_t block)
{
    spill_run run = spill_run_at(&self->parked, block, self->blocks.chunks_each);
    return (block_chunks){run.entries, run.count, run.rows, {0}};
}

void prediction_order_rows(const prediction *self, size_t block, spill_extent slot, buffer *order)
{
    spill_run_write(spill_run_at(&self->parked, block, self->blocks.chunks_each), order);
    buffer_put(order, &slot, 1, sizeof slot);
}

block_chunks prediction_ordered_block(cursor *order)
{
    spill_run run = spill_run_read(order);
    block_chunks block = {run.entries, run.count, run.rows, {0}};
    cursor_copy(order, &block.slot, sizeof block.slot);
    return block;
}

covey_status prediction_read_chunk(const prediction *self, const spill_entry *entry, arena *memory,
                                   chunk *rows, covey_error *error)
{
    model_reading how = self->reading;
    if (entry->width != how.width)
        return FILE_CHANGED(self->model_path, error);
    if (how.kept.count == how.users_kept || how.set->entry_count == 0)
        how.kept.count = how.users_kept = 0; /* no feature needs the texts */
    double *cells = ARENA_ARRAY(memory, double, (size_t)entry->rows * entry->width);
    const char **texts = ARENA_ARRAY(memory, const char *, entry->rows *how.kept.count);
    if (memory->failed)
        return NO_MEMORY(error);
    chunk own = *rows = (chunk){entry->first_row, entry->rows, entry->width, cells, texts};
    TRY(spill_read(&self->scratch, entry, CELL_F64, cells, error));
    TRY(spill_read_texts(&self->scratch, entry, how.kept.count, memory, texts, error));
    return how.set->entry_count > 0 ? model_widen_rows(&how, &own, memory, rows, error) : COVEY_OK;
}
