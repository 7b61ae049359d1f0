/* Arrow's types, and a value of each as a number or as text. */
#ifndef COVEY_TABLE_READ_ARROW_TYPE_H
#define COVEY_TABLE_READ_ARROW_TYPE_H

#include "src/base/buffer.h"
#include "src/table/read/arrow_abi.h"

typedef enum {
    ARROW_UNSUPPORTED,
    ARROW_NULL,
    ARROW_BOOLEAN,
    ARROW_STRING,
    ARROW_STRING_VIEW,
    ARROW_SIGNED, /* these and the rest are numbers */
    ARROW_UNSIGNED,
    ARROW_FLOAT,
    ARROW_DECIMAL,
    ARROW_DURATION,
    ARROW_TIME,
    ARROW_DATE,
    ARROW_TIMESTAMP
} arrow_family;

typedef struct {
    arrow_family family;
    size_t width;      /* in bytes, of a value or of a string's offset */
    int scale;         /* the decimal places of a decimal, or of the seconds that a time counts */
    const char *label; /* of an unsupported one, such as "lists" */
} arrow_type;

/* From a format string of the C data interface. */
arrow_type arrow_type_of(const char *format);

/* In all these, `at` includes the array's offset. */

static inline bool arrow_bit(const void *bits, size_t at)
{
    return ((const uint8_t *)bits)[at / 8] >> (at % 8) & 1;
}

static inline bool arrow_may_have_nulls(const arrow_array *array)
{
    return array->null_count != 0 && array->buffers[0];
}

static inline bool arrow_is_null(arrow_type type, const arrow_array *array, size_t at)
{
    return type.family == ARROW_NULL ||
           (arrow_may_have_nulls(array) && !arrow_bit(array->buffers[0], at));
}

/* Dates and timestamps are seconds since 1970 in UTC, whatever a timestamp's zone. */
double arrow_number(arrow_type type, const arrow_array *array, size_t at);

/* Appends the value as a CSV file would have it, without a final zero. */
void arrow_spell(arrow_type type, const arrow_array *array, size_t at, buffer *text);

#endif
