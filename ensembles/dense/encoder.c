#include "ensembles/dense/encoder.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"
#include "src/table/cells.h"

#include <float.h>
#include <math.h>

static uint32_t own_slot_count(const column *category)
{
    return (uint32_t)size_min(column_first_levels(category), OWN_SLOT_LIMIT);
}

uint32_t encoder_slot_count(const column *category)
{
    return own_slot_count(category) +
           (category->missing_count > 0 || column_first_levels(category) > OWN_SLOT_LIMIT);
}

row_encoder encoder_sizes(const schema *features)
{
    row_encoder sizes = {.feature_count = features->count};
    for (size_t f = 0; f < features->count; f++) {
        if (features->columns[f].kind == COLUMN_CATEGORY) {
            sizes.category_count++;
        } else {
            sizes.number_count++;
            sizes.value_count += features->columns[f].missing_count > 0 ? 2 : 1;
        }
    }
    return sizes;
}

/* A few rows at SCALED_LIMIT would outweigh all others in a linear fit. So a column's infinities go
 * one deviation beyond its other values. */
static covey_status set_limits(const schema *features, number_scaling scaling, arena *memory,
                               row_encoder *encoder, covey_error *error)
{
    double *floors = ARENA_ARRAY(memory, double, encoder->number_count);
    double *ceilings = ARENA_ARRAY(memory, double, encoder->number_count);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < encoder->number_count; i++) {
        const column *feature = &features->columns[encoder->value_features[i]];
        double centre = encoder->centres[i], factor = encoder->factors[i];
        floors[i] = -SCALED_LIMIT;
        ceilings[i] = SCALED_LIMIT;
        if (scaling == SCALE_BY_MOMENTS && feature->has_infinities) {
            floors[i] = fmax((feature->least - centre) * factor - 1, -SCALED_LIMIT);
            ceilings[i] = fmin((feature->most - centre) * factor + 1, SCALED_LIMIT);
            encoder->has_own_limits = true;
        }
    }
    encoder->floors = floors;
    encoder->ceilings = ceilings;
    return COVEY_OK;
}

covey_status encoder_create(const schema *features, number_scaling scaling, arena *memory,
                            row_encoder *encoder, covey_error *error)
{
    *encoder = encoder_sizes(features);
    uint32_t *value_features = ARENA_ARRAY(memory, uint32_t, encoder->value_count);
    double *centres = ARENA_ARRAY(memory, double, encoder->number_count);
    double *factors = ARENA_ARRAY(memory, double, encoder->number_count);
    encoded_category *categories = ARENA_ARRAY(memory, encoded_category, encoder->category_count);
    if (memory->failed)
        return NO_MEMORY(error);
    encoder->value_features = value_features;
    encoder->centres = centres;
    encoder->factors = factors;
    encoder->categories = categories;

    bool robust = scaling == SCALE_BY_QUARTILES;
    size_t number = 0, flag = encoder->number_count;
    for (uint32_t f = 0; f < features->count; f++) {
        const column *feature = &features->columns[f];
        if (feature->kind == COLUMN_CATEGORY) {
            *categories++ = (encoded_category){
                f, own_slot_count(feature), encoder_slot_count(feature),
                column_first_levels(feature) > OWN_SLOT_LIMIT && !feature->keeps_blanks_apart};
            continue;
        }
        centres[number] = robust ? feature->median : feature->mean;
        factors[number] = 1 / fmax(robust ? feature->spread : feature->deviation, DBL_MIN);
        value_features[number++] = f;
        if (feature->missing_count > 0)
            value_features[flag++] = f;
    }
    return set_limits(features, scaling, memory, encoder, error);
}

/* In double, so that large neighbours such as Unix times stay apart. */
static inline double scale_number(const row_encoder *encoder, size_t number, double cell)
{
    double value = (cell - encoder->centres[number]) * encoder->factors[number];
    double lowest = encoder->floors[number], highest = encoder->ceilings[number];
    value = isnan(value) ? 0 : value;
    value = value > lowest ? value : lowest;
    return value < highest ? value : highest;
}

VECTORISED static void scale_numbers(const row_encoder *encoder, const double *restrict cells,
                                     double *restrict scaled)
{
    for (size_t i = 0; i < encoder->number_count; i++)
        scaled[i] = scale_number(encoder, i, cells[i]);
}

static int32_t slot_of(const encoded_category *category, double level)
{
    if (level >= 0 && level < category->own_slots)
        return (int32_t)level;
    bool shares =
        isnan(level) ? category->slot_count > category->own_slots : category->has_rare_levels;
    return shares ? (int32_t)category->own_slots : NO_SLOT;
}

void encoder_read(const row_encoder *encoder, const frame *rows, size_t row, double *cells,
                  double *values, int32_t *slots)
{
    frame_row_values(rows, row, cells);
    for (size_t c = 0; c < encoder->category_count; c++)
        slots[c] = slot_of(&encoder->categories[c], cells[encoder->categories[c].feature]);
    for (size_t i = encoder->number_count; i < encoder->value_count; i++)
        values[i] = isnan(cells[encoder->value_features[i]]) ? 1 : 0;
    if (encoder->category_count > 0) /* close the gaps that they leave between the numbers */
        for (size_t i = 0; i < encoder->number_count; i++)
            cells[i] = cells[encoder->value_features[i]];
}

void encoder_apply(const row_encoder *encoder, const frame *rows, size_t row, double *cells,
                   double *values, int32_t *slots)
{
    encoder_read(encoder, rows, row, cells, values, slots);
    scale_numbers(encoder, cells, values);
}

static double cell_of(const frame *rows, size_t row, size_t feature)
{
    return cell_at(rows->values, rows->type, row * rows->width + rows->position[feature]);
}

double encoder_value(const row_encoder *encoder, const frame *rows, size_t row, size_t value)
{
    double cell = cell_of(rows, row, encoder->value_features[value]);
    if (value >= encoder->number_count)
        return isnan(cell) ? 1 : 0;
    return scale_number(encoder, value, cell);
}

int32_t encoder_slot(const row_encoder *encoder, const frame *rows, size_t row, size_t category)
{
    const encoded_category *encoded = &encoder->categories[category];
    return slot_of(encoded, cell_of(rows, row, encoded->feature));
}
