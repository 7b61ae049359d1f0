/* What a file holds, going by its content, so that an output replaces only its like. */
#ifndef COVEY_JOB_FILE_KIND_H
#define COVEY_JOB_FILE_KIND_H

#include <stdbool.h>

typedef enum {
    FILE_NOTHING, /* absent, empty, or not a regular file */
    FILE_MODEL,
    FILE_TABLE,
    FILE_PREDICTIONS, /* or explanations, in any layout */
    FILE_MATRIX,
    FILE_TRACE,
    FILE_LIVE_LOG,
    FILE_ONNX,
    FILE_PAGE,
    FILE_MODEL_PAGE,
    FILE_CHROME,
    FILE_METRICS,
    FILE_DATABASE,     /* of any program */
    FILE_OTHER_HDF5,   /* another program's */
    FILE_DAMAGED_HDF5, /* or one that is being written */
    FILE_BLANK,        /* it starts with zeros, as one does that was only begun */
    FILE_OTHER
} file_kind;

file_kind file_kind_of(const char *path);

/* True for a short line of text, as scripts leave to hold a place, under a name that suits `kind`.
 */
bool file_is_placeholder(const char *path, file_kind kind);

/* Such as "a Covey model", for messages. */
const char *file_kind_phrase(file_kind kind);

#endif
