/* The labels and folds of every shard, in a scratch file that is written once and all ranks
 * map. A node then holds one copy of them, and a fit that needs only bins never reads the values.
 */
#ifndef COVEY_TRAIN_LABEL_FILE_H
#define COVEY_TRAIN_LABEL_FILE_H

#include "ensembles/folds.h"
#include "src/table/store/sharing.h"

/* Each shard has a record of this size, and they follow one another. */
size_t label_record_size(const prepared_table *table);

typedef struct {
    const training_design *design;
    const prepared_table *table;
    const char *source; /* for messages */
    bool is_sampled;    /* all fits share a sample of the rows as their hold-out */
    size_t folds_wanted;

    const file *target;
    const shared_task *task; /* in place of that, if it is not the root that writes */
} labelling;

/* The parts of the file can be written in any order. */
size_t label_file_parts(const prepared_table *table, size_t folds_wanted);
covey_status label_file_write_part(const labelling *rows, size_t part, covey_error *error);

/* Views of the shard's `record`. The labels have no `units`: a row's mark is a few bits of its own.
 */
void label_record_view(const uint8_t *record, const prepared_table *table, size_t shard,
                       shard_labels *labels, fold_plan *folds, const uint16_t **marks);

#endif
