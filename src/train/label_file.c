#include "src/train/label_file.h"

#include "src/base/random.h"
#include "src/base/sizes.h"

enum { RECORD_ALIGNMENT = 64, FEWEST_UNITS = 8 };

/* Each row's target follows it, then each row's weight, then each row's fold and mark. */
typedef struct {
    uint64_t usable_rows, fold_count;
} record_head;

size_t label_record_size(const prepared_table *table)
{
    size_t most_rows = divide_up(table->rows, table->shard_count);
    return round_up(sizeof(record_head) + most_rows * (2 * sizeof(float) + 2 * sizeof(uint16_t)) +
                        1,
                    RECORD_ALIGNMENT);
}

/* Features are learned for each part of the marks from the other parts. A unit with much of the
 * table, such as one of four years, would leave its part little to learn from, so its rows go
 * singly. The newest rows are held out or follow all others. */
static const uint16_t *mark_units(const shard_labels *labels, arena *memory)
{
    uint16_t *marks = ARENA_ARRAY(memory, uint16_t, labels->rows);
    uint32_t *sizes = ARENA_ARRAY(memory, uint32_t, UINT16_MAX + 1);
    if (memory->failed)
        return NULL;
    for (size_t row = 0; row < labels->rows; row++) {
        marks[row] = (uint16_t)(labels->units[row] >> 8);
        sizes[marks[row]] += labels->weights[row] > 0 && labels->units[row] != NEWEST_UNIT;
    }
    for (size_t row = 0; row < labels->rows; row++)
        if (sizes[marks[row]] > labels->usable_rows / FEWEST_UNITS)
            marks[row] = (uint16_t)random_derive(labels->units[row], row);
    return marks;
}

covey_status label_record_write(const file *target, const prepared_table *table, size_t shard,
                                const shard_labels *labels, const fold_plan *folds, arena *scratch,
                                covey_error *error)
{
    const uint16_t *marks = mark_units(labels, scratch);
    if (!marks)
        return NO_MEMORY(error);
    record_head head = {labels->usable_rows, folds->count};
    cursor parts[] = {{.next = (const void *)&head, .left = sizeof head},
                      {.next = (const void *)labels->targets, .left = labels->rows * sizeof(float)},
                      {.next = (const void *)labels->weights, .left = labels->rows * sizeof(float)},
                      {.next = (const void *)folds->fold, .left = labels->rows * sizeof(uint16_t)},
                      {.next = (const void *)marks, .left = labels->rows * sizeof *marks}};
    uint64_t offset = shard * label_record_size(table);
    covey_status status = COVEY_OK;
    for (size_t i = 0; status == COVEY_OK && i < COUNT_OF(parts); offset += parts[i++].left)
        status = file_write(target, offset, parts[i].next, parts[i].left, error);
    TRY(status);
    return file_write(target, (shard + 1) * label_record_size(table) - 1, "", 1, error);
}

void label_record_view(const uint8_t *record, const prepared_table *table, size_t shard,
                       shard_labels *labels, fold_plan *folds, const uint16_t **marks)
{
    size_t rows = prepared_shard_rows(table, shard);
    const record_head *head = (const void *)record;
    const float *targets = (const void *)(head + 1), *weights = targets + rows;
    *labels = (shard_labels){rows, head->usable_rows, targets, weights, NULL};
    *folds = (fold_plan){head->fold_count, (const void *)(weights + rows)};
    *marks = folds->fold + rows;
}
