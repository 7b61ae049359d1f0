#include "ensembles/labels.h"

#include "ensembles/copies.h"
#include "src/base/random.h"
#include "src/base/text.h"

#include <inttypes.h>
#include <string.h>

/* Keep float weights above zero, and the squares of float targets finite. */
#define SMALLEST_WEIGHT 1e-20
#define LARGEST_SCALED_LABEL 1e15

enum { BINS_OF_A_STRETCH = 4 };

enum { ROW_STREAM = 0x726f77, GROUP_STREAM = 0x677270 };

static covey_status check_row(const training_design *design, const prepared_table *table,
                              uint64_t input_row, double target, double weight, const char *source,
                              covey_error *error)
{
    const column *columns = table->columns.columns;
    TRY(target_check_cell(columns[design->target_column].name, target, source, input_row, error));
    if (!isnan(target) && !(weight >= 0 && weight <= LARGEST_LABEL))
        return BAD_INPUT(error,
                         "%s: data row %" PRIu64 ": the weight \"%s\" is %s, and must be a number "
                         "from 0 to %g. A weight of 0 skips the row.",
                         source, input_row + 1, columns[design->weight_column].name,
                         isnan(weight) ? "missing" : text_from_number(weight).text, LARGEST_LABEL);
    return COVEY_OK;
}

covey_status labels_read_cells(const training_design *design, const prepared_table *table,
                               size_t shard, const char *source, arena *memory, label_cells *cells,
                               covey_error *error)
{
    size_t rows = prepared_shard_rows(table, shard);
    double *targets = ARENA_ARRAY(memory, double, rows);
    double *weights = ARENA_ARRAY(memory, double, rows);
    if (memory->failed)
        return NO_MEMORY(error);
    TRY(prepared_read_column(table, shard, design->target_column, targets, error));
    if (design->weight_column != NO_COLUMN)
        TRY(prepared_read_column(table, shard, design->weight_column, weights, error));
    const column *target = &table->columns.columns[design->target_column];
    for (size_t row = 0; row < rows; row++) {
        if (design->weight_column == NO_COLUMN)
            weights[row] = 1;
        if (target->kind == COLUMN_CATEGORY &&
            !(targets[row] >= 0 && targets[row] < (double)target->level_count))
            targets[row] = NAN;
        if (!(fabs(targets[row]) <= LARGEST_LABEL && weights[row] >= 0 &&
              weights[row] <= LARGEST_LABEL))
            TRY(check_row(design, table, prepared_input_row(table, shard, row), targets[row],
                          weights[row], source, error));
    }
    *cells = (label_cells){rows, targets, weights};
    return COVEY_OK;
}

/* NaN for a row that is to be skipped. */
static double encode(const target_encoding *target, const column *stored, double cell)
{
    if (isnan(cell))
        return NAN;
    if (target->class_count == 0)
        return fmax(fmin((cell - target->mean) / target->deviation, LARGEST_SCALED_LABEL),
                    -LARGEST_SCALED_LABEL);
    int found = target->kind == COLUMN_CATEGORY
                    ? target_class_of_text(target, stored->levels[(size_t)cell])
                    : target_class_of_number(target, cell);
    return found < 0 ? NAN : (double)found;
}

static covey_status encode_rows(const training_design *design, const prepared_table *table,
                                const label_cells *cells, arena *memory, shard_labels *labels,
                                covey_error *error)
{
    float *targets = ARENA_ARRAY(memory, float, cells->rows);
    float *weights = ARENA_ARRAY(memory, float, cells->rows);
    if (memory->failed)
        return NO_MEMORY(error);
    *labels = (shard_labels){.rows = cells->rows, .targets = targets, .weights = weights};
    const column *stored = &table->columns.columns[design->target_column];
    for (size_t row = 0; row < cells->rows; row++) {
        double target = encode(&design->target, stored, cells->targets[row]);
        if (isnan(target) || cells->weights[row] == 0)
            continue;
        double weight = cells->weights[row] / design->mean_weight;
        targets[row] = (float)target;
        weights[row] = (float)fmin(fmax(weight, SMALLEST_WEIGHT), LARGEST_SCALED_LABEL);
        labels->usable_rows++;
    }
    return COVEY_OK;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    value += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A hold-out takes the lowest units. An update judges the earlier model on new rows alone, so those
 * are held out this many times as often. */
enum { NEW_ROW_PREFERENCE = 3 };

/* A row whose group is missing is a unit of its own, with its copies. */
static covey_status hash_units(const training_design *design, const prepared_table *table,
                               size_t shard, arena *scratch, arena *memory, shard_labels *labels,
                               covey_error *error)
{
    bool grouped = design->group_column != NO_COLUMN;
    double *groups = ARENA_ARRAY(scratch, double, grouped ? labels->rows : 0);
    uint64_t *units = ARENA_ARRAY(memory, uint64_t, labels->rows);
    if (!groups || !units)
        return NO_MEMORY(error);
    labels->units = units;
    if (design->newest_bin > 0) {
        frame times = prepared_shard(table, shard, &(uint32_t){(uint32_t)design->time_column}, 1);
        const uint8_t *bins = frame_feature_bins(&times, 0);
        for (size_t row = 0; row < labels->rows; row++)
            units[row] = bins[row] >= design->newest_bin
                             ? NEWEST_UNIT
                             : random_derive(design->seed, bins[row] / BINS_OF_A_STRETCH) | 1;
        return COVEY_OK;
    }
    if (grouped)
        TRY(prepared_read_column(table, shard, design->group_column, groups, error));
    const uint64_t *contents = NULL;
    if (design->has_copies)
        TRY(copies_identify(design, table, shard, scratch, &contents, error));
    uint64_t row_seed = random_derive(design->seed, ROW_STREAM);
    uint64_t group_seed = random_derive(design->seed, GROUP_STREAM);
    for (size_t row = 0; row < labels->rows; row++) {
        uint64_t own =
            contents && contents[row] ? contents[row] : prepared_input_row(table, shard, row);
        units[row] = grouped && !isnan(groups[row])
                         ? random_derive(group_seed, bits_of(groups[row]))
                         : random_derive(row_seed, own);
        if (!grouped && !contents && stretch_has(design->new_rows, own))
            units[row] /= NEW_ROW_PREFERENCE;
    }
    return COVEY_OK;
}

covey_status labels_read(const training_design *design, const prepared_table *table, size_t shard,
                         const char *source, arena *memory, shard_labels *labels,
                         covey_error *error)
{
    arena scratch = {0};
    label_cells cells;
    covey_status status = labels_read_cells(design, table, shard, source, &scratch, &cells, error);
    if (status == COVEY_OK)
        status = encode_rows(design, table, &cells, memory, labels, error);
    if (status == COVEY_OK)
        status = hash_units(design, table, shard, &scratch, memory, labels, error);
    arena_release(&scratch);
    return status;
}

labelled_frame labels_attach(const training_design *design, const prepared_table *table,
                             size_t shard, const shard_labels *labels)
{
    frame rows = prepared_shard(table, shard, design->position, design->posed.features.count);
    return (labelled_frame){rows, labels->targets, labels->weights};
}

covey_status labels_make_room(const labelled_frame *like, size_t count, arena *memory,
                              labelled_frame *room, covey_error *error)
{
    room->targets = ARENA_ARRAY(memory, float, count);
    room->weights = ARENA_ARRAY(memory, float, count);
    return frame_make_room(&like->rows, count, memory, &room->rows, error);
}

covey_status labels_copy(const labelled_frame *shard, const uint32_t *chosen, size_t count,
                         const labelled_frame *room, size_t first, covey_error *error)
{
    float *targets = (float *)room->targets + first, *weights = (float *)room->weights + first;
    for (size_t i = 0; i < count; i++) {
        targets[i] = shard->targets[chosen[i]];
        weights[i] = shard->weights[chosen[i]];
    }
    return frame_copy_rows(&shard->rows, chosen, count, &room->rows, first, error);
}

covey_status labels_gather(const labelled_frame *shard, const uint32_t *chosen, size_t count,
                           arena *memory, labelled_frame *gathered, covey_error *error)
{
    TRY(labels_make_room(shard, count, memory, gathered, error));
    return labels_copy(shard, chosen, count, gathered, 0, error);
}
