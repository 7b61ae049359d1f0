#include "src/table/read/range_rows.h"

#include "src/base/text.h"

covey_status range_rows_start(range_rows *self, const shared_task *task, covey_error *error)
{
    cursor common = task->common, order = task->order;
    const range_format *format = &self->format;
    cursor_copy(&common, &self->format, sizeof self->format);
    cursor_copy(&order, &self->order, sizeof self->order);
    size_t sources = format->column_count + format->key_count;
    self->texts = ARENA_ARRAY(&self->memory, const char *, sources);
    self->spellers = ARENA_ARRAY(&self->memory, speller, format->width);
    self->codes = ARENA_ARRAY(&self->memory, lexicon, format->width);
    self->fitting = ARENA_ARRAY(&self->memory, uint32_t, format->width);
    self->text_widths = ARENA_ARRAY(&self->memory, uint32_t, format->kept_count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (uint32_t i = 0; i < format->name_count; i++)
        TRY(lexicon_add(&self->names, cursor_string(&common), i, error));
    for (size_t source = format->column_count; source < sources; source++)
        self->texts[source] = cursor_string(&common);
    for (size_t c = 0; c < format->width; c++)
        self->spellers[c] = speller_read(&common, &self->memory);
    self->cell_of = cursor_take(&common, sources, sizeof(size_t));
    self->kept_sources = cursor_take(&common, format->kept_count, sizeof(size_t));
    self->shortcuts = cursor_take(&order, format->width, sizeof(shortcut));
    if (self->memory.failed)
        return NO_MEMORY(error);
    if (!cursor_finished(&common) || !cursor_finished(&order))
        return FAIL(error, COVEY_FAILED, "an order to parse %s is damaged", task->source->path);
    return COVEY_OK;
}

static uint32_t defer(range_rows *self, size_t index, uint64_t line, const char *text,
                      uint32_t uses)
{
    deferred_cell added = {(uint32_t)(self->summary.piece.rows * self->format.width + index),
                           (uint32_t)(line - 1), uses};
    buffer_put(&self->deferred, &added, 1, sizeof added);
    buffer_put(&self->deferred_texts, text, strlen(text) + 1, 1);
    return (uint32_t)self->summary.deferred_count++;
}

static uint32_t code_of(range_rows *self, size_t index, uint64_t line, const char *text)
{
    uint32_t code;
    if (lexicon_find(&self->codes[index], text, &code)) {
        BUFFER_ITEMS(&self->deferred, deferred_cell)[code].uses++;
        return code;
    }
    code = defer(self, index, line, text, 1);
    if (!self->deferred.failed && interpret_repeats(&self->spellers[index], text))
        self->deferred.failed = lexicon_add(&self->codes[index], text, code, NULL) != COVEY_OK;
    return code;
}

static double convert(range_rows *self, size_t index, uint64_t line, const char *text)
{
    const shortcut *allowed = &self->shortcuts[index];
    double cell;
    if (interpret_ahead(&self->spellers[index], allowed, text, &cell, &self->fitting[index]))
        return cell;
    if (allowed->levels)
        return code_of(self, index, line, text);
    defer(self, index, line, text, 0);
    return 0; /* which widens no type and adds to no total */
}

bool range_rows_add(range_rows *self, uint64_t line)
{
    const range_format *format = &self->format;
    double *cells = buffer_extend(&self->cells, format->width, sizeof *cells);
    if (!cells)
        return false;
    for (size_t c = 0; c < format->width; c++)
        cells[c] = NAN;
    for (size_t source = 0; source < format->column_count + format->key_count; source++)
        if (self->cell_of[source] < format->width)
            cells[self->cell_of[source]] =
                convert(self, self->cell_of[source], line, self->texts[source]);
    for (size_t k = 0; k < format->kept_count; k++) {
        const char *text = self->texts[self->kept_sources[k]];
        size_t length = strlen(text);
        if (!text_is_utf8(text))
            return false;
        self->text_widths[k] = (uint32_t)size_max(self->text_widths[k], length);
        buffer_put(&self->kept, text, length + 1, 1);
    }
    self->summary.piece.rows++;
    return true;
}

static covey_status park(range_rows *self, const file *scratch, covey_error *error)
{
    const spill_piece *piece = &self->summary.piece;
    size_t count = BUFFER_COUNT(&self->cells, double), size = count * cell_size(piece->type);
    void *stored = self->cells.data;
    if (piece->type != CELL_F64) {
        stored = arena_alloc(&self->memory, size, 1);
        if (!stored)
            return NO_MEMORY(error);
        cells_narrow(BUFFER_ITEMS(&self->cells, double), count, piece->type, stored);
    }
    TRY(file_write(scratch, piece->offset, stored, size, error));
    TRY(file_write(scratch, piece->offset + size, self->kept.data, self->kept.size, error));
    return file_publish(scratch, error);
}

covey_status range_rows_finish(range_rows *self, const shared_task *task, covey_error *error)
{
    size_t width = self->format.width, count = BUFFER_COUNT(&self->cells, double);
    const double *cells = BUFFER_ITEMS(&self->cells, double);
    spill_piece *piece = &self->summary.piece;
    piece->offset = self->order.slot.offset;
    piece->type = cells_narrowest(cells, count);
    piece->text_size = self->kept.size;
    size_t total_count = self->format.has_totals ? width : 0;
    column_total *totals = ARENA_ARRAY(&self->memory, column_total, total_count);
    if (!totals || self->kept.failed || self->deferred.failed || self->deferred_texts.failed)
        return NO_MEMORY(error);
    if (count * cell_size(piece->type) + piece->text_size > self->order.slot.size)
        return COVEY_OK;
    TRY(park(self, task->scratch, error));
    totals_accumulate(totals, cells, piece->rows, total_count, width);
    buffer_put(task->result, &self->summary, 1, sizeof self->summary);
    buffer_put(task->result, totals, total_count, sizeof *totals);
    buffer_put(task->result, self->fitting, width, sizeof *self->fitting);
    buffer_put(task->result, self->text_widths, self->format.kept_count, sizeof(uint32_t));
    buffer_put(task->result, self->deferred.data, self->deferred.size, 1);
    buffer_put(task->result, self->deferred_texts.data, self->deferred_texts.size, 1);
    return buffer_status(task->result, error);
}

void range_rows_release(range_rows *self)
{
    for (size_t c = 0; self->codes && c < self->format.width; c++)
        lexicon_release(&self->codes[c]);
    lexicon_release(&self->names);
    buffer_release(&self->cells);
    buffer_release(&self->kept);
    buffer_release(&self->deferred);
    buffer_release(&self->deferred_texts);
    arena_release(&self->memory);
}
