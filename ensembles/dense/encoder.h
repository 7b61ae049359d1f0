/* Turns the cells of a row into the bounded numbers and the indices that dense models work on.
 *
 * An encoded row has `value_count` values: the scaled numbers, and then a flag for each number that
 * had missing cells in the table. For each category it also has a slot.
 */
#ifndef COVEY_ENSEMBLES_DENSE_ENCODER_H
#define COVEY_ENSEMBLES_DENSE_ENCODER_H

#include "src/table/frame.h"

typedef enum { SCALE_BY_QUARTILES, SCALE_BY_MOMENTS } number_scaling;

/* Scaled numbers are held within this distance of zero, and missing ones become zero. */
#define SCALED_LIMIT 100.0

/* The most frequent levels have a slot each. One more slot takes the other levels, unseen ones too,
 * if the schema has any; and missing cells, if the table had any. Other cells get NO_SLOT. Levels
 * that an update appended count as unseen, so that earlier members keep their shapes. */
enum { OWN_SLOT_LIMIT = 4096, NO_SLOT = -1 };

typedef struct {
    uint32_t feature;
    uint32_t own_slots, slot_count;
    bool has_rare_levels;
} encoded_category;

typedef struct {
    size_t feature_count, number_count, value_count, category_count;
    const uint32_t *value_features;  /* the feature behind each value */
    const double *centres, *factors; /* a number is scaled to (cell - centre) * factor */
    const double *floors, *ceilings; /* and then held between these */
    bool has_own_limits;             /* some are nearer to zero than SCALED_LIMIT */
    const encoded_category *categories;
} row_encoder;

/* The encoder depends on the schema alone, and lives in `memory`. */
covey_status encoder_create(const schema *features, number_scaling scaling, arena *memory,
                            row_encoder *encoder, covey_error *error);

/* `cells` is scratch space for `feature_count` doubles. */
void encoder_apply(const row_encoder *encoder, const frame *rows, size_t row, double *cells,
                   double *values, int32_t *slots);

/* The same, except that the numbers stay unscaled, at the start of `cells` and not in `values`. */
void encoder_read(const row_encoder *encoder, const frame *rows, size_t row, double *cells,
                  double *values, int32_t *slots);

/* One of those values, or the slot of one category, without the cost of the whole row. */
double encoder_value(const row_encoder *encoder, const frame *rows, size_t row, size_t value);
int32_t encoder_slot(const row_encoder *encoder, const frame *rows, size_t row, size_t category);

/* The sizes alone, for estimates: the arrays are NULL. */
row_encoder encoder_sizes(const schema *features);
uint32_t encoder_slot_count(const column *category);

#endif
