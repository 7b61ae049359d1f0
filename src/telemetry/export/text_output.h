/* Writing a file as a stream of text. */
#ifndef COVEY_TELEMETRY_EXPORT_TEXT_OUTPUT_H
#define COVEY_TELEMETRY_EXPORT_TEXT_OUTPUT_H

#include "src/base/files.h"

#include <stdio.h>

/* Need not check its own writes. */
typedef covey_status text_writer(FILE *out, const void *subject, covey_error *error);

/* Fills `target`, which must be new, and fails if any write did. */
covey_status text_output(const file *target, text_writer *write, const void *subject,
                         covey_error *error);

#endif
