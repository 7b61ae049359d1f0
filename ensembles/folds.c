#include "ensembles/folds.h"

#include "src/base/random.h"
#include "src/base/sizes.h"

#include <stdlib.h>

#define HOLD_OUT_SHARE 0.1
#define NEWEST_SHARE 0.2
#define STRATA_PER_DEVIATION 4.0F

/* A usable row. */
typedef struct {
    uint64_t unit;
    int32_t stratum;
    uint32_t row;
} fold_entry;

/* Rows that stay together: a run of entries. */
typedef struct {
    const fold_entry *first;
    size_t count;
} fold_unit;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_unit(const void *left, const void *right)
{
    const fold_entry *a = left, *b = right;
    return a->unit != b->unit ? COMPARE(a->unit, b->unit) : COMPARE(a->stratum, b->stratum);
}

/* That of its median row, which for two classes is the more frequent one. */
static int32_t stratum_of_unit(const fold_unit *unit)
{
    return unit->first[unit->count / 2].stratum;
}

static int by_stratum(const void *left, const void *right)
{
    const fold_unit *a = left, *b = right;
    int order = COMPARE(stratum_of_unit(a), stratum_of_unit(b));
    return order != 0 ? order : COMPARE(a->first->unit, b->first->unit);
}

static int32_t stratum_of_target(objective goal, float target)
{
    if (goal.classes > 0)
        return (int32_t)target;
    return (int32_t)fmaxf(fminf(floorf(target * STRATA_PER_DEVIATION), 1e6F), -1e6F);
}

static size_t order_units(const shard_labels *labels, objective goal, fold_entry *entries,
                          fold_unit *units)
{
    size_t used = 0, count = 0;
    for (uint32_t row = 0; row < labels->rows; row++)
        if (labels->weights[row] > 0)
            entries[used++] = (fold_entry){labels->units[row],
                                           stratum_of_target(goal, labels->targets[row]), row};
    qsort(entries, used, sizeof *entries, by_unit);
    for (size_t i = 0; i < used; i++) {
        if (i == 0 || entries[i].unit != entries[i - 1].unit)
            units[count++] = (fold_unit){.first = &entries[i]};
        units[count - 1].count++;
    }
    qsort(units, count, sizeof *units, by_stratum);
    return count;
}

static void deal_to_smallest(const fold_unit *units, size_t unit_count, size_t fold_count,
                             uint16_t *fold)
{
    size_t sizes[FOLD_LIMIT] = {0};
    for (const fold_unit *unit = units; unit < units + unit_count; unit++) {
        size_t smallest = 0;
        for (size_t other = 1; other < fold_count; other++)
            smallest = sizes[other] < sizes[smallest] ? other : smallest;
        sizes[smallest] += unit->count;
        for (size_t i = 0; i < unit->count; i++)
            fold[unit->first[i].row] = (uint16_t)smallest;
    }
}

/* A plan of one fit that holds nothing out, and its array for the caller to change. */
static uint16_t *begin_plan(const shard_labels *labels, arena *memory, fold_plan *plan)
{
    uint16_t *fold = ARENA_ARRAY(memory, uint16_t, labels->rows);
    for (size_t row = 0; fold && row < labels->rows; row++)
        fold[row] = NEVER_HELD_OUT;
    *plan = (fold_plan){1, fold};
    return fold;
}

covey_status folds_assign(const shard_labels *labels, objective goal, size_t wanted, arena *memory,
                          fold_plan *plan, covey_error *error)
{
    uint16_t *fold = begin_plan(labels, memory, plan);
    arena scratch = {0};
    fold_entry *entries = ARENA_ARRAY(&scratch, fold_entry, labels->usable_rows);
    fold_unit *units = ARENA_ARRAY(&scratch, fold_unit, labels->usable_rows);
    bool has_room = fold && entries && units;
    size_t unit_count = has_room && wanted > 1 ? order_units(labels, goal, entries, units) : 0;
    if (unit_count > 1) {
        plan->count = size_min(size_min(wanted, FOLD_LIMIT), unit_count);
        deal_to_smallest(units, unit_count, plan->count, fold);
    }
    arena_release(&scratch);
    return has_room ? COVEY_OK : NO_MEMORY(error);
}

covey_status folds_find_newest(training_design *design, const prepared_table *table,
                               const char *source, bool has_earlier_bins, covey_error *error)
{
    uint64_t rows_in[BIN_LIMIT] = {0}, newer = 0;
    for (size_t shard = 0; shard < table->shard_count; shard++) {
        arena scratch = {0};
        shard_labels labels = {0};
        covey_status status = labels_read(design, table, shard, source, &scratch, &labels, error);
        frame times = prepared_shard(table, shard, &(uint32_t){(uint32_t)design->time_column}, 1);
        for (size_t row = 0; status == COVEY_OK && row < labels.rows; row++)
            rows_in[frame_feature_bins(&times, 0)[row]] += labels.weights[row] > 0;
        arena_release(&scratch);
        prepared_drop_pages(table);
        TRY(status);
    }
    double dated = (double)(design->rows - rows_in[MISSING_BIN]), best = INFINITY;
    for (size_t bin = BIN_LIMIT - 1; bin > MISSING_BIN; bin--) {
        newer += rows_in[bin];
        double miss = fabs((double)newer - NEWEST_SHARE * dated);
        if (newer > 0 && (double)newer < (has_earlier_bins ? dated / 2 : dated) && miss < best) {
            best = miss;
            design->newest_bin = bin;
        }
    }
    if (design->newest_bin > 0 || has_earlier_bins)
        return COVEY_OK;
    return BAD_INPUT(error, "%s: --time needs earlier and later rows, and \"%s\" doesn't vary",
                     source, table->columns.columns[design->time_column].name);
}

static bool is_in_hold_out(const training_design *design, const shard_labels *labels, size_t row)
{
    if (design->newest_bin > 0)
        return labels->weights[row] > 0 && labels->units[row] == NEWEST_UNIT;
    double share = fmin(HOLD_OUT_SHARE, HOLD_OUT_ROWS / (double)design->rows);
    return labels->weights[row] > 0 && random_fraction(labels->units[row]) < share;
}

covey_status folds_around_hold_out(const training_design *design, const shard_labels *labels,
                                   arena *memory, fold_plan *plan, covey_error *error)
{
    uint16_t *fold = begin_plan(labels, memory, plan);
    if (!fold)
        return NO_MEMORY(error);
    for (size_t row = 0; row < labels->rows; row++)
        if (is_in_hold_out(design, labels, row))
            fold[row] = 0;
    return COVEY_OK;
}

/* A few huge groups can make the hold-out far larger than planned. Its surplus then goes unused. */
static void list_evenly(const training_design *design, const shard_labels *labels, size_t shard,
                        size_t quota, buffer *chosen)
{
    size_t count = 0, seen = 0;
    for (size_t row = 0; row < labels->rows; row++)
        count += is_in_hold_out(design, labels, row);
    size_t stride = size_max(divide_up(count, quota), 1);
    for (uint32_t row = 0; row < labels->rows; row++)
        if (is_in_hold_out(design, labels, row) && seen++ % stride == 0)
            buffer_put(chosen, &(shard_row){(uint32_t)shard, row}, 1, sizeof(shard_row));
}

covey_status folds_list_shard_hold_out(const training_design *design, const prepared_table *table,
                                       size_t shard, const char *source, buffer *chosen,
                                       covey_error *error)
{
    arena scratch = {0};
    shard_labels labels;
    covey_status status = labels_read(design, table, shard, source, &scratch, &labels, error);
    if (status == COVEY_OK)
        list_evenly(design, &labels, shard, divide_up(2 * HOLD_OUT_ROWS, table->shard_count),
                    chosen);
    arena_release(&scratch);
    TRY(status);
    return buffer_status(chosen, error);
}

covey_status folds_list_hold_out(const training_design *design, const prepared_table *table,
                                 const char *source, buffer *chosen, covey_error *error)
{
    for (size_t shard = 0; shard < table->shard_count; shard++)
        TRY(folds_list_shard_hold_out(design, table, shard, source, chosen, error));
    return COVEY_OK;
}

covey_status folds_split(const fold_plan *plan, const shard_labels *labels, size_t fold,
                         arena *memory, fold_rows *split, covey_error *error)
{
    uint32_t *training = ARENA_ARRAY(memory, uint32_t, labels->usable_rows);
    uint32_t *held_out = ARENA_ARRAY(memory, uint32_t, labels->usable_rows);
    if (memory->failed)
        return NO_MEMORY(error);
    *split = (fold_rows){.training = training, .held_out = held_out};
    for (uint32_t row = 0; row < labels->rows; row++) {
        if (plan->fold[row] == fold)
            held_out[split->held_out_count++] = row;
        else if (labels->weights[row] > 0)
            training[split->training_count++] = row;
    }
    return COVEY_OK;
}
