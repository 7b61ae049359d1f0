/* Drawing members with random settings, whose fits calibration times. */
#ifndef COVEY_ENSEMBLES_PRACTICE_H
#define COVEY_ENSEMBLES_PRACTICE_H

#include "src/base/buffer.h"
#include "src/base/random.h"

#include <math.h>

/* A spec being written. Its text starts as "KIND:", and each setting ends in a comma. */
typedef struct {
    random_stream *random;
    buffer text;
} practice_draft;

/* Even on a logarithmic scale. */
static inline double random_between(random_stream *random, double low, double high)
{
    return low * pow(high / low, random_uniform(random));
}

bool practice_one_in(practice_draft *spec, size_t odds);
void practice_set(practice_draft *spec, const char *key, double value);

/* Each sets a value from random_between(), and returns it. */
double practice_whole(practice_draft *spec, const char *key, double low, double high);
double practice_real(practice_draft *spec, const char *key, double low, double high);

/* Sets `count` layers of this width. */
void practice_layers(practice_draft *spec, const char *key, double width, size_t count);

#endif
