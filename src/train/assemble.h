/* The last step of training: finished fits are weighed, and become a model. */
#ifndef COVEY_TRAIN_ASSEMBLE_H
#define COVEY_TRAIN_ASSEMBLE_H

#include "ensembles/model.h"
#include "src/train/weighing.h"

/* How many members are weighed at once. The members of many shards compete in heats, each of which
 * takes in those that the last one kept, so that the root's memory does not grow with the table. */
size_t assemble_heat_size(const training_data *data, const member_list *list);

/* Sets the weights, the losses and the temperature in a member list of one level. */
covey_status assemble_weigh(training_data *data, member_list *list, covey_error *error);

/* Follows that. Any stackers, which see `stacked`, are first weighed with the members that feed
 * them, and the new weights replace the old if they do better. The model has no reference rows yet.
 * Free it with model_free(). */
covey_status assemble_model(training_data *data, member_list *list, const schema *stacked,
                            covey_model **model, covey_error *error);

#endif
