/* The labels and folds of every shard, in a scratch file that the root writes once and all ranks
 * map. A node then holds one copy of them, and a fit that needs only bins never reads the values.
 */
#ifndef COVEY_TRAIN_LABEL_FILE_H
#define COVEY_TRAIN_LABEL_FILE_H

#include "ensembles/folds.h"

/* Each shard has a record of this size, and they follow one another. */
size_t label_record_size(const prepared_table *table);

covey_status label_record_write(const file *target, const prepared_table *table, size_t shard,
                                const shard_labels *labels, const fold_plan *folds, arena *scratch,
                                covey_error *error);

/* Views of the shard's `record`. The labels have no `units`: a row's mark is a few bits of its own.
 */
void label_record_view(const uint8_t *record, const prepared_table *table, size_t shard,
                       shard_labels *labels, fold_plan *folds, const uint16_t **marks);

#endif
