#include "src/table/store/spill.h"

covey_status spill_append(void *user, const chunk *rows, covey_error *error)
{
    spill *parked = user;
    size_t count = rows->rows * rows->width;
    spill_entry entry = {.offset = parked->bytes,
                         .first_row = rows->first_row,
                         .rows = (uint32_t)rows->rows,
                         .width = (uint32_t)rows->width,
                         .type = cells_narrowest(rows->cells, count)};
    parked->narrowed.size = 0;
    void *stored = buffer_extend(&parked->narrowed, count, cell_size(entry.type));
    buffer_put(&parked->entries, &entry, 1, sizeof entry);
    if (!stored || parked->entries.failed)
        return NO_MEMORY(error);
    cells_narrow(rows->cells, count, entry.type, stored);
    parked->rows += rows->rows;
    parked->bytes += parked->narrowed.size;
    return file_write(parked->scratch, entry.offset, stored, parked->narrowed.size, error);
}

covey_status spill_read(const file *scratch, const spill_entry *entry, double *cells,
                        covey_error *error)
{
    return cells_read(scratch, entry->offset, entry->type, (size_t)entry->rows * entry->width,
                      cells, error);
}

void spill_release(spill *parked)
{
    buffer_release(&parked->entries);
    buffer_release(&parked->narrowed);
    parked->rows = parked->bytes = 0;
}
