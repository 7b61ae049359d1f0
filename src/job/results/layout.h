/* A prediction_writer, and its operations in each layout. */
#ifndef COVEY_JOB_RESULTS_LAYOUT_H
#define COVEY_JOB_RESULTS_LAYOUT_H

#include "src/base/archive.h"
#include "src/base/parquet_link.h"
#include "src/job/results/kept_columns.h"
#include "src/job/results/prediction_file.h"

typedef struct {
    arena memory;
    const prediction_encoder *encoder; /* borrowed, as is the target */
    const file *target;                /* NULL for standard output, which takes only CSV */
    text_list titles;                  /* of the class if there is one, and of the numbers shown */
    kept_columns kept;
    buffer joined;
    const listener *audience;

    /* Each of these belongs to one layout. */
    uint64_t text_offset;
    bool has_warned; /* of text that it changed */
    archive_array classes, *datasets;
    parquet_link parquet;
} prediction_writer;

typedef struct {
    covey_status (*begin)(prediction_writer *writer, uint64_t rows, covey_error *error);
    covey_status (*append)(prediction_writer *writer, const buffer *block, covey_error *error);
    covey_status (*finish)(prediction_writer *writer, covey_error *error); /* may be NULL */
} layout_kind;

extern const layout_kind csv_layout_kind, hdf5_layout_kind, parquet_layout_kind;

/* Appends to `joined` the lines of `block`, each after its `count` of the `texts` that kept_columns
 * has at hand. Returns the first of those that got an apostrophe, or NULL. */
const char *csv_join_kept(prediction_layout layout, size_t count, const buffer *texts,
                          const buffer *block, buffer *joined);

/* Tells the audience of the first such text. */
void csv_warn_of_guard(prediction_writer *writer, const char *shortened);

/* Whether the classes are whole numbers, and can be stored as such. */
static inline bool classes_are_whole(const target_encoding *target)
{
    bool are_whole = target->class_values != NULL;
    for (size_t i = 0; are_whole && i < target->class_count; i++)
        are_whole = target->class_values[i] == floor(target->class_values[i]) &&
                    fabs(target->class_values[i]) <= 0x1p53;
    return are_whole;
}

/* Predictions of classes have one dataset for all their probabilities. */
static inline bool hdf5_has_probabilities(const prediction_encoder *encoder)
{
    return encoder->has_class && !content_explains(encoder->content);
}

#endif
