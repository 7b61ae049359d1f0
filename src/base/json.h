/* Small additions to Jansson. */
#ifndef COVEY_BASE_JSON_H
#define COVEY_BASE_JSON_H

#include "src/base/error.h"

#include <jansson.h>
#include <math.h>
#include <stdbool.h>

/* JSON has no NaN or infinity: they become null. */
static inline json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static inline double json_number_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Appends `item`, which it takes. If either is missing, the array is dropped and becomes NULL,
 * which json_pack() refuses in turn: so running out of memory is checked once, at the end. */
static inline void json_push(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

/* Turns `value`, which it takes and which may be NULL, into text for covey_free(). */
static inline covey_status json_hand_over(json_t *value, char **text, covey_error *error)
{
    *text = value ? json_dumps(value, 0) : NULL;
    json_decref(value);
    return *text ? COVEY_OK : NO_MEMORY(error);
}

/* NULL without memory. */
static inline json_t *json_of_numbers(const double *numbers, size_t count)
{
    json_t *listed = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&listed, json_finite(numbers[i]));
    return listed;
}

/* False unless `listed` has just that many numbers. NULL has none. */
static inline bool json_to_numbers(const json_t *listed, double *numbers, size_t count)
{
    bool fits = json_array_size(listed) == count;
    for (size_t i = 0; fits && i < count; i++)
        fits = !isnan(numbers[i] = json_number_or_nan(json_array_get(listed, i)));
    return fits;
}

#endif
