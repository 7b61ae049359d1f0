/* Whether the mode "coded" has layers to spread, and the memory that takes. An outline is enough.
 */
#ifndef COVEY_PREDICT_CODED_CODED_H
#define COVEY_PREDICT_CODED_CODED_H

#include "src/predict/coded/layers.h"

/* The wide layers of all folds. Without any, the mode runs as "data" does. */
size_t coded_layer_count(const covey_model *model);

static inline bool coded_has_work(const covey_model *model)
{
    return coded_layer_count(model) > 0;
}

/* What a rank holds of the members, and what its threads need to run them. */
size_t coded_bytes(const covey_model *model, size_t threads, layer_plan plan);

#endif
