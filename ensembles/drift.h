/* Noticing that a column is no longer what it was in training.
 *
 * A *profile* has, for each feature in turn, the rows in each of its bins and then the mean of its
 * values. A change counts only if it is large, and beyond what chance does to so few rows.
 */
#ifndef COVEY_ENSEMBLES_DRIFT_H
#define COVEY_ENSEMBLES_DRIFT_H

#include "ensembles/model.h"
#include "src/base/random.h"

/* Sets the profile of a model that was just built from this design and table. */
covey_status profile_make(covey_model *model, const training_design *design,
                          const prepared_table *table, covey_error *error);

/* Sets the profile of a joined model to that of `earlier`, with this share of that of `added`. */
covey_status profile_blend(covey_model *joined, const covey_model *earlier,
                           const covey_model *added, double share, covey_error *error);

/* The rows that a model has met. */
typedef struct {
    const schema *features;
    double *sums; /* as a profile, but with sums for means; NULL if there is none to compare with */
    uint64_t rows;
    random_stream random;
} drift_tally;

/* Check memory->failed. */
drift_tally drift_tally_make(const covey_model *model, arena *memory);

/* Of many rows, it looks at an even sample. */
void drift_tally_add(drift_tally *tally, const chunk *rows);

/* Moves on past a chunk whose sums are added elsewhere, from a copy of the tally. */
void drift_tally_skip(drift_tally *tally, size_t rows);

void drift_tally_clear(drift_tally *tally);

typedef struct {
    char text[400]; /* a sentence that names the column; empty if that has not changed */
} drift_finding;

/* Call it for each feature in turn, with a `*place` in the profile that starts at 0. */
drift_finding drift_of(const covey_model *model, const drift_tally *tally, size_t feature,
                       size_t *place);

/* Warns of the columns that have changed, the most important first. */
void drift_report(const covey_model *model, const drift_tally *tally, const char *source,
                  const listener *audience);

#endif
