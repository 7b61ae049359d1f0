/* What the options ask of an explanation. */
#ifndef COVEY_PREDICT_EXPLANATION_H
#define COVEY_PREDICT_EXPLANATION_H

#include "ensembles/explain/shapley.h"
#include "src/job/options.h"

/* `model` may be an outline. `table` is the one to explain, which lends its rows to a model that
 * has no reference. `background` may be NULL. The request borrows from the model and from `memory`.
 */
covey_status explanation_request_make(const covey_model *model, const covey_table *table,
                                      const covey_table *background, const covey_options *options,
                                      arena *memory, explanation_request *request,
                                      covey_error *error);

#endif
