/* Short real fits on some rows of the job's own table. Stand-in kernels don't tell how fast a
 * learner is on another processor, nor does a table's shape tell when boosting will stop. */
#ifndef COVEY_PREDICTOR_MODEL_PILOT_H
#define COVEY_PREDICTOR_MODEL_PILOT_H

#include "ensembles/spec.h"
#include "predictor/model/traits.h"

enum { PILOT_ROW_LIMIT = 1 << 16 };

/* Fills `chosen` with usable rows, in a few runs from all over the shard, and returns how many. */
size_t pilot_choose_rows(const labelled_frame *shard, size_t features, uint32_t *chosen);

/* Those rows, gathered, with a fifth held out. */
typedef struct {
    fit_request request;
    labelled_frame held_out;
} pilot_rows;

/* Borrows the problem and the rows, and lives in `memory`. It must not move afterwards. */
covey_status pilot_rows_make(pilot_rows *made, const problem *posed, labelled_frame gathered,
                             arena *memory, covey_error *error);

/* The member's analytic cost over its real one, from about 20 ms of this thread's time. It is 0 if
 * a few steps would take far longer, or fail. */
double pilot_speed(const pilot_rows *rows, const member_spec *spec, double leaves_per_row);

/* The rounds after which a hasty booster stops gaining, or has had its time, which is more for a
 * fit that may take long. The same rows always give the same number. */
covey_status pilot_rounds(const pilot_rows *rows, double fit_seconds, float *rounds,
                          covey_error *error);

/* What a learner's likely_rounds() takes. A table without a pilot is taken to be a usual one. */
double pilot_reach(const table_traits *traits);

#endif
