#include "src/train/label_file.h"

#include "src/base/sizes.h"

enum { RECORD_ALIGNMENT = 64 };

/* Each row's target follows it, then each row's weight, then each row's fold. */
typedef struct {
    uint64_t usable_rows, fold_count;
} record_head;

size_t label_record_size(const prepared_table *table)
{
    size_t most_rows = divide_up(table->rows, table->shard_count);
    return round_up(sizeof(record_head) + most_rows * (2 * sizeof(float) + sizeof(uint16_t)) + 1,
                    RECORD_ALIGNMENT);
}

covey_status label_record_write(const file *target, const prepared_table *table, size_t shard,
                                const shard_labels *labels, const fold_plan *folds,
                                covey_error *error)
{
    record_head head = {labels->usable_rows, folds->count};
    cursor parts[] = {{.next = (const void *)&head, .left = sizeof head},
                      {.next = (const void *)labels->targets, .left = labels->rows * sizeof(float)},
                      {.next = (const void *)labels->weights, .left = labels->rows * sizeof(float)},
                      {.next = (const void *)folds->fold, .left = labels->rows * sizeof(uint16_t)}};
    uint64_t offset = shard * label_record_size(table);
    for (size_t i = 0; i < COUNT_OF(parts); offset += parts[i++].left)
        TRY(file_write(target, offset, parts[i].next, parts[i].left, error));
    return file_write(target, (shard + 1) * label_record_size(table) - 1, "", 1, error);
}

void label_record_view(const uint8_t *record, const prepared_table *table, size_t shard,
                       shard_labels *labels, fold_plan *folds)
{
    size_t rows = prepared_shard_rows(table, shard);
    const record_head *head = (const void *)record;
    const float *targets = (const void *)(head + 1), *weights = targets + rows;
    *labels = (shard_labels){rows, head->usable_rows, targets, weights, NULL};
    *folds = (fold_plan){head->fold_count, (const void *)(weights + rows)};
}
