#include "src/table/store/spill.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

/* A multiple of the page size of any node. */
enum { SLOT_ALIGNMENT = 1 << 16 };

covey_status spill_put(spill *parked, const void *bytes, size_t size, spill_extent *stored,
                       covey_error *error)
{
    *stored = (spill_extent){parked->bytes, size};
    parked->bytes += size;
    return file_write(parked->scratch, stored->offset, bytes, size, error);
}

spill_extent spill_reserve(spill *parked, uint64_t size)
{
    spill_extent slot = {round_up(parked->bytes, SLOT_ALIGNMENT), round_up(size, SLOT_ALIGNMENT)};
    parked->bytes = slot.offset + slot.size;
    return slot;
}

static void note_text_width(spill *parked, size_t index, size_t length)
{
    if (index == BUFFER_COUNT(&parked->text_widths, uint32_t))
        buffer_put_u32(&parked->text_widths, 0);
    uint32_t *widths = BUFFER_ITEMS(&parked->text_widths, uint32_t);
    if (!parked->text_widths.failed)
        widths[index] = (uint32_t)size_max(widths[index], length);
}

static covey_status list_piece(spill *parked, spill_piece piece, size_t width, covey_error *error)
{
    piece.first_row = parked->rows;
    parked->rows += piece.rows;
    parked->width = width;
    buffer_put(&parked->pieces, &piece, 1, sizeof piece);
    return parked->pieces.failed || parked->text_widths.failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status spill_append(void *user, const chunk *rows, covey_error *error)
{
    spill *parked = user;
    size_t count = rows->rows * rows->width;
    spill_piece piece = {.rows = rows->rows, .type = cells_narrowest(rows->cells, count)};
    parked->staged.size = 0;
    void *narrowed = buffer_extend(&parked->staged, count, cell_size(piece.type));
    if (narrowed)
        cells_narrow(rows->cells, count, piece.type, narrowed);
    for (size_t i = 0; i < rows->rows * parked->text_count; i++) {
        size_t length = strlen(rows->texts[i]);
        buffer_put(&parked->staged, rows->texts[i], length + 1, 1);
        note_text_width(parked, i % parked->text_count, length);
        piece.text_size += length + 1;
    }
    TRY(buffer_status(&parked->staged, error));
    spill_extent stored;
    TRY(spill_put(parked, parked->staged.data, parked->staged.size, &stored, error));
    piece.offset = stored.offset;
    return list_piece(parked, piece, rows->width, error);
}

cell_type spill_newest_type(const spill *parked)
{
    return BUFFER_ITEMS(&parked->pieces,
                        spill_piece)[BUFFER_COUNT(&parked->pieces, spill_piece) - 1]
        .type;
}

covey_status spill_adopt(spill *parked, spill_piece piece, size_t width, const buffer *patches,
                         const uint32_t *text_widths, covey_error *error)
{
    TRY(buffer_status(patches, error));
    TRY(spill_put(parked, patches->data, patches->size, &piece.patches, error));
    for (size_t k = 0; k < parked->text_count; k++)
        note_text_width(parked, k, text_widths[k]);
    return list_piece(parked, piece, width, error);
}

static uint64_t end_of(const spill_piece *piece)
{
    return piece->first_row + piece->rows;
}

covey_status spill_cut(spill *parked, size_t rows_each, covey_error *error)
{
    const spill_piece *pieces = BUFFER_ITEMS(&parked->pieces, spill_piece);
    spill_extent list;
    TRY(spill_put(parked, pieces, parked->pieces.size, &list, error));
    parked->entries.size = 0;
    for (size_t row = 0, first = 0; row < parked->rows; row += rows_each) {
        while (end_of(&pieces[first]) <= row)
            first++;
        spill_entry entry = {.listed_at = list.offset + first * sizeof *pieces,
                             .first_row = row,
                             .text_bound = pieces[first].text_size,
                             .rows = (uint32_t)size_min(rows_each, parked->rows - row),
                             .width = (uint32_t)parked->width};
        for (size_t last = first; end_of(&pieces[last]) < row + entry.rows;)
            entry.text_bound += pieces[++last].text_size;
        buffer_put(&parked->entries, &entry, 1, sizeof entry);
    }
    TRY(buffer_status(&parked->entries, error));
    return file_publish(parked->scratch, error);
}

static spill_run run_of(const spill_entry *entries, size_t count)
{
    spill_run run = {entries, count, 0};
    for (size_t i = 0; i < count; i++)
        run.rows += entries[i].rows;
    return run;
}

spill_run spill_run_at(const spill *parked, size_t index, size_t each)
{
    size_t left = BUFFER_COUNT(&parked->entries, spill_entry) - index * each;
    return run_of(BUFFER_ITEMS(&parked->entries, spill_entry) + index * each, size_min(left, each));
}

size_t spill_run_count(const spill *parked, size_t each)
{
    return divide_up(BUFFER_COUNT(&parked->entries, spill_entry), each);
}

void spill_run_write(spill_run run, buffer *order)
{
    buffer_put_sized(order, run.entries, run.count * sizeof *run.entries);
}

spill_run spill_run_read(cursor *order)
{
    cursor entries = cursor_sized(order);
    return run_of((const void *)entries.next, entries.left / sizeof(spill_entry));
}

void spill_discard_before(const spill *parked, uint64_t row)
{
    const spill_piece *pieces = BUFFER_ITEMS(&parked->pieces, spill_piece);
    size_t low = 0, high = BUFFER_COUNT(&parked->pieces, spill_piece) - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(&pieces[middle]) <= row)
            low = middle + 1;
        else
            high = middle;
    }
    fallocate(parked->scratch->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              (off_t)pieces[low].offset);
}

void spill_release(spill *parked)
{
    buffer_release(&parked->text_widths);
    buffer_release(&parked->pieces);
    buffer_release(&parked->entries);
    buffer_release(&parked->staged);
    parked->rows = 0;
}

/* The rows that an entry has in one piece. */
typedef struct {
    spill_piece piece;
    size_t first, rows; /* within the piece */
    size_t done;        /* rows of the entry before them */
    uint64_t listed_at;
} stretch;

/* Start from a zeroed stretch. */
static covey_status next_stretch(const file *scratch, const spill_entry *entry, stretch *at,
                                 covey_error *error)
{
    at->listed_at = at->rows > 0 ? at->listed_at + sizeof at->piece : entry->listed_at;
    at->done += at->rows;
    TRY(file_read(scratch, at->listed_at, &at->piece, sizeof at->piece, error));
    at->first = entry->first_row + at->done - at->piece.first_row;
    if (at->first >= at->piece.rows)
        return FILE_CHANGED(scratch->path, error);
    at->rows = size_min(at->piece.rows - at->first, entry->rows - at->done);
    return COVEY_OK;
}

static covey_status patch_cells(const file *scratch, const stretch *at, size_t width, double *cells,
                                arena *memory, covey_error *error)
{
    size_t count = at->piece.patches.size / sizeof(spill_patch), size = at->rows * width;
    spill_patch *patches = ARENA_ARRAY(memory, spill_patch, count);
    bool *is_decoded = ARENA_ARRAY(memory, bool, width);
    if (memory->failed)
        return NO_MEMORY(error);
    TRY(file_read(scratch, at->piece.patches.offset, patches, at->piece.patches.size, error));
    for (const spill_patch *patch = patches; patch < patches + count; patch++) {
        size_t place = patch->cell - at->first * width, index = patch->cell % width;
        if (!patch->is_code && place < size)
            cells[place] = patch->value;
        for (size_t i = index; patch->is_code && !is_decoded[index] && i < size; i += width)
            cells[i] = cells[i] < (double)count ? patches[(size_t)cells[i]].value : NAN;
        is_decoded[index] |= patch->is_code;
    }
    return COVEY_OK;
}

static covey_status read_stretch(const file *scratch, const stretch *at, size_t width,
                                 cell_type type, void *stored, arena *memory, covey_error *error)
{
    size_t count = at->rows * width;
    uint64_t offset = at->piece.offset + at->first * width * cell_size(at->piece.type);
    if (at->piece.type == type && at->piece.patches.size == 0)
        return file_read(scratch, offset, stored, count * cell_size(type), error);
    double *cells = type == CELL_F64 ? stored : ARENA_ARRAY(memory, double, count);
    if (!cells)
        return NO_MEMORY(error);
    TRY(cells_read(scratch, offset, at->piece.type, count, cells, error));
    TRY(patch_cells(scratch, at, width, cells, memory, error));
    if (type != CELL_F64)
        cells_narrow(cells, count, type, stored);
    return COVEY_OK;
}

covey_status spill_read(const file *scratch, const spill_entry *entry, cell_type type, void *cells,
                        covey_error *error)
{
    for (stretch at = {0}; at.done + at.rows < entry->rows;) {
        TRY(next_stretch(scratch, entry, &at, error));
        arena memory = {0};
        covey_status status =
            read_stretch(scratch, &at, entry->width, type,
                         (char *)cells + at.done * entry->width * cell_size(type), &memory, error);
        arena_release(&memory);
        TRY(status);
    }
    return COVEY_OK;
}

covey_status spill_read_texts(const file *scratch, const spill_entry *entry, size_t count,
                              arena *memory, const char **texts, covey_error *error)
{
    for (stretch at = {0}; count > 0 && at.done + at.rows < entry->rows;) {
        TRY(next_stretch(scratch, entry, &at, error));
        char *text = ARENA_ARRAY(memory, char, at.piece.text_size);
        if (!text)
            return NO_MEMORY(error);
        TRY(file_read(scratch,
                      at.piece.offset + at.piece.rows * entry->width * cell_size(at.piece.type),
                      text, at.piece.text_size, error));
        for (size_t i = 0; i < (at.first + at.rows) * count; i++, text += strlen(text) + 1)
            if (i >= at.first * count)
                *texts++ = text;
    }
    return COVEY_OK;
}
