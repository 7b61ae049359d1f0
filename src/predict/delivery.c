#include "src/predict/delivery.h"

#include "src/base/text.h"
#include "src/predict/footprint.h"
#include "src/table/parse/reading.h"

/* The root writes fewer numbers than these in less time than a further stage takes. */
enum { FEWEST_SHARED_NUMBERS = 1 << 16 };

enum { COPIED_BYTES = 1 << 21 };

bool delivery_is_shared(const prediction *self)
{
    return prediction_ranks(self) > 1 && layout_is_text(self->encoder.layout) &&
           self->parked.rows * self->encoder.width >= FEWEST_SHARED_NUMBERS;
}

/* A field may have every byte doubled, two quotes, an apostrophe and a comma. */
static uint64_t most_text_bytes(const prediction *self, block_chunks block)
{
    const prediction_encoder *encoder = &self->encoder;
    uint64_t kept = 0, widest = 0, label = 0;
    for (size_t i = 0; self->reading.users_kept > 0 && i < block.count; i++)
        kept += block.entries[i].text_bound;
    for (size_t k = 0; k < self->parked.text_count; k++)
        widest += BUFFER_ITEMS(&self->parked.text_widths, uint32_t)[k] + 1;
    for (size_t k = 0; k < self->model->target.class_count; k++)
        label = size_max(label, strlen(encoder->csv_labels[k]));
    return 2 * size_min(kept, block.rows * widest) +
           block.rows *
               (2 * self->reading.users_kept + label + 1 + encoder->width * sizeof(number_text));
}

void prediction_order_block(prediction *self, size_t block, buffer *order)
{
    spill_extent slot = {0};
    if (self->shares_output)
        slot = spill_reserve(&self->parked, most_text_bytes(self, prediction_block(self, block)));
    prediction_order_rows(self, block, slot, order);
}

static covey_status fetch_kept(const prediction *self, const spill_entry *entry, arena *memory,
                               buffer *kept, covey_error *error)
{
    size_t count = self->reading.kept.count;
    const char **texts = ARENA_ARRAY(memory, const char *, entry->rows *count);
    if (!texts)
        return NO_MEMORY(error);
    TRY(spill_read_texts(&self->scratch, entry, count, memory, texts, error));
    for (size_t i = 0; i < entry->rows * count; i++)
        if (i % count < self->reading.users_kept)
            buffer_put(kept, texts[i], strlen(texts[i]) + 1, 1);
    return buffer_status(kept, error);
}

/* As kept_columns has the texts at hand. */
static covey_status fetch_block_kept(const prediction *self, block_chunks block, buffer *kept,
                                     covey_error *error)
{
    kept->size = 0;
    for (size_t i = 0; self->reading.users_kept > 0 && i < block.count; i++) {
        arena memory = {0};
        covey_status status = fetch_kept(self, &block.entries[i], &memory, kept, error);
        arena_release(&memory);
        TRY(status);
    }
    return COVEY_OK;
}

/* The result is where the text is, and an excerpt of the first kept text that was guarded, if any.
 */
static covey_status fill_slot(const prediction *self, block_chunks block, const buffer *encoded,
                              buffer *kept, buffer *joined, buffer *result, covey_error *error)
{
    const buffer *text = self->reading.users_kept > 0 ? joined : encoded;
    const char *guarded = NULL;
    TRY(buffer_status(encoded, error));
    TRY(fetch_block_kept(self, block, kept, error));
    if (text == joined)
        guarded =
            csv_join_kept(self->encoder.layout, self->reading.users_kept, kept, encoded, joined);
    TRY(buffer_status(text, error));
    if (text->size > block.slot.size)
        return FAIL(error, COVEY_FAILED, "a block of predictions has outgrown its room in %s",
                    self->scratch.path);
    TRY(file_write(&self->scratch, block.slot.offset, text->data, text->size, error));
    buffer_put(result, &(spill_extent){block.slot.offset, text->size}, 1, sizeof(spill_extent));
    if (guarded)
        buffer_put_string(result, excerpt_of(guarded).text);
    return file_publish(&self->scratch, error);
}

covey_status prediction_hand_over(const prediction *self, block_chunks block,
                                  const double *predictions, buffer *result, covey_error *error)
{
    buffer encoded = {0}, kept = {0}, joined = {0};
    prediction_encode(&self->encoder, predictions, block.rows,
                      self->shares_output ? &encoded : result);
    covey_status status = self->shares_output
                              ? fill_slot(self, block, &encoded, &kept, &joined, result, error)
                              : buffer_status(result, error);
    buffer_release(&encoded);
    buffer_release(&kept);
    buffer_release(&joined);
    return status;
}

static covey_status take_next(prediction *self, size_t block, const buffer *handed,
                              covey_error *error)
{
    if (!self->shares_output) {
        TRY(fetch_block_kept(self, prediction_block(self, block), &self->writer.kept.texts, error));
        return prediction_writer_append(&self->writer, handed, error);
    }
    cursor result = cursor_over(handed);
    buffer_put(&self->blocks.slots, cursor_take(&result, 1, sizeof(spill_extent)), 1,
               sizeof(spill_extent));
    if (result.left > 0)
        csv_warn_of_guard(&self->writer, cursor_string(&result));
    return buffer_status(&self->blocks.slots, error);
}

covey_status prediction_deliver(prediction *self, size_t block, buffer *handed, covey_error *error)
{
    block_list *blocks = &self->blocks;
    TRY(buffer_status(handed, error));
    blocks->early[block] = buffer_take(handed);
    for (; blocks->written < blocks->count && blocks->early[blocks->written].size > 0;
         blocks->written++) {
        TRY(take_next(self, blocks->written, &blocks->early[blocks->written], error));
        buffer_release(&blocks->early[blocks->written]);
    }
    listener_progress(self->job->audience, self->explains ? "explaining" : "predicting",
                      (double)blocks->written / (double)blocks->count);
    return COVEY_OK;
}

/* An order is where its text goes, and the slots that hold it. */
covey_status delivery_copy_slots(const shared_task *task, covey_error *error)
{
    cursor order = task->order;
    uint64_t offset = cursor_u64(&order);
    buffer text = {0};
    covey_status status = COVEY_OK;
    for (const spill_extent *slot;
         status == COVEY_OK && (slot = cursor_take(&order, 1, sizeof *slot));) {
        void *room = buffer_extend(&text, slot->size, 1);
        status = room ? file_read(task->scratch, slot->offset, room, slot->size, error)
                      : NO_MEMORY(error);
    }
    if (status == COVEY_OK)
        status = task_write_pages(task, offset, text.data, text.size, error);
    buffer_release(&text);
    return status;
}

typedef struct {
    const prediction *job;
    size_t slots_each;
    uint64_t *offsets; /* in the output, of each task */
} copying;

static void order_copy(void *user, size_t task, buffer *order)
{
    const copying *self = user;
    const block_list *blocks = &self->job->blocks;
    size_t first = task * self->slots_each;
    buffer_put_u64(order, self->offsets[task]);
    buffer_put(order, BUFFER_ITEMS(&blocks->slots, spill_extent) + first,
               size_min(self->slots_each, blocks->count - first), sizeof(spill_extent));
}

static covey_status take_copy(void *user, size_t task, cursor result, covey_error *error)
{
    (void)task;
    return pass_write_edges(((const copying *)user)->job->writer.target, result, error);
}

covey_status delivery_finish(prediction *self, covey_error *error)
{
    const spill_extent *slots = BUFFER_ITEMS(&self->blocks.slots, spill_extent);
    size_t count = BUFFER_COUNT(&self->blocks.slots, spill_extent), largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = size_max(largest, slots[i].size);
    if (count > 0)
        file_refresh(self->parked.scratch);
    copying copies = {self, divide_up(COPIED_BYTES, largest),
                      ARENA_ARRAY(&self->memory, uint64_t, count)};
    if (!copies.offsets)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; self->writer.text_offset += slots[i++].size)
        if (i % copies.slots_each == 0)
            copies.offsets[i / copies.slots_each] = self->writer.text_offset;
    shared_pass pass = {.run = delivery_copy_slots,
                        .count = divide_up(count, copies.slots_each),
                        .parked = &self->parked,
                        .target = self->writer.target,
                        .target_bytes = self->writer.text_offset,
                        .target_is_kept = true,
                        .owner_bytes =
                            footprint_fixed(self->model, 0) + footprint_of_members(self->model),
                        .task_bytes = copies.slots_each * largest,
                        .order = order_copy,
                        .take = take_copy,
                        .user = &copies};
    return pass_run(self->helpers, &pass, &self->job->options->reading.stop, error);
}
