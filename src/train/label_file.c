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

static covey_status write_bytes(const labelling *rows, uint64_t offset, const void *bytes,
                                size_t size, covey_error *error)
{
    return rows->task ? task_write_pages(rows->task, offset, bytes, size, error)
                      : file_write(rows->target, offset, bytes, size, error);
}

static covey_status write_record(const labelling *rows, size_t shard, const shard_labels *labels,
                                 const fold_plan *folds, arena *scratch, covey_error *error)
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
    size_t size = label_record_size(rows->table);
    uint64_t offset = shard * size;
    covey_status status = COVEY_OK;
    for (size_t i = 0; status == COVEY_OK && i < COUNT_OF(parts); offset += parts[i++].left)
        status = write_bytes(rows, offset, parts[i].next, parts[i].left, error);
    TRY(status);
    return write_bytes(rows, (shard + 1) * size - 1, "", 1, error);
}

static covey_status label_shard(const labelling *rows, size_t index, arena *memory,
                                covey_error *error)
{
    const training_design *design = rows->design;
    shard_labels labels;
    fold_plan folds;
    TRY(labels_read(design, rows->table, index, rows->source, memory, &labels, error));
    TRY(rows->is_sampled
            ? folds_around_hold_out(design, &labels, memory, &folds, error)
            : folds_assign(&labels, design->posed.goal, rows->folds_wanted, memory, &folds, error));
    return write_record(rows, index, &labels, &folds, memory, error);
}

/* Folds are dealt over all shards at once, since a group or a row's copies may lie in several. */
static covey_status label_together(const labelling *rows, arena *memory, covey_error *error)
{
    size_t shards = rows->table->shard_count, count = rows->table->rows, first = 0;
    shard_labels *each = ARENA_ARRAY(memory, shard_labels, shards);
    float *targets = ARENA_ARRAY(memory, float, count),
          *weights = ARENA_ARRAY(memory, float, count);
    uint64_t *units = ARENA_ARRAY(memory, uint64_t, count);
    if (memory->failed)
        return NO_MEMORY(error);
    shard_labels all = {count, 0, targets, weights, units};
    for (size_t index = 0; index < shards; first += each[index++].rows) {
        shard_labels *labels = &each[index];
        TRY(labels_read(rows->design, rows->table, index, rows->source, memory, labels, error));
        memcpy(targets + first, labels->targets, labels->rows * sizeof *targets);
        memcpy(weights + first, labels->weights, labels->rows * sizeof *weights);
        memcpy(units + first, labels->units, labels->rows * sizeof *units);
        all.usable_rows += labels->usable_rows;
    }
    fold_plan folds;
    TRY(folds_assign(&all, rows->design->posed.goal, rows->folds_wanted, memory, &folds, error));
    for (size_t index = 0; index < shards; folds.fold += each[index++].rows)
        TRY(write_record(rows, index, &each[index], &folds, memory, error));
    return COVEY_OK;
}

size_t label_file_parts(const prepared_table *table, size_t folds_wanted)
{
    return folds_wanted > 1 ? 1 : table->shard_count;
}

covey_status label_file_write_part(const labelling *rows, size_t part, covey_error *error)
{
    arena memory = {0};
    covey_status status =
        label_file_parts(rows->table, rows->folds_wanted) < rows->table->shard_count
            ? label_together(rows, &memory, error)
            : label_shard(rows, part, &memory, error);
    arena_release(&memory);
    return status;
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
