/* What is remembered of a finished fit. It holds none of the table's cells or names. */
#ifndef COVEY_PREDICTOR_MODEL_RECORD_H
#define COVEY_PREDICTOR_MODEL_RECORD_H

#include "ensembles/spec.h"
#include "predictor/model/probe.h"
#include "predictor/model/traits.h"

/* A fit, as the time model is asked about it. */
typedef struct {
    const member_spec *spec;
    fit_shape shape;
    const table_traits *traits;
} fit_case;

/* Plain data. */
typedef struct {
    char spec[SPEC_TEXT_LIMIT];
    int version; /* of the learner */
    table_traits traits;
    double shard_rows, chosen_rows, held_out_rows;
    fit_cost cost;
    double speed, rounds, seconds;
} fit_record;

/* For a fit that ran to its end on one thread, with nothing slowing it. `speed` is that of its
 * pilot, or else of the probe. */
fit_record record_make(const fit_case *fit, double speed, double rounds, double seconds);

/* Appends one line of text with its checksum. */
void record_write(const fit_record *record, buffer *text);

/* Reads such a line, given without its line end. False if it is damaged. */
bool record_read(const char *line, size_t length, fit_record *record);

#endif
