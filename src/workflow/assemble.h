/* The last step of training: finished fits are weighed, and become a model. */
#ifndef COVEY_WORKFLOW_ASSEMBLE_H
#define COVEY_WORKFLOW_ASSEMBLE_H

#include "ensembles/model.h"
#include "src/workflow/roster.h"

/* Gives each row of the shard the `width` outputs of the one among a member's `fits` that held it
 * out. Check `memory` afterwards. */
const float *assemble_out_of_fold(const training_shard *shard, const roster_fit *fits, size_t width,
                                  arena *memory);

/* Sets the weights, the losses and the temperature in a roster of one level. */
covey_status assemble_weigh(training_data *data, roster *list, covey_error *error);

/* Follows that. Any stackers, which see `stacked`, are first weighed with the members that feed
 * them, and the new weights replace the old if they do better. Free `*model` with model_free(). */
covey_status assemble_model(training_data *data, roster *list, const schema *stacked,
                            covey_model **model, covey_error *error);

#endif
