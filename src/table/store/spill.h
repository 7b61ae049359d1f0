/* Chunks parked in a scratch file, each in its narrowest cell type, for any rank to read back. */
#ifndef COVEY_TABLE_STORE_SPILL_H
#define COVEY_TABLE_STORE_SPILL_H

#include "src/base/buffer.h"
#include "src/table/cells.h"
#include "src/table/chunk.h"

/* Plain data, which may be sent to another rank. */
typedef struct {
    uint64_t offset, first_row;
    uint32_t rows, width;
    cell_type type;
} spill_entry;

/* Set `scratch`, and zero the rest. */
typedef struct {
    const file *scratch; /* borrowed */
    buffer entries;      /* of spill_entry, in input order */
    buffer narrowed;
    uint64_t rows, bytes;
} spill;

/* A chunk_sink whose `user` is a spill. */
covey_status spill_append(void *user, const chunk *rows, covey_error *error);

/* Fills entry->rows * entry->width cells. Safe from several threads. */
covey_status spill_read(const file *scratch, const spill_entry *entry, double *cells,
                        covey_error *error);

void spill_release(spill *parked);

#endif
