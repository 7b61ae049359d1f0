/* Rows that are copies of each other, as from oversampling or from joining a file twice. A copy in
 * the training rows gives away its held-out twin, so they must be held out together. Rows that are
 * alike by nature, as where features have few values, must not: new rows will be like them too. */
#ifndef COVEY_ENSEMBLES_COPIES_H
#define COVEY_ENSEMBLES_COPIES_H

#include "ensembles/design.h"

/* Judges by the first shard, whose `targets` are NaN where a row has none. */
covey_status copies_detect(const training_design *design, const prepared_table *table,
                           const double *targets, bool *has_copies, covey_error *error);

/* For each row of a shard, a hash of its features; or 0 where so many rows have them that no fit
 * can do without. Safe from several threads. */
covey_status copies_identify(const training_design *design, const prepared_table *table,
                             size_t shard, arena *scratch, const uint64_t **hashes,
                             covey_error *error);

#endif
