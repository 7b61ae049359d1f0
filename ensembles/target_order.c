#include "ensembles/target_order.h"

#include "src/base/random.h"
#include "src/table/binning.h"

#include <string.h>

enum {
    SAMPLE_CELLS = 1 << 23,
    PIECE_CELLS = 1 << 16,
    FEWEST_SAMPLED = 256,
    MOST_SAMPLED = 1 << 15
};
enum { FEWEST_ROWS_OF_VALUE = 4, LEVELS_COMPARED = 16, MANY_VALUES = 20, SHAPED_VALUES = 6 };

/* Above it, a few rows decide a summary's means, which are then far from normal. */
#define MOST_KURTOSIS 30.0

typedef struct {
    size_t rows, value_count;
    uint8_t *bins;      /* feature after feature */
    uint16_t *value_of; /* each row's, as an index; `value_count` for a row that is left out */
    double *sizes;      /* the rows of each value */
} sample;

static covey_status sample_piece(const training_design *design, const prepared_table *table,
                                 const double *values, size_t first, size_t rows, void *stored,
                                 sample *drawn, covey_error *error)
{
    const table_layout *layout = &table->layout;
    size_t width = layout->width, size = cell_size(layout->type);
    uint64_t stride = table->rows / drawn->rows, longer = table->rows % drawn->rows;
    for (size_t r = 0, i = first; r < rows; r++, i++) {
        uint64_t row =
            i * stride + i * longer / drawn->rows + random_below(&(random_stream){i}, stride);
        shard_row place = dealing_destination(&layout->plan, row);
        TRY(prepared_read_rows(table, &place, 1, (char *)stored + r * width * size, error));
        double target = cell_at(stored, layout->type, r * width + design->target_column);
        size_t index = count_below(values, drawn->value_count, target);
        bool is_used = index < drawn->value_count && values[index] == target;
        drawn->value_of[i] = (uint16_t)(is_used ? index : drawn->value_count);
        drawn->sizes[drawn->value_of[i]]++;
    }
    for (size_t f = 0; f < design->posed.features.count; f++)
        column_bin_stored(&design->posed.features.columns[f],
                          (char *)stored + design->position[f] * size, layout->type, width, rows,
                          drawn->bins + f * drawn->rows + first);
    return COVEY_OK;
}

static covey_status draw_sample(const training_design *design, const prepared_table *table,
                                const double *values, arena *memory, sample *drawn,
                                covey_error *error)
{
    size_t width = table->columns.count, piece = divide_up(PIECE_CELLS, width);
    drawn->rows =
        size_min(size_clamp(SAMPLE_CELLS / width, FEWEST_SAMPLED, MOST_SAMPLED), table->rows);
    drawn->bins = arena_alloc(memory, drawn->rows, design->posed.features.count);
    drawn->value_of = ARENA_ARRAY(memory, uint16_t, drawn->rows);
    drawn->sizes = ARENA_ARRAY(memory, double, drawn->value_count + 1);
    double *stored = ARENA_ARRAY(memory, double, piece *width);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t first = 0; first < drawn->rows; first += piece)
        TRY(sample_piece(design, table, values, first, size_min(piece, drawn->rows - first), stored,
                         drawn, error));
    return COVEY_OK;
}

/* A summary is a number for each bin of a feature, such as its rank. Its mean over the rows of each
 * value of the target goes smoothly from one value to the next only if their order matters. */
typedef struct {
    const sample *drawn;
    size_t count; /* of the values that have enough rows, to which the next two refer */
    size_t values[CLASS_LIMIT];
    double sizes[CLASS_LIMIT], rows;
    double threshold; /* in deviations, for a summary to count as telling */

    /* Summed over those that do, each less what noise would give. */
    double spread; /* the weighted squares of the means */
    double trend;  /* the part of that which a straight line explains */
    double zigzag; /* each mean's distance from the one before times that from the one after */
    double noise;  /* the squares of the variances within values */
} comparison;

static double zigzag_weight(const comparison *seen, size_t k)
{
    return 1 / (1 / seen->sizes[k] + 0.5 / seen->sizes[k - 1] + 0.5 / seen->sizes[k + 1]);
}

/* Fills the means of a summary, standardised. False if it is constant, or nearly. */
static bool find_means(const comparison *seen, const uint8_t *bins, const double *summary,
                       double *means)
{
    const sample *drawn = seen->drawn;
    double sums[CLASS_LIMIT + 1], mean = 0, squares = 0, fourths = 0;
    memset(sums, 0, (drawn->value_count + 1) * sizeof *sums);
    for (size_t r = 0; r < drawn->rows; r++)
        sums[drawn->value_of[r]] += summary[bins[r]];
    for (size_t k = 0; k < seen->count; k++)
        mean += sums[seen->values[k]] / seen->rows;
    for (size_t r = 0; r < drawn->rows; r++) {
        double gap = drawn->value_of[r] < drawn->value_count ? summary[bins[r]] - mean : 0;
        squares += gap * gap / seen->rows;
        fourths += gap * gap * gap * gap / seen->rows;
    }
    if (squares < 1e-9 || fourths > MOST_KURTOSIS * squares * squares)
        return false;
    for (size_t k = 0; k < seen->count; k++)
        means[k] = (sums[seen->values[k]] / seen->sizes[k] - mean) / sqrt(squares);
    return true;
}

static double trend_of(const comparison *seen, const double *means)
{
    double centre = 0, squares = 0, products = 0;
    for (size_t k = 0; k < seen->count; k++)
        centre += seen->sizes[k] * (double)k / seen->rows;
    for (size_t k = 0; k < seen->count; k++) {
        double offset = (double)k - centre;
        squares += seen->sizes[k] * offset * offset;
        products += seen->sizes[k] * offset * means[k];
    }
    return products * products / squares;
}

/* By Wilson and Hilferty's cube root. */
static double chi_square_at(double deviations, double freedom)
{
    double variance = 2 / (9 * freedom), root = 1 - variance + deviations * sqrt(variance);
    return freedom * root * root * root;
}

static void compare_means(comparison *seen, const uint8_t *bins, const double *summary)
{
    double means[CLASS_LIMIT], spread = 0, freedom = (double)seen->count - 1;
    if (!find_means(seen, bins, summary, means))
        return;
    for (size_t k = 0; k < seen->count; k++)
        spread += seen->sizes[k] * means[k] * means[k];
    double within = fmax(seen->rows - spread, 0) / (seen->rows - freedom - 1);
    double trend = trend_of(seen, means);
    if (spread < within * chi_square_at(seen->threshold, freedom) &&
        trend < within * seen->threshold * seen->threshold)
        return;
    seen->spread += fmax(spread - freedom * within, trend - within);
    seen->trend += trend - within;
    seen->noise += within * within;
    for (size_t k = 1; k + 1 < seen->count; k++)
        seen->zigzag +=
            zigzag_weight(seen, k) *
            ((means[k] - means[k - 1]) * (means[k] - means[k + 1]) - within / seen->sizes[k]);
}

/* Such a level stands out from both neighbours of its value, whatever their order means. */
static bool implies_one_value(const sample *drawn, const uint8_t *bins, size_t bin)
{
    size_t value = drawn->value_count;
    for (size_t r = 0; r < drawn->rows; r++) {
        if (bins[r] != bin || drawn->value_of[r] == drawn->value_count)
            continue;
        if (value < drawn->value_count && value != drawn->value_of[r])
            return false;
        value = drawn->value_of[r];
    }
    return true;
}

static void compare_feature(comparison *seen, const column *feature, const uint8_t *bins)
{
    double summary[BIN_LIMIT] = {0};
    size_t bin_count = column_bin_count(feature);
    size_t flags = feature->kind == COLUMN_CATEGORY ? size_min(bin_count, LEVELS_COMPARED) : 1;
    for (size_t bin = feature->missing_count == 0; bin < flags; bin++) {
        summary[bin] = 1;
        if (!implies_one_value(seen->drawn, bins, bin))
            compare_means(seen, bins, summary);
        summary[bin] = 0;
    }
    if (feature->kind == COLUMN_CATEGORY)
        return;
    double middle = (double)bin_count / 2;
    for (size_t bin = 1; bin < bin_count; bin++)
        summary[bin] = (double)bin - middle;
    compare_means(seen, bins, summary);
    for (size_t bin = 1; bin < bin_count; bin++)
        summary[bin] = fabs(summary[bin]);
    compare_means(seen, bins, summary);
}

/* The values that count for the zigzag, where rare ones count little. */
static double weighty_values(const comparison *seen, double *weights)
{
    double squares = 0;
    *weights = 0;
    for (size_t k = 1; k + 1 < seen->count; k++) {
        *weights += zigzag_weight(seen, k);
        squares += zigzag_weight(seen, k) * zigzag_weight(seen, k);
    }
    return squares > 0 ? 2 + *weights * *weights / squares : 0;
}

/* The zigzag is about as large as the spread if the values are in no order, and at most 0 if the
 * means only rise or fall. A few classes may line up by chance, and three often do. */
static task_choice task_by_features(const comparison *seen)
{
    if (seen->spread <= 0)
        return TASK_INFER;
    double weights, pairs = seen->rows, count = weighty_values(seen, &weights);
    for (size_t k = 0; k < seen->count; k++)
        pairs -= seen->sizes[k] * seen->sizes[k] / seen->rows;
    double expected = weights * seen->spread / pairs, ratio = seen->zigzag / expected;
    double noise = 1.75 * ((double)seen->count - 2) * seen->noise;
    double doubt = 2 * sqrt(noise / (expected * expected) + 1 / seen->spread);
    if (ratio - doubt > 0.45)
        return TASK_CLASSIFY;
    bool is_smooth = ratio + doubt < 0.4 - 10 / (count * count);
    bool is_straight = seen->trend > seen->spread * fmin(0.95, 0.4 + 2.5 / count);
    return seen->count > 3 && (is_smooth || is_straight) ? TASK_REGRESS : TASK_INFER;
}

/* In a table that is sorted by class, a row's number rises with the label, and means nothing. */
static bool counts_sorted_rows(const sample *drawn, const uint8_t *bins)
{
    for (size_t r = 1, earlier = 0; r < drawn->rows; r++) {
        if (bins[r] < bins[r - 1] || drawn->value_of[r] < earlier)
            return false;
        earlier = drawn->value_of[r] < drawn->value_count ? drawn->value_of[r] : earlier;
    }
    return true;
}

static void compare_values(const schema *features, sample *drawn, comparison *seen)
{
    *seen =
        (comparison){.drawn = drawn, .threshold = 2 + sqrt(2 * log(3 * (double)features->count))};
    for (size_t value = 0; value < drawn->value_count; value++) {
        if (drawn->sizes[value] < FEWEST_ROWS_OF_VALUE)
            continue;
        seen->values[seen->count] = value;
        seen->sizes[seen->count++] = drawn->sizes[value];
        seen->rows += drawn->sizes[value];
    }
    for (size_t r = 0; r < drawn->rows; r++)
        if (drawn->sizes[drawn->value_of[r]] < FEWEST_ROWS_OF_VALUE)
            drawn->value_of[r] = (uint16_t)drawn->value_count;
    for (size_t f = 0; seen->count >= 3 && f < features->count; f++)
        if (features->count == 1 || !counts_sorted_rows(drawn, drawn->bins + f * drawn->rows))
            compare_feature(seen, &features->columns[f], drawn->bins + f * drawn->rows);
}

/* Counts and measurements grow rarer on both sides of one peak, and the highest are rare. */
static bool has_peak_and_tail(const sample *drawn)
{
    const double *sizes = drawn->sizes;
    size_t count = drawn->value_count, peak = 0;
    for (size_t k = 0; k < count; k++)
        peak = sizes[k] > sizes[peak] ? k : peak;
    for (size_t k = 0; k + 1 < count; k++) {
        double rise = k < peak ? sizes[k] - sizes[k + 1] : sizes[k + 1] - sizes[k];
        if (rise > 4 * sqrt(sizes[k] + sizes[k + 1]))
            return false;
    }
    return count >= SHAPED_VALUES && 20 * sizes[count - 1] < sizes[peak];
}

/* A value that is rare between two common ones is hardly a step on a short scale. */
static bool has_valley(const sample *drawn)
{
    for (size_t k = 1; drawn->value_count <= MANY_VALUES && k + 1 < drawn->value_count; k++)
        if (4 * drawn->sizes[k] + FEWEST_ROWS_OF_VALUE <
            fmin(drawn->sizes[k - 1], drawn->sizes[k + 1]))
            return true;
    return false;
}

/* Where the values themselves and the features disagree, the user must say. But classes that are
 * numbered by frequency have a tail too, so enough of those outweigh it. */
static task_choice conclude(const schema *features, const double *values, sample *drawn)
{
    size_t count = drawn->value_count;
    comparison seen;
    compare_values(features, drawn, &seen);
    task_choice task = task_by_features(&seen);
    bool is_numbering = values[0] >= 0 && values[count - 1] < 1.1 * (double)count;
    if (task == TASK_CLASSIFY && is_numbering &&
        weighty_values(&seen, &(double){0}) >= SHAPED_VALUES)
        return TASK_CLASSIFY;
    if (has_peak_and_tail(drawn) || (count > MANY_VALUES && !is_numbering))
        return task == TASK_CLASSIFY ? TASK_INFER : TASK_REGRESS;
    return task == TASK_REGRESS && has_valley(drawn) ? TASK_INFER : task;
}

covey_status target_order_judge(const training_design *design, const prepared_table *table,
                                const double *values, size_t count, task_choice *task,
                                covey_error *error)
{
    arena memory = {0};
    sample drawn = {.value_count = count};
    covey_status status = draw_sample(design, table, values, &memory, &drawn, error);
    if (status == COVEY_OK)
        *task = conclude(&design->posed.features, values, &drawn);
    arena_release(&memory);
    return status;
}
