/* How fast this machine does the steps of a coded product. */
#ifndef COVEY_PLANNER_RATES_H
#define COVEY_PLANNER_RATES_H

#include "coding/algebra/code.h"
#include "src/base/files.h"

/* For one thread, per second. Encoding and decoding count the bytes of each term of a sum. */
typedef struct {
    double flops;
    double encoded_bytes, decoded_bytes;
    double transferred_bytes;
} machine_rates;

/* Runs each step on a small product, which takes about 20 ms. Operands reach the ranks through the
 * file system, so transfer is timed by writing to `scratch` and reading back. */
covey_status rates_measure(covey_precision type, const file *scratch, machine_rates *rates,
                           covey_error *error);

#endif
