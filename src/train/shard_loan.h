/* Copying a shard out of another rank's memory, in pieces, so that neither holds it twice and the
 * lender's main thread is never long away. A lender that is still loading the shard says how far it
 * has come, so the borrower can tell a slow file from a rank that is stuck.
 */
#ifndef COVEY_TRAIN_SHARD_LOAN_H
#define COVEY_TRAIN_SHARD_LOAN_H

#include "src/base/window.h"
#include "src/runtime/depot.h"
#include "src/table/store/shard_cache.h"

/* The windows that hold a shard, which have the same sizes on every rank. */
typedef struct {
    const file_window *windows;
    size_t count;
} shard_windows;

/* Fills windows that window_make_blank() has prepared. False, after a short wait at most, if the
 * lenders lack the shard or are slow or frozen, and also if the task is cancelled. */
bool loan_take(depot *peers, const shard_request *request, shard_windows into);

/* For the stage's depot_lender. `windows_of` gets the cache's content of a shard. */
void loan_answer(shard_cache *cache, shard_windows (*windows_of)(const void *content),
                 depot_key key, buffer *answer);

#endif
