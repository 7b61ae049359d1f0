/* How fast this machine does the steps of a product. */
#ifndef COVEY_PLANNER_RATES_H
#define COVEY_PLANNER_RATES_H

#include "coding/algebra/code.h"
#include "src/base/files.h"

/* For one thread, and per second unless they are seconds. */
typedef struct {
    double flops;
    double packed_bytes;                 /* of GEMM's operands, which is what flat blocks pay for */
    double surveyed_bytes;               /* for peaks, and for what isn't finite */
    double encoded_bytes, decoded_bytes; /* of each term of a sum */
    double checked_bytes;                /* of a decoded block */
    double copied_bytes;                 /* into memory that is new to the process */
    double transferred_bytes;            /* from a file */
    double written_bytes, flushed_bytes;
    double look_seconds;  /* of the core, for the main thread to wake and look for messages */
    double start_seconds; /* to make or open the files, and to warm GEMM up */
} machine_rates;

/* Runs each step on a small product, and writes to `scratch` and reads that back. Unless it is
 * `thorough`, it takes about 2 ms, and does not wait for the disk, which no code can spare. */
covey_status rates_measure(covey_precision type, const file *scratch, bool thorough,
                           machine_rates *rates, covey_error *error);

#endif
