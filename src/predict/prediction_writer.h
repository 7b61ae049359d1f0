/* The root's end of a prediction: it joins encoded blocks with the kept columns, and writes them.
 */
#ifndef COVEY_PREDICT_PREDICTION_WRITER_H
#define COVEY_PREDICT_PREDICTION_WRITER_H

#include "src/predict/kept_columns.h"
#include "src/predict/prediction_file.h"

typedef struct {
    arena memory;
    const prediction_encoder *encoder; /* borrowed, as is the target */
    const file *target;                /* NULL for standard output, which takes only CSV */
    text_list csv_titles;              /* of the predictions' own columns */
    kept_columns kept;
    buffer joined;
    uint64_t label_offset, value_offset, *kept_offsets; /* where the next block goes */
    uint64_t column_offsets[1 + QUANTILE_LIMIT];        /* likewise, of a regression */
    const listener *audience;
    bool has_warned; /* of text that it changed */
} prediction_writer;

/* Writes nothing yet. Call prediction_writer_release() afterwards, on failure too. */
covey_status prediction_writer_create(prediction_writer *writer, const prediction_encoder *encoder,
                                      const file *target, text_list keep, const listener *audience,
                                      covey_error *error);

/* Writes the header, or lays out the datasets for `rows` rows, whose kept texts are parked. */
covey_status prediction_writer_begin(prediction_writer *writer, uint64_t rows, covey_error *error);

/* Blocks come in the order of their rows, each while its kept texts are at hand. */
covey_status prediction_writer_append(prediction_writer *writer, const buffer *block,
                                      covey_error *error);

void prediction_writer_release(prediction_writer *writer);

#endif
