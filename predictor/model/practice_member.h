/* Members with random settings, for calibration. */
#ifndef COVEY_PREDICTOR_MODEL_PRACTICE_MEMBER_H
#define COVEY_PREDICTOR_MODEL_PRACTICE_MEMBER_H

#include "ensembles/spec.h"
#include "src/base/random.h"

/* The turns from 0 to one less than this go through all kinds, the commonest more than once. */
enum { PRACTICE_TURNS = 9 };

covey_status practice_member_draw(size_t turn, random_stream *random, member_spec *spec,
                                  covey_error *error);

#endif
