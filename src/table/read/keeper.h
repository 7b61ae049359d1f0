/* The text of the columns that a reading carries through beside its cells, for one chunk. */
#ifndef COVEY_TABLE_READ_KEEPER_H
#define COVEY_TABLE_READ_KEEPER_H

#include "src/base/buffer.h"
#include "src/table/column.h"

/* Its arrays are made by the collector. Failures to grow are reported by keeper_hand_over(). */
typedef struct {
    text_list names;
    size_t *sources; /* the source column of each name, which matching finds */
    size_t *starts;  /* of each row's texts in `spelled`, row after row */
    const char **texts;
    buffer spelled;
} keeper;

static inline bool keeper_wants(const keeper *kept, size_t source)
{
    for (size_t k = 0; k < kept->names.count; k++)
        if (kept->sources[k] == source)
            return true;
    return false;
}

/* These pass over a column that is not kept. `row` counts from the start of the chunk. */
void keeper_put_text(keeper *kept, size_t source, size_t row, const char *text);
void keeper_put_number(keeper *kept, size_t source, size_t row, double number);

/* Points kept->texts at the chunk's texts, which stay valid until the next are put. */
covey_status keeper_hand_over(keeper *kept, size_t rows, covey_error *error);

#endif
