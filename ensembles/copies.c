#include "ensembles/copies.h"

#include "src/base/random.h"

#include <string.h>

enum { PIECE_CELLS = 1 << 16 };

/* A pattern with a tenth of the rows, such as all zeros, is common. Chance is looked into if a
 * hundredth of the rows repeat. */
enum { COMMON_SHARE = 10, FEWEST_COMMON = 20, NOTABLE_SHARE = 100 };

/* So few patterns, or so many rows of each in varying numbers, are all that new rows will have. */
enum { FEW_PATTERNS = 64, MANY_REPEATS = 20 };

static uint64_t hash_cell(size_t feature, double cell)
{
    uint64_t bits = UINT64_MAX;
    if (!isnan(cell))
        memcpy(&bits, &(double){cell + 0.0}, sizeof bits); /* -0 becomes 0 */
    return random_next(&(random_stream){bits + feature * 0xd1b54a32d192ed03U});
}

/* A row's hash is the sum of its cells'. If `shuffled`, each column is first put in an order of its
 * own, which gives the rows that chance would make of the same cells. */
static covey_status hash_rows(const training_design *design, const prepared_table *table,
                              size_t shard, bool shuffled, arena *memory, uint64_t **hashes,
                              covey_error *error)
{
    const table_layout *layout = &table->layout;
    size_t rows = prepared_shard_rows(table, shard), features = design->posed.features.count;
    size_t width = layout->width, piece = divide_up(PIECE_CELLS, width);
    uint64_t *sums = *hashes = ARENA_ARRAY(memory, uint64_t, rows);
    double *cells = ARENA_ARRAY(memory, double, piece *width);
    uint32_t *places = ARENA_ARRAY(memory, uint32_t, rows);
    if (memory->failed)
        return NO_MEMORY(error);
    random_stream stream = {0};
    for (uint32_t row = 0; row < rows; row++)
        places[row] = row;
    for (size_t row = 0; shuffled && row < rows; row++)
        random_draw(&stream, places, rows, row);
    uint64_t start = layout_shard_offset(layout, PART_VALUES, shard);
    for (size_t first = 0; first < rows; first += piece) {
        size_t count = size_min(piece, rows - first);
        TRY(cells_read(&table->opened, start + first * width * cell_size(layout->type),
                       layout->type, count * width, cells, error));
        for (size_t f = 0; f < features; f++) {
            size_t shift = shuffled ? random_below(&(random_stream){f}, rows) : 0;
            for (size_t r = 0; r < count; r++) {
                size_t place = places[first + r] + shift;
                sums[place < rows ? place : place - rows] +=
                    hash_cell(f, cells[r * width + design->position[f]]);
            }
        }
    }
    return COVEY_OK;
}

/* The rows that have one hash. Patterns are kept by open addressing. */
typedef struct {
    uint32_t first_row, rows : 31;
    uint32_t is_mixed : 1; /* their targets differ */
} pattern;

typedef struct {
    const uint64_t *hashes;
    size_t rows, slot_count;
    pattern *slots;
} pattern_set;

static pattern *pattern_of(const pattern_set *set, size_t row)
{
    size_t slot = (size_t)(random_fraction(set->hashes[row]) * (double)set->slot_count);
    while (set->slots[slot].rows > 0 && set->hashes[set->slots[slot].first_row] != set->hashes[row])
        slot = slot + 1 < set->slot_count ? slot + 1 : 0;
    return &set->slots[slot];
}

static bool is_common(const pattern_set *set, const pattern *found)
{
    return found->rows > size_max(set->rows / COMMON_SHARE, FEWEST_COMMON);
}

/* Without `targets`, every row counts. */
static covey_status find_patterns(const training_design *design, const prepared_table *table,
                                  size_t shard, bool shuffled, const double *targets, arena *memory,
                                  pattern_set *set, covey_error *error)
{
    uint64_t *hashes;
    TRY(hash_rows(design, table, shard, shuffled, memory, &hashes, error));
    size_t rows = prepared_shard_rows(table, shard), slots = rows + rows / 2 + 1;
    *set = (pattern_set){hashes, rows, slots, ARENA_ARRAY(memory, pattern, slots)};
    if (!set->slots)
        return NO_MEMORY(error);
    for (uint32_t row = 0; row < rows; row++) {
        if (targets && isnan(targets[row]))
            continue;
        pattern *found = pattern_of(set, row);
        if (found->rows++ == 0)
            found->first_row = row;
        found->is_mixed |= targets && targets[row] != targets[found->first_row];
    }
    return COVEY_OK;
}

/* Of the patterns that are not common. */
typedef struct {
    size_t patterns, repeated, mixed;
    size_t repeats; /* rows beyond the first of each */
    size_t most_rows;
    double lone_disagreement; /* among the rows that have no twin */
} repetition;

/* The share of random pairs whose targets differ. */
static double disagreement(const double *targets, size_t rows)
{
    random_stream stream = {0};
    double pairs = 1, different = 0;
    for (size_t row = 0; row < rows; row++) {
        double other = targets[random_below(&stream, rows)];
        pairs += !isnan(targets[row]) && !isnan(other);
        different += islessgreater(targets[row], other);
    }
    return different / pairs;
}

static covey_status count_repeats(const pattern_set *set, const double *targets, arena *memory,
                                  repetition *found, covey_error *error)
{
    double *lone_targets = ARENA_ARRAY(memory, double, set->rows);
    if (!lone_targets)
        return NO_MEMORY(error);
    for (const pattern *each = set->slots; each < set->slots + set->slot_count; each++) {
        if (each->rows == 0 || is_common(set, each))
            continue;
        lone_targets[found->patterns++ - found->repeated] = targets[each->first_row];
        found->repeated += each->rows > 1;
        found->mixed += each->is_mixed;
        found->repeats += each->rows - 1U;
        found->most_rows = size_max(found->most_rows, each->rows);
    }
    if (found->mixed > 0)
        found->lone_disagreement = disagreement(lone_targets, found->patterns - found->repeated);
    return COVEY_OK;
}

static covey_status measure_repetition(const training_design *design, const prepared_table *table,
                                       bool shuffled, const double *targets, repetition *found,
                                       covey_error *error)
{
    arena memory = {0};
    pattern_set set;
    covey_status status = find_patterns(design, table, 0, shuffled, targets, &memory, &set, error);
    if (status == COVEY_OK)
        status = count_repeats(&set, targets, &memory, found, error);
    arena_release(&memory);
    return status;
}

static bool has_few_patterns(const repetition *found)
{
    bool is_even = found->most_rows * found->patterns == found->patterns + found->repeats;
    return found->patterns <= FEW_PATTERNS ||
           (found->repeats >= MANY_REPEATS * found->patterns && !is_even);
}

/* Copies agree on the target, and rows that are only alike often don't. Where there are both, the
 * sign of oversampling is that the rows without a twin are nearly all of one class. */
static bool targets_suggest_copies(const repetition *found, double usual_disagreement)
{
    return (double)found->mixed <= 0.1 * usual_disagreement * (double)found->repeated ||
           (found->patterns > 2 * found->repeated &&
            found->lone_disagreement < 0.25 * usual_disagreement);
}

covey_status copies_detect(const training_design *design, const prepared_table *table,
                           const double *targets, bool *has_copies, covey_error *error)
{
    size_t rows = prepared_shard_rows(table, 0);
    repetition real = {0}, by_chance = {0};
    *has_copies = false;
    TRY(measure_repetition(design, table, false, targets, &real, error));
    if (real.repeats == 0 || has_few_patterns(&real) ||
        !targets_suggest_copies(&real, disagreement(targets, rows)))
        return COVEY_OK;
    /* Shuffling says nothing of a single feature. If that is a number, its neighbours stand in. */
    const schema *features = &design->posed.features;
    if (real.repeats >= rows / NOTABLE_SHARE &&
        (features->count > 1 || features->columns[0].kind == COLUMN_CATEGORY))
        TRY(measure_repetition(design, table, true, targets, &by_chance, error));
    *has_copies = 3 * by_chance.repeats < 2 * real.repeats;
    return COVEY_OK;
}

covey_status copies_identify(const training_design *design, const prepared_table *table,
                             size_t shard, arena *scratch, const uint64_t **hashes,
                             covey_error *error)
{
    pattern_set set;
    TRY(find_patterns(design, table, shard, false, NULL, scratch, &set, error));
    uint64_t *kept = ARENA_ARRAY(scratch, uint64_t, set.rows);
    if (!kept)
        return NO_MEMORY(error);
    for (size_t row = 0; row < set.rows; row++)
        kept[row] = is_common(&set, pattern_of(&set, row)) ? 0 : set.hashes[row];
    *hashes = kept;
    return COVEY_OK;
}
