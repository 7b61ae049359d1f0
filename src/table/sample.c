#include "src/table/sample.h"

#include <string.h>

covey_status reservoir_add(void *user, const chunk *rows, covey_error *error)
{
    row_reservoir *self = user;
    size_t width = self->rows.width = rows->width;
    if (!self->rows.cells)
        self->rows.cells = ARENA_ARRAY(self->memory, double, self->capacity *width);
    if (!self->rows.cells)
        return NO_MEMORY(error);
    for (size_t r = 0; r < rows->rows; r++) {
        size_t slot = reservoir_slot(self->seen++, self->capacity);
        self->rows.rows = size_min(self->seen, self->capacity);
        if (slot < self->capacity)
            memcpy((double *)self->rows.cells + slot * width, rows->cells + r * width,
                   width * sizeof *rows->cells);
    }
    return COVEY_OK;
}
