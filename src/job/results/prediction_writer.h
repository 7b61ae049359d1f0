/* The root's end of a prediction: it joins encoded blocks with the kept columns, and writes them.
 */
#ifndef COVEY_JOB_RESULTS_PREDICTION_WRITER_H
#define COVEY_JOB_RESULTS_PREDICTION_WRITER_H

#include "src/job/results/layout.h"

/* Writes nothing yet. Call prediction_writer_release() afterwards, on failure too. */
covey_status prediction_writer_create(prediction_writer *writer, const prediction_encoder *encoder,
                                      const file *target, text_list keep, const listener *audience,
                                      covey_error *error);

/* Writes the header. HDF5 is laid out for `rows` rows, and the widths of the kept texts. */
covey_status prediction_writer_begin(prediction_writer *writer, uint64_t rows, covey_error *error);

/* Blocks come in the order of their rows, each while its kept texts are at hand. */
covey_status prediction_writer_append(prediction_writer *writer, const buffer *block,
                                      covey_error *error);

covey_status prediction_writer_finish(prediction_writer *writer, covey_error *error);

void prediction_writer_release(prediction_writer *writer);

#endif
