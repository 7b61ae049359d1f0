/* A record as the regressions see it. */
#ifndef COVEY_PREDICTOR_MODEL_EXAMPLE_H
#define COVEY_PREDICTOR_MODEL_EXAMPLE_H

#include "predictor/model/record.h"

#include <math.h>

enum { INPUT_LIMIT = 52 };

/* The same for all parts of a table, as it depends on the columns alone. */
uint64_t record_table_key(const fit_record *record);

/* The same for all folds and seeds of one spec on one shard. */
uint64_t record_case_key(const fit_record *record);

/* Writes what is known of a fit before it runs, and returns how many numbers that is: for each kind
 * always as many. `is_local` tells this site's machines from that of the shipped records. */
size_t example_inputs(const fit_record *record, const member_spec *spec, bool is_local,
                      double inputs[INPUT_LIMIT]);

static inline double cost_seconds(const fit_cost *cost, double rounds)
{
    return cost->fixed_seconds + rounds * cost->round_seconds;
}

#endif
