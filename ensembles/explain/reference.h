/* The background that a model carries, so that a single row can be explained.
 *
 * Its rows are made up, since a model may go to people who must not see the table. They lie
 * around rows that are spread over the target and the features as the table's are. Each is pieced
 * together from several neighbours, so that the columns still go together. */
#ifndef COVEY_ENSEMBLES_EXPLAIN_REFERENCE_H
#define COVEY_ENSEMBLES_EXPLAIN_REFERENCE_H

#include "ensembles/model.h"

/* Sets the reference of a model that was just built from this design and table. */
covey_status reference_make(covey_model *model, const training_design *design,
                            const prepared_table *table, covey_error *error);

/* Writes the features of the `lender`'s reference row into `cells`, and then the generated ones of
 * `model`, which has the same features. See feature_set_extend() for `texts` and the result. */
bool reference_borrow_row(const covey_model *model, const covey_model *lender, size_t row,
                          const char *const *texts, double *cells);

/* Puts rows of the `earlier` model in the place of all but this share of the model's own. */
covey_status reference_blend(covey_model *model, const covey_model *earlier, double share,
                             covey_error *error);

#endif
