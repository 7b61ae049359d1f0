/* Long columns as short JSON: deflated, then in base 64. web/unpack.js reverses it. */
#ifndef COVEY_TELEMETRY_PAGE_PACKING_H
#define COVEY_TELEMETRY_PAGE_PACKING_H

#include "src/base/buffer.h"

#include <jansson.h>

/* Bits of a number's mantissa to keep. Rough numbers are within 0.4%, and take about a byte. */
typedef enum { PRECISION_ROUGH = 7, PRECISION_FINE = 20, PRECISION_EXACT = 52 } precision;

/* For a column of measurements: fine while that is cheap. */
static inline precision precision_for(size_t count)
{
    return count <= 10000 ? PRECISION_FINE : PRECISION_ROUGH;
}

/* These are NULL if memory ran out, now or while the buffer was filled. NaN stays NaN. */
json_t *pack_numbers(const buffer *doubles, precision bits);
json_t *pack_text(const buffer *text);

/* A column of a table whose rows are structs of doubles. */
typedef struct {
    const char *name;
    size_t offset;
    precision bits;
} packed_field;

/* An object with a column for each field. */
json_t *pack_table(const buffer *rows, size_t row_size, const packed_field *fields, size_t count);

#endif
