/* What the records say of one kind of learner. */
#ifndef COVEY_PREDICTOR_MODEL_KIND_MODEL_H
#define COVEY_PREDICTOR_MODEL_KIND_MODEL_H

#include "predictor/model/example.h"

/* Logarithms, all. */
typedef struct {
    double pace;        /* of the time over the analytic cost of the rounds that run */
    double round_share; /* of the rounds that run over the most that may */
    double spread;      /* of the factor within which nine times in ten fall */
} correction;

typedef struct kind_model kind_model;

/* Learns from the records of this kind and version, the earlier ones first if they are many. The
 * first `local_count` are of this site. The model lives in `memory`. */
covey_status kind_model_fit(const learner_kind *kind, const fit_record *records, size_t count,
                            size_t local_count, arena *memory, const kind_model **model,
                            covey_error *error);

/* Ignores the record's outcome. A NULL model corrects nothing. */
correction kind_model_correct(const kind_model *model, const fit_record *asked,
                              const member_spec *spec);

#endif
