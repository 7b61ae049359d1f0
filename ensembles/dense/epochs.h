/* Training an MLP from start to finish, with gradients from any source. */
#ifndef COVEY_ENSEMBLES_DENSE_EPOCHS_H
#define COVEY_ENSEMBLES_DENSE_EPOCHS_H

#include "ensembles/dense/forward.h"

/* Importances are measured on a sample of the chosen rows. */
enum { IMPORTANCE_ROWS = 1024 };

/* Unless the settings ask for fewer. */
enum { FEWEST_EPOCHS = 6 };

/* docs/learners.md describes each. */
typedef struct {
    layer_list hidden;
    uint32_t epochs, batch, embed, patience;
    double rate, decay, dropout, frequency;
} mlp_settings;

/* Writes what network_gradient() would. The batch's rows are rows of one of the request's shards.
 */
typedef struct {
    covey_status (*compute)(void *context, const network *model, const network_batch *batch,
                            float *gradient, covey_error *error);
    void *context;
} batch_source;

/* Replaces the settings that depend on the table with their values for `rows` rows of it. */
mlp_settings mlp_settings_for(const mlp_settings *given, const problem *posed, size_t rows);

/* As learner_kind.fit(), with `settings` from mlp_settings_for() in place of the request's, and a
 * shape made from them. It works in `memory`. */
covey_status mlp_train(const fit_request *request, const mlp_settings *settings,
                       const network_shape *shape, const batch_source *source, arena *memory,
                       fit_result *result, covey_error *error);

#endif
