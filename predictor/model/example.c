#include "predictor/model/example.h"

#include "predictor/model/pilot.h"
#include "src/base/archive.h"
#include "src/base/random.h"

#include <string.h>

/* Folds of one member fall into one of these many steps of the share of rows that they learn from.
 * No common number of folds lies on a border. */
enum { SHARE_STEPS = 24 };

/* Traits that span orders of magnitude enter as logarithms, after this is added. */
static const double TRAIT_OFFSETS[TRAIT_COUNT] = {
    [TRAIT_FEATURES] = 1,          [TRAIT_CLASSES] = 1,       [TRAIT_MEAN_LEVELS] = 4,
    [TRAIT_MEAN_BINS] = 1,         [TRAIT_STUMP_GAIN] = 0.05, [TRAIT_LANDMARK_ERROR] = 0.03,
    [TRAIT_LANDMARK_LEAVES] = 0.02};

uint64_t record_table_key(const fit_record *record)
{
    const float *traits = record->traits.values;
    float columns[] = {traits[TRAIT_FEATURES], traits[TRAIT_CLASSES], traits[TRAIT_CATEGORY_SHARE],
                       traits[TRAIT_MEAN_LEVELS], traits[TRAIT_MEAN_BINS]};
    return archive_checksum(0, columns, sizeof columns);
}

uint64_t record_case_key(const fit_record *record)
{
    double share = record->chosen_rows / fmax(record->shard_rows, 1);
    uint64_t key = archive_checksum(0, record->spec, strlen(record->spec));
    key = random_derive(key,
                        archive_checksum(0, &record->traits, TRAIT_PILOT_ROUNDS * sizeof(float)));
    key = random_derive(key, (uint64_t)record->shard_rows);
    return random_derive(key,
                         2 * (uint64_t)round(SHARE_STEPS * share) + (record->held_out_rows > 0));
}

/* Returns how many inputs the setting gives: one or two. A zero often has a meaning of its own,
 * such as "no limit", so it gets an input to itself. */
static size_t setting_inputs(const setting *described, const unsigned char *settings,
                             double *inputs)
{
    union {
        uint32_t whole;
        double real;
        layer_list layers;
    } value;
    const unsigned char *stored = settings + described->offset;
    if (described->type == SETTING_LAYERS) {
        memcpy(&value.layers, stored, sizeof value.layers);
        inputs[0] = value.layers.count;
        inputs[1] = log(1.0 + value.layers.widths[0]);
        return 2;
    }
    bool is_real = described->type == SETTING_REAL;
    memcpy(&value, stored, is_real ? sizeof value.real : sizeof value.whole);
    double number = is_real ? value.real : value.whole;
    inputs[0] = log(number + (is_real ? 0.01 : 1));
    inputs[1] = number == 0;
    return described->lowest == 0 && (is_real || described->highest > 1) ? 2 : 1;
}

size_t example_inputs(const fit_record *record, const member_spec *spec, bool is_local,
                      double inputs[INPUT_LIMIT])
{
    const float *traits = record->traits.values;
    const fit_cost *cost = &record->cost;
    double rows = fmax(record->chosen_rows, 1);
    size_t count = 0;
    inputs[count++] = is_local;
    inputs[count++] = log(rows);
    inputs[count++] = log(rows * (traits[TRAIT_FEATURES] + 1) + 1e6); /* what outgrows the cache */
    inputs[count++] = fmin(record->held_out_rows / rows, 1);
    inputs[count++] = log(fmax(cost->rounds, 1));
    inputs[count++] = log(cost->round_seconds / rows + 1e-12);
    inputs[count++] = traits[TRAIT_CLASSES] == 0;
    inputs[count++] = log(pilot_reach(&record->traits) + 3);
    for (size_t t = 0; t < TRAIT_PILOT_ROUNDS; t++)
        inputs[count++] = TRAIT_OFFSETS[t] > 0 ? log(traits[t] + TRAIT_OFFSETS[t]) : traits[t];
    for (size_t s = 0; s < spec->kind->setting_count && count + 2 <= INPUT_LIMIT; s++)
        count += setting_inputs(&spec->kind->settings[s], spec->settings, inputs + count);
    return count;
}
