#include "ensembles/drift.h"

#include "src/table/binning.h"
#include "src/table/parse/reading.h"

#include <stdio.h>

enum { PROFILED_CELLS = 1 << 20, FEWEST_PROFILED = 128, MOST_PROFILED = 4096 };

/* These rows all count. From then on fewer and fewer do, down to one in LONGEST_STRIDE. */
enum { COUNTED_ROWS = 4096, LONGEST_STRIDE = 256 };

enum { NAMED_COLUMNS = 5 };

/* A level with no more rows than this in the profile is as good as a new one. */
enum { RARE_LEVEL_ROWS = 3 };

/* Changes in a share that matter, and the standard errors of two even shares that come on top. */
static const double MISSING_CHANGE = 0.15, SHARE_CHANGE = 0.25, CHANCE_ERRORS = 4;

/* A pile is a bin that has gained this share of the values and this factor, and has these rows. It
 * shows a new unit in a column that is mostly zero, or a stand-in for missing values. */
static const double PILE_GAIN = 0.02, PILE_FACTOR = 5, PILE_ROWS = 15;

/* `position` may be NULL, if the features are the first cells. */
static void add_row(drift_tally *tally, const double *cells, const uint32_t *position,
                    double weight)
{
    double *sums = tally->sums;
    for (size_t f = 0; f < tally->features->count; f++) {
        const column *feature = &tally->features->columns[f];
        const double *cell = &cells[position ? position[f] : f];
        uint8_t bin;
        column_bin_stored(feature, cell, CELL_F64, 1, 1, &bin);
        sums[bin] += weight;
        sums += profile_bins(feature);
        *sums++ += isfinite(*cell) ? weight * *cell : 0;
    }
}

static void write_profile(const drift_tally *tally, float *profile)
{
    const double *sums = tally->sums;
    for (size_t f = 0; f < tally->features->count; f++) {
        size_t bins = profile_bins(&tally->features->columns[f]);
        for (size_t bin = 0; bin < bins; bin++)
            *profile++ = (float)sums[bin];
        double mean = sums[bins] / fmax((double)tally->rows - sums[MISSING_BIN], 1);
        *profile++ = (float)fmin(fmax(mean, -1e38), 1e38);
        sums += bins + 1;
    }
}

covey_status profile_make(covey_model *model, const training_design *design,
                          const prepared_table *table, covey_error *error)
{
    const schema *features = &model->levels[0].features;
    size_t width = table->columns.count, size = profile_size(features);
    size_t count = size_min(
        table->rows, size_clamp(PROFILED_CELLS / features->count, FEWEST_PROFILED, MOST_PROFILED));
    arena scratch = {0};
    drift_tally tally = {features, ARENA_ARRAY(&scratch, double, size), count, {design->seed}};
    float *profile = ARENA_ARRAY(&model->memory, float, size);
    double *cells = NULL;
    covey_status status = profile && tally.sums ? prepared_sample_rows(table, count, &tally.random,
                                                                       &scratch, &cells, error)
                                                : NO_MEMORY(error);
    if (status == COVEY_OK) {
        for (size_t row = 0; row < count; row++)
            add_row(&tally, cells + row * width, design->position, 1);
        write_profile(&tally, profile);
        model->profile = profile;
    }
    arena_release(&scratch);
    return status;
}

static double rows_in(const covey_model *model)
{
    double rows = 0;
    for (size_t bin = 0; bin < profile_bins(&model->levels[0].features.columns[0]); bin++)
        rows += model->profile[bin];
    return fmax(rows, 1);
}

covey_status profile_blend(covey_model *joined, const covey_model *earlier,
                           const covey_model *added, double share, covey_error *error)
{
    const schema *features = &joined->levels[0].features;
    float *blended = ARENA_ARRAY(&joined->memory, float, profile_size(features));
    if (!blended)
        return NO_MEMORY(error);
    joined->profile = blended;
    double rows[] = {rows_in(earlier), rows_in(added)},
           total = fmin(1 / (pow(1 - share, 2) / rows[0] + share * share / rows[1]),
                        fmax(rows[0], rows[1]));
    const float *first = earlier->profile, *second = added->profile;
    for (size_t f = 0; f < features->count; f++) {
        size_t bins = profile_bins(&features->columns[f]),
               first_bins = profile_bins(&earlier->levels[0].features.columns[f]);
        for (size_t bin = 0; bin < bins; bin++)
            *blended++ =
                (float)(total * ((bin < first_bins ? (1 - share) * first[bin] / rows[0] : 0) +
                                 share * second[bin] / rows[1]));
        *blended++ = (float)((1 - share) * first[first_bins] + share * second[bins]);
        first += first_bins + 1;
        second += bins + 1;
    }
    return COVEY_OK;
}

drift_tally drift_tally_make(const covey_model *model, arena *memory)
{
    const schema *features = &model->levels[0].features;
    return (drift_tally){
        .features = features,
        .sums = model->profile ? ARENA_ARRAY(memory, double, profile_size(features)) : NULL};
}

/* Picks the row that stands for the next `*stride` of those `left`. */
static size_t pick_row(drift_tally *tally, size_t left, size_t *stride)
{
    *stride = size_min(size_min(1 + tally->rows / COUNTED_ROWS, LONGEST_STRIDE), left);
    tally->rows += *stride;
    return random_below(&tally->random, *stride);
}

void drift_tally_add(drift_tally *tally, const chunk *rows)
{
    for (size_t first = 0, stride; tally->sums && first < rows->rows; first += stride) {
        size_t row = first + pick_row(tally, rows->rows - first, &stride);
        add_row(tally, rows->cells + row * rows->width, NULL, (double)stride);
    }
}

void drift_tally_skip(drift_tally *tally, size_t rows)
{
    for (size_t stride; rows > 0; rows -= stride)
        pick_row(tally, rows, &stride);
}

void drift_tally_clear(drift_tally *tally)
{
    if (tally->sums)
        memset(tally->sums, 0, profile_size(tally->features) * sizeof *tally->sums);
    tally->rows = 0;
}

/* One column on one side. The shares are of its cells that are not missing. */
typedef struct {
    double rows, values; /* that were looked at, and of those the ones that had a value */
    double missing, mean;
    double shares[BIN_LIMIT];
} distribution;

typedef struct {
    const column *feature;
    size_t bins;
    distribution then, now;
    char *text;
    size_t room;
} comparison;

/* Turns the counts that stand in place of the shares into those. */
static void normalise(distribution *side, size_t bins, double most_rows)
{
    double values = 0;
    for (size_t bin = MISSING_BIN + 1; bin < bins; bin++)
        values += side->shares[bin];
    double rows = values + side->shares[MISSING_BIN];
    side->missing = side->shares[MISSING_BIN] / rows;
    side->rows = fmin(rows, most_rows);
    side->values = side->rows * (1 - side->missing);
    for (size_t bin = MISSING_BIN + 1; values > 0 && bin < bins; bin++)
        side->shares[bin] /= values;
}

static bool exceeds(double change, double least, double rows, double other_rows)
{
    return fabs(change) > least + CHANCE_ERRORS * 0.5 * sqrt(1 / rows + 1 / other_rows);
}

static bool is_pile(const comparison *both, size_t bin)
{
    double now = both->now.shares[bin], then = both->then.shares[bin] + 2 / both->then.values;
    return now > PILE_GAIN + PILE_FACTOR * then && now * both->now.values >= PILE_ROWS;
}

static void tell_share(const comparison *both, size_t bin, const char *phrase)
{
    snprintf(both->text, both->room, "%.0f%% of its values are %s, against %.0f%% in training",
             100 * both->now.shares[bin], phrase, 100 * both->then.shares[bin]);
}

static void compare_levels(comparison *both)
{
    distribution *then = &both->then, *now = &both->now;
    size_t others = both->bins - 1, worst = others;
    for (size_t bin = MISSING_BIN + 1; bin < others; bin++)
        if (then->shares[bin] * then->values <= RARE_LEVEL_ROWS + 0.5) {
            then->shares[others] += then->shares[bin];
            now->shares[others] += now->shares[bin];
            then->shares[bin] = now->shares[bin] = 0;
        }
    for (size_t bin = MISSING_BIN + 1; bin < others; bin++)
        if (now->shares[bin] - then->shares[bin] > now->shares[worst] - then->shares[worst])
            worst = bin;
    if (!exceeds(now->shares[worst] - then->shares[worst], SHARE_CHANGE, then->values, now->values))
        return;
    char phrase[sizeof(excerpt) + 2] = "new or rare levels";
    if (worst != others)
        snprintf(phrase, sizeof phrase, "\"%s\"",
                 excerpt_of(both->feature->levels[worst - 1]).text);
    tell_share(both, worst, phrase);
}

static void tell_pile(const comparison *both, size_t bin)
{
    const double *edges = both->feature->edges;
    char phrase[64];
    if (bin == MISSING_BIN + 1)
        snprintf(phrase, sizeof phrase, "at most %.6g", edges[0]);
    else if (bin == both->bins - 1)
        snprintf(phrase, sizeof phrase, "above %.6g", edges[bin - 2]);
    else
        snprintf(phrase, sizeof phrase, "between %.6g and %.6g", edges[bin - 2], edges[bin - 1]);
    tell_share(both, bin, phrase);
}

/* By the Kolmogorov-Smirnov distance, and then by piles. */
static void compare_numbers(const comparison *both)
{
    const distribution *then = &both->then, *now = &both->now;
    double gap = 0, widest = 0;
    size_t pile = MISSING_BIN;
    for (size_t bin = MISSING_BIN + 1; bin < both->bins; bin++) {
        gap += now->shares[bin] - then->shares[bin];
        widest = fabs(gap) > fabs(widest) ? gap : widest;
        pile = is_pile(both, bin) ? bin : pile;
    }
    bool is_stuck = pile > MISSING_BIN + 1 && pile < both->bins - 1 && now->shares[pile] > 0.5;
    if (!is_stuck && exceeds(widest, SHARE_CHANGE, then->values, now->values))
        snprintf(both->text, both->room,
                 "its values are %s, with a mean of %.5g against %.5g in training",
                 widest > 0 ? "lower" : "higher", now->mean, then->mean);
    else if (pile != MISSING_BIN)
        tell_pile(both, pile);
}

/* Dates are expected to move on, and texts to be new. */
static void compare(comparison *both)
{
    const distribution *then = &both->then, *now = &both->now;
    if (exceeds(now->missing - then->missing, MISSING_CHANGE, then->rows, now->rows))
        snprintf(both->text, both->room,
                 "it is missing in %.0f%% of the rows, against %.0f%% in training",
                 100 * now->missing, 100 * then->missing);
    else if (then->values == 0 || now->values == 0)
        return;
    else if (both->feature->kind == COLUMN_CATEGORY && !both->feature->is_text)
        compare_levels(both);
    else if (both->feature->kind == COLUMN_NUMBER)
        compare_numbers(both);
}

drift_finding drift_of(const covey_model *model, const drift_tally *tally, size_t feature,
                       size_t *place)
{
    drift_finding found = {0};
    char change[256] = "";
    comparison both = {
        .feature = &tally->features->columns[feature], .text = change, .room = sizeof change};
    size_t bins = both.bins = profile_bins(both.feature), first = *place;
    *place += bins + 1;
    if (tally->rows == 0 || model->importance[feature] == 0)
        return found;
    for (size_t bin = 0; bin < bins; bin++) {
        both.then.shares[bin] = model->profile[first + bin];
        both.now.shares[bin] = tally->sums[first + bin];
    }
    both.then.mean = model->profile[first + bins];
    both.now.mean = tally->sums[first + bins] / ((double)tally->rows - tally->sums[first]);
    normalise(&both.then, bins, MOST_PROFILED);
    normalise(&both.now, bins, COUNTED_ROWS);
    compare(&both);
    if (*change)
        snprintf(found.text, sizeof found.text, "column \"%s\" has drifted: %s",
                 excerpt_of(both.feature->name).text, change);
    return found;
}

void drift_report(const covey_model *model, const drift_tally *tally, const char *source,
                  const listener *audience)
{
    struct {
        double importance;
        drift_finding found;
    } named[NAMED_COLUMNS + 1];
    size_t count = 0, place = 0;
    for (size_t f = 0; f < tally->features->count; f++) {
        drift_finding found = drift_of(model, tally, f, &place);
        if (!*found.text)
            continue;
        size_t i = size_min(count++, NAMED_COLUMNS);
        for (; i > 0 && named[i - 1].importance < model->importance[f]; i--)
            named[i] = named[i - 1];
        named[i].importance = model->importance[f];
        named[i].found = found;
    }
    for (size_t i = 0; i < size_min(count, NAMED_COLUMNS); i++)
        listener_warn(audience, "%s: %s", source, named[i].found.text);
    if (count > NAMED_COLUMNS)
        listener_warn(audience, "%s: less important columns that have drifted too: %zu", source,
                      count - NAMED_COLUMNS);
    if (count > 0)
        listener_note(audience,
                      "predictions may be worse than in training. Check the source and the units "
                      "of what has drifted, and if the change is real, train on such rows.");
}
