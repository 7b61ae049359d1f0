/* What a model remembers of its training, so that it can be updated.
 *
 * It must tell the rows that it has learned from new ones, yet may go to people who must not see
 * the table. So it keeps a sketch of a few bytes, each the low byte of the least hash among many
 * rows (Li and König's b-bit minwise hashing, 2010). That gives away no row.
 */
#ifndef COVEY_ENSEMBLES_LINEAGE_H
#define COVEY_ENSEMBLES_LINEAGE_H

#include "ensembles/design.h"

enum { SKETCH_BYTES = 128, COUNTER_SLOTS = 1 << 16 };

/* Of a stretch of a table's rows. A byte is 0 where no row fell. */
typedef struct {
    uint64_t rows;
    uint8_t in_order[SKETCH_BYTES]; /* of the rows with their places in the stretch */
    uint8_t in_any_order[SKETCH_BYTES];
    double repeated_share; /* of the rows, that equal an earlier one; not stored */
} row_sketch;

/* Zeroed in a model that has none. Its texts may be NULL. */
typedef struct {
    const char *preset; /* NULL if the members were named */
    const char *group, *time;
    const char *roles; /* as in its design */
    column weight;     /* its name, and how its text was read */

    row_sketch base;     /* the last whole table */
    row_sketch latest;   /* the last table of any kind */
    uint64_t input_rows; /* of the base, and of those that came alone since */
    uint64_t updates;
    uint64_t usual_bytes; /* what one training gives, by model_learned_bytes() */
} lineage;

/* That of a model which has learned from this table alone. It borrows the names. `whole` is the
 * sketch of all its rows, or NULL if none was made yet. */
covey_status lineage_make(const training_design *design, const prepared_table *table,
                          const char *preset, const row_sketch *whole, lineage *made,
                          covey_error *error);

/* NULL without memory. */
json_t *lineage_to_json(const lineage *known);

/* Checks everything and borrows nothing. `described` may be NULL. */
bool lineage_from_json(const json_t *described, size_t feature_count, arena *memory, lineage *read);

/* Sketches the input rows from `first` on, as many as `sketch->rows` says. */
covey_status sketch_rows(const training_design *design, const prepared_table *table, uint64_t first,
                         row_sketch *sketch, covey_error *error);

/* The same for a whole table, by shards, which merge in any order. It is plain data. */
typedef struct {
    uint64_t least[2][SKETCH_BYTES];
    uint64_t hits[COUNTER_SLOTS / 64]; /* bits, among about as many slots as there are rows */
} sketch_draft;

void sketch_begin(sketch_draft *draft);
covey_status sketch_shard(const training_design *design, const prepared_table *table, size_t shard,
                          sketch_draft *draft, covey_error *error);
void sketch_merge(sketch_draft *total, const sketch_draft *part);
row_sketch sketch_finish(const sketch_draft *draft, uint64_t rows);

/* True for the same rows in the same order, but for a few corrections. */
bool sketches_agree(const row_sketch *one, const row_sketch *other);

/* True when they share clearly more rows than the bytes would by chance. If `allows_repeats`, also
 * more than further rows of the same source would, going by the repeats within `one`. */
bool sketches_overlap(const row_sketch *one, const row_sketch *other, bool allows_repeats);

#endif
