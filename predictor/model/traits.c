#include "predictor/model/traits.h"

#include "ensembles/small_fit.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

enum {
    SAMPLED_ROWS = 2048,
    SAMPLED_FEATURES = 32,
    SAMPLED_CLASSES = 32, /* more are merged, since trees pay for each */
    FEWEST_ROWS = 16,     /* for the sample to say anything */
    STUMP_GROUPS = 16,    /* of neighbouring bins */
    STUMP_CHANNELS = 8,   /* among which the classes are dealt */
};

static const char LANDMARK[] = "forest:trees=4,bootstrap=0,columns=0.35";

/* Some features of some rows, in random order. */
typedef struct {
    problem posed;
    labelled_frame rows;
    size_t count;
} table_sample;

static void describe_schema(const problem *posed, float *traits)
{
    double count = (double)size_max(posed->features.count, 1);
    double categories = 0, levels = 0;
    for (size_t f = 0; f < posed->features.count; f++) {
        const column *feature = &posed->features.columns[f];
        categories += feature->kind == COLUMN_CATEGORY;
        levels += feature->kind == COLUMN_CATEGORY ? (double)feature->level_count : 0;
    }
    traits[TRAIT_FEATURES] = (float)posed->features.count;
    traits[TRAIT_CLASSES] = (float)posed->goal.classes;
    traits[TRAIT_CATEGORY_SHARE] = (float)(categories / count);
    traits[TRAIT_MEAN_LEVELS] = (float)(levels / fmax(categories, 1));
    traits[TRAIT_MEAN_BINS] = (float)schema_mean_bins(&posed->features);
}

/* One row from each of equal stretches of the shard, unless it has no weight. */
static size_t choose_rows(const labelled_frame *shard, uint32_t *chosen)
{
    random_stream random = {0};
    size_t rows = shard->rows.rows, stretches = size_min(rows, SAMPLED_ROWS), count = 0;
    for (size_t i = 0; i < stretches; i++) {
        size_t first = i * rows / stretches;
        size_t row = first + random_below(&random, (i + 1) * rows / stretches - first);
        if (shard->weights[row] > 0)
            chosen[count++] = (uint32_t)row;
    }
    for (size_t i = 0; i < count; i++)
        random_draw(&random, chosen, count, i);
    return count;
}

static covey_status take_sample(const problem *posed, const labelled_frame *shard, arena *memory,
                                table_sample *sample, covey_error *error)
{
    uint32_t chosen[SAMPLED_ROWS];
    size_t count = choose_rows(shard, chosen);
    size_t width = size_min(posed->features.count, SAMPLED_FEATURES);
    column *columns = ARENA_ARRAY(memory, column, width);
    double *values = ARENA_ARRAY(memory, double, count *width);
    float *targets = ARENA_ARRAY(memory, float, count);
    double *cells = ARENA_ARRAY(memory, double, shard->rows.width);
    if (memory->failed)
        return NO_MEMORY(error);

    uint32_t position[SAMPLED_FEATURES];
    for (size_t c = 0; c < width; c++) {
        size_t feature = (2 * c + 1) * posed->features.count / (2 * width);
        columns[c] = posed->features.columns[feature];
        position[c] = shard->rows.position[feature];
    }
    for (size_t r = 0; r < count; r++) {
        TRY(frame_read_rows(&shard->rows, chosen[r], 1, cells, error));
        for (size_t c = 0; c < width; c++)
            values[r * width + c] = cells[position[c]];
    }
    bool merges = posed->goal.width > SAMPLED_CLASSES;
    objective goal = merges ? objective_for(SAMPLED_CLASSES) : posed->goal;
    for (size_t r = 0; r < count; r++) {
        float target = shard->targets[chosen[r]];
        targets[r] = merges ? fmodf(target, SAMPLED_CLASSES) : target;
    }
    *sample = (table_sample){.posed = {{columns, width}, goal}, .count = count};
    return small_frame(&sample->posed.features, values, targets, count, memory, &sample->rows,
                       error);
}

typedef struct {
    double entropy, top_share, missing_share;
} byte_spread;

static byte_spread spread_of(const uint8_t *bytes, size_t count)
{
    double shares[BIN_LIMIT] = {0};
    for (size_t i = 0; i < count; i++)
        shares[bytes[i]] += 1 / (double)count;
    byte_spread spread = {.missing_share = shares[MISSING_BIN]};
    for (size_t bin = 0; bin < BIN_LIMIT; bin++) {
        spread.entropy -= shares[bin] > 0 ? shares[bin] * log2(shares[bin]) : 0;
        spread.top_share = fmax(spread.top_share, shares[bin]);
    }
    return spread;
}

/* Of the classes, or of a standardised value in steps of a quarter. */
static double label_entropy(const table_sample *sample)
{
    uint8_t labels[SAMPLED_ROWS];
    for (size_t r = 0; r < sample->count; r++) {
        double target = sample->rows.targets[r];
        if (sample->posed.goal.classes == 0)
            target = 4 * target + BIN_LIMIT / 2.0;
        labels[r] = (uint8_t)fmin(fmax(target, 0), UINT8_MAX);
    }
    return spread_of(labels, sample->count).entropy;
}

/* The share of the targets' variance that one feature explains, less what chance would. */
static double stump_gain(const table_sample *sample, size_t feature)
{
    const uint8_t *bins = frame_feature_bins(&sample->rows.rows, feature);
    size_t bin_count = column_bin_count(&sample->posed.features.columns[feature]);
    bool regresses = sample->posed.goal.classes == 0;
    double sums[STUMP_GROUPS][STUMP_CHANNELS] = {{0}}, sizes[STUMP_GROUPS] = {0}, squares = 0;
    for (size_t r = 0; r < sample->count; r++) {
        size_t group = bins[r] * (size_t)STUMP_GROUPS / bin_count;
        double target = sample->rows.targets[r], amount = regresses ? target : 1;
        sums[group][regresses ? 0 : (size_t)target % STUMP_CHANNELS] += amount;
        sizes[group]++;
        squares += amount * amount;
    }
    double count = (double)sample->count, by_groups = 0, by_mean = 0;
    for (size_t channel = 0; channel < STUMP_CHANNELS; channel++) {
        double total = 0;
        for (size_t group = 0; group < STUMP_GROUPS; group++) {
            by_groups += sums[group][channel] * sums[group][channel] / fmax(sizes[group], 1);
            total += sums[group][channel];
        }
        by_mean += total * total / count;
    }
    return fmax((by_groups - by_mean) / fmax(squares - by_mean, 1e-6) - STUMP_GROUPS / count, 0);
}

static void describe_features(const table_sample *sample, float *traits)
{
    double width = (double)sample->posed.features.count;
    for (size_t f = 0; f < sample->posed.features.count; f++) {
        byte_spread spread = spread_of(frame_feature_bins(&sample->rows.rows, f), sample->count);
        double gain = stump_gain(sample, f);
        traits[TRAIT_MISSING_SHARE] += (float)(spread.missing_share / width);
        traits[TRAIT_BIN_ENTROPY] += (float)(spread.entropy / width);
        traits[TRAIT_TOP_BIN_SHARE] += (float)(spread.top_share / width);
        traits[TRAIT_STUMP_GAIN] = fmaxf(traits[TRAIT_STUMP_GAIN], (float)gain);
        traits[TRAIT_USEFUL_SHARE] += (float)((gain > 0.01) / width);
    }
}

static double correlation(const uint8_t *left, const uint8_t *right, size_t count)
{
    uint32_t x = 0, y = 0, xx = 0, yy = 0, xy = 0;
    for (size_t r = 0; r < count; r++) {
        x += left[r];
        y += right[r];
        xx += (uint32_t)left[r] * left[r];
        yy += (uint32_t)right[r] * right[r];
        xy += (uint32_t)left[r] * right[r];
    }
    double n = (double)count, spreads = (n * xx - (double)x * x) * (n * yy - (double)y * y);
    return spreads > 0 ? (n * xy - (double)x * y) / sqrt(spreads) : 0;
}

/* How like its nearest other a feature is, on average. It slows down linear models. */
static double mean_correlation(const table_sample *sample)
{
    const frame *rows = &sample->rows.rows;
    double sum = 0;
    for (size_t f = 0; f < rows->feature_count; f++) {
        double closest = 0;
        for (size_t other = 0; other < rows->feature_count; other++)
            if (other != f)
                closest =
                    fmax(closest, fabs(correlation(frame_feature_bins(rows, f),
                                                   frame_feature_bins(rows, other), rows->rows)));
        sum += closest;
    }
    return sum / (double)rows->feature_count;
}

/* The squared error on the rows from `first` on, as a share of that of the best constant. */
static covey_status relative_error(const table_sample *sample, const tree_model *model,
                                   size_t first, arena *memory, double *share, covey_error *error)
{
    objective goal = sample->posed.goal;
    frame rows = frame_slice(&sample->rows.rows, first, sample->count - first);
    float *outputs = ARENA_ARRAY(memory, float, rows.rows *goal.width);
    if (!outputs)
        return NO_MEMORY(error);
    TRY(tree_model_predict(model, &rows, outputs, error));
    double missed = 0, variance = 0;
    for (size_t k = 0; k < goal.width; k++) {
        double sum = 0;
        for (size_t r = 0; r < rows.rows; r++) {
            double ideal = objective_ideal(goal, sample->rows.targets[first + r], k);
            double miss = outputs[r * goal.width + k] - ideal;
            missed += miss * miss;
            variance += ideal * ideal;
            sum += ideal;
        }
        variance -= sum * sum / (double)rows.rows;
    }
    *share = fmin((missed + 1e-3) / (fmax(variance, 0) + 1e-3), 4);
    return COVEY_OK;
}

/* Of the leaves of all trees: their number, and their mean depth. */
static void describe_trees(const tree_model *model, size_t rows, float *traits)
{
    double leaves = 0, depth_sum = 0;
    for (size_t t = 0; t < model->tree_count; t++) {
        const tree *grown = &model->trees[t];
        uint32_t depths[SAMPLED_ROWS] = {0};
        for (size_t i = 0; i < grown->split_count; i++) {
            depths[i + 1] = ++depths[grown->splits[i].leaf];
            depth_sum += depths[i + 1] + 1;
        }
        leaves += grown->split_count + 1;
    }
    traits[TRAIT_LANDMARK_LEAVES] = (float)(leaves / (double)(rows * model->tree_count));
    traits[TRAIT_LANDMARK_DEPTH] = (float)(depth_sum / leaves / log2((double)rows));
}

/* A few full trees show how soon leaves get pure, how noisy the target is, and, by what they gain
 * from more rows, how much a patient learner has to find. */
static covey_status run_landmark(const table_sample *sample, arena *memory, float *traits,
                                 covey_error *error)
{
    size_t rows = sample->count * 2 / 3;
    const tree_model *full, *starved;
    double full_error, starved_error;
    TRY(small_fit(LANDMARK, &sample->posed, &sample->rows, rows, memory, &full, error));
    TRY(small_fit(LANDMARK, &sample->posed, &sample->rows, rows / 6, memory, &starved, error));
    TRY(relative_error(sample, full, rows, memory, &full_error, error));
    TRY(relative_error(sample, starved, rows, memory, &starved_error, error));
    traits[TRAIT_LANDMARK_ERROR] = (float)full_error;
    traits[TRAIT_LANDMARK_PROGRESS] = (float)(full_error / (starved_error + full_error));
    describe_trees(full, rows, traits);
    return COVEY_OK;
}

static covey_status describe_sample(const problem *posed, const labelled_frame *shard,
                                    arena *memory, float *traits, covey_error *error)
{
    table_sample sample;
    TRY(take_sample(posed, shard, memory, &sample, error));
    if (sample.count < FEWEST_ROWS)
        return COVEY_OK;
    describe_features(&sample, traits);
    traits[TRAIT_LABEL_ENTROPY] = (float)label_entropy(&sample);
    traits[TRAIT_CORRELATION] = (float)mean_correlation(&sample);
    return run_landmark(&sample, memory, traits, error);
}

covey_status traits_measure(const problem *posed, const labelled_frame *shard, table_traits *traits,
                            covey_error *error)
{
    *traits = (table_traits){0};
    describe_schema(posed, traits->values);
    if (posed->features.count == 0)
        return COVEY_OK;
    arena memory = {0};
    covey_status status = describe_sample(posed, shard, &memory, traits->values, error);
    arena_release(&memory);
    return status;
}
