/* Finding, among thousands of features that could be generated, those that go with what a model
 * has missed. One pass over the rows judges each. */
#ifndef COVEY_ENSEMBLES_FEATURES_LEADS_H
#define COVEY_ENSEMBLES_FEATURES_LEADS_H

#include "ensembles/features/generator.h"

typedef struct {
    const schema *features;
    const frame *rows;
    const double *importance; /* of each feature, to the model */

    /* The loss's weighted derivatives at rows that the model never saw, output after output. */
    size_t outputs;
    const float *gradients, *hessians;
    const uint64_t *units; /* of each row, as for the parts of a cross_fit */
} lead_evidence;

/* Appends the most promising recipes that are not among them yet to `recipes`. */
covey_status leads_find(const lead_evidence *evidence, task_control *control, buffer *recipes,
                        covey_error *error);

#endif
