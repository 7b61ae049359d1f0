/* The records that are compiled into the library. scripts/time-records makes them. */
#ifndef COVEY_PREDICTOR_MODEL_SHIPPED_H
#define COVEY_PREDICTOR_MODEL_SHIPPED_H

#include "src/base/buffer.h"

typedef enum { FROM_REAL_TABLES, FROM_GENERATED_TABLES } record_origin;

/* Appends fit_record items. False if one is damaged. */
bool shipped_read(record_origin origin, buffer *records);

#endif
