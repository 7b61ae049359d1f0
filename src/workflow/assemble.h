/* The last step of training: finished fits are weighed, and become a model. */
#ifndef COVEY_WORKFLOW_ASSEMBLE_H
#define COVEY_WORKFLOW_ASSEMBLE_H

#include "ensembles/model.h"
#include "src/workflow/roster.h"

/* Sets each member's weight and loss in `list`. Free `*model` with model_free(). */
covey_status assemble_model(training_data *data, roster *list, covey_model **model,
                            covey_error *error);

#endif
