/* The results that a rank keeps until they are decoded or stored, under the tickets of the tasks
 * that made them. Safe from several threads. */
#ifndef COVEY_PRODUCT_SHELF_H
#define COVEY_PRODUCT_SHELF_H

#include "src/base/buffer.h"

typedef struct shelf shelf;

typedef struct {
    buffer bytes;
    size_t row_bytes; /* if it starts with a panel of C */
} shelved;

/* NULL without memory. */
shelf *shelf_create(void);

/* Takes the bytes, on failure too. */
covey_status shelf_put(shelf *self, uint64_t ticket, buffer *bytes, size_t row_bytes,
                       covey_error *error);

/* NULL if it is not there. It outlasts shelf_discard() until it is returned. */
const shelved *shelf_borrow(shelf *self, uint64_t ticket);

void shelf_discard(shelf *self, uint64_t ticket);

/* These two accept NULL for their last argument. */
void shelf_return(shelf *self, const shelved *item);
void shelf_free(shelf *self);

#endif
