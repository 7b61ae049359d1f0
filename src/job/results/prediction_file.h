/* Predictions and explanations as users get them, in CSV, HDF5 or Parquet.
 *
 * Any rank encodes a block of rows, since formatting costs as much as a small model does. Where the
 * layout is not text, the root names the classes as it writes the blocks.
 */
#ifndef COVEY_JOB_RESULTS_PREDICTION_FILE_H
#define COVEY_JOB_RESULTS_PREDICTION_FILE_H

#include "ensembles/inference.h"

typedef enum { LAYOUT_CSV, LAYOUT_CSV_RAW_TEXT, LAYOUT_HDF5, LAYOUT_PARQUET } prediction_layout;

static inline bool layout_is_text(prediction_layout layout)
{
    return layout <= LAYOUT_CSV_RAW_TEXT;
}

/* Refuses a path whose ending promises a format that can't be written. */
covey_status prediction_layout_for(const char *path, bool raw_text, prediction_layout *layout,
                                   covey_error *error);

/* What the numbers of a row are. */
typedef enum {
    CONTENT_PREDICTIONS,
    CONTENT_OUT_OF_FOLD,  /* the same, or NaN throughout */
    CONTENT_EXPLANATIONS, /* as explain_rows() gives them; the class is not written */
    CONTENT_EXPLANATIONS_WITH_CLASS
} prediction_content;

static inline bool content_explains(prediction_content content)
{
    return content >= CONTENT_EXPLANATIONS;
}

typedef struct {
    const covey_model *model; /* borrowed */
    prediction_layout layout;
    prediction_content content;
    size_t width;            /* the numbers of a row */
    size_t first_shown;      /* of those */
    bool has_class;          /* in a column before them */
    const char **csv_labels; /* each class as a field */
} prediction_encoder;

/* The encoder lives in `memory`. */
covey_status prediction_encoder_create(const covey_model *model, prediction_layout layout,
                                       prediction_content content, arena *memory,
                                       prediction_encoder *encoder, covey_error *error);

/* The class to write beside a row's numbers; the count of classes if there is none. */
size_t prediction_class_of(const prediction_encoder *encoder, const double *row);

/* Makes `block`, which is empty: lines of CSV, or for the other layouts just the numbers. */
void prediction_encode(const prediction_encoder *encoder, const double *numbers, size_t rows,
                       buffer *block);

#endif
