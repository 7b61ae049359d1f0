/* What a rank has worked out about the operands, kept within a budget for the panels to come.
 * Safe from several threads: one makes an item while the others that want it wait. */
#ifndef COVEY_PRODUCT_STASH_H
#define COVEY_PRODUCT_STASH_H

#include "src/base/error.h"

#include <stdbool.h>

typedef struct stash stash;

typedef struct {
    /* Items are used in rising order of their generation, so making one drops those of earlier
     * generations. Those of generation 0 stay. */
    size_t generation;
    size_t name[8];
} stash_key;

typedef struct {
    stash_key key;
    size_t size;
    bool keep; /* it may be wanted again */
    covey_status (*make)(const void *user, void *item, covey_error *error);
    const void *user;
} stash_request;

/* NULL without memory. Only items in use may take it beyond `budget` bytes. */
stash *stash_create(size_t budget);

/* Finds the item, or has it made. It stays until stash_return(). */
covey_status stash_borrow(stash *store, const stash_request *request, void **item,
                          covey_error *error);

/* These two accept NULL for their last argument. */
void stash_return(stash *store, const void *item);
void stash_free(stash *store);

#endif
