/* Predictions as users get them, in CSV or HDF5.
 *
 * Any rank encodes a block of rows, since formatting costs as much as a small model does. The root
 * only puts the encoded blocks in place.
 */
#ifndef COVEY_PREDICT_PREDICTION_FILE_H
#define COVEY_PREDICT_PREDICTION_FILE_H

#include "ensembles/inference.h"
#include "src/base/archive.h"

typedef enum { LAYOUT_CSV, LAYOUT_CSV_RAW_TEXT, LAYOUT_HDF5 } prediction_layout;

/* Refuses a path whose ending promises a format that predictions don't come in. */
covey_status prediction_layout_for(const char *path, bool raw_text, prediction_layout *layout,
                                   covey_error *error);

typedef struct {
    const covey_model *model; /* borrowed */
    prediction_layout layout;
    const char **csv_labels; /* each class as a field */
    archive_array classes;   /* each class as an item of /classes and /prediction */
    size_t class_size;
} prediction_encoder;

/* The encoder lives in `memory`. */
covey_status prediction_encoder_create(const covey_model *model, prediction_layout layout,
                                       arena *memory, prediction_encoder *encoder,
                                       covey_error *error);

/* Makes `block`, which is empty, from inference_width() predictions for each row. */
void prediction_encode(const prediction_encoder *encoder, const double *predictions, size_t rows,
                       buffer *block);

#endif
