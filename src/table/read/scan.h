/* What a survey gathers from the cells of all rows. */
#ifndef COVEY_TABLE_READ_SCAN_H
#define COVEY_TABLE_READ_SCAN_H

#include "src/table/read/read_options.h"
#include "src/table/sample.h"
#include "src/table/store/sharing.h"

/* Set `parked`, which may be NULL, and zero the rest. */
typedef struct {
    spill *parked;
    arena memory;
    row_reservoir sample;
    double *lowest, *highest; /* of each column; NULL until the scan has started */
    uint64_t *missing;
    cell_type type; /* that holds all the cells; known only if they are parked */
} scan;

covey_status scan_start(scan *seen, size_t width, covey_error *error);

/* A chunk_sink whose `user` is a scan. It starts that, and parks the rows. */
covey_status scan_chunk(void *user, const chunk *rows, covey_error *error);

/* Finds the same from rows that were only parked, in a pass of scan_run(). */
covey_status scan_parked(scan *seen, const read_options *options, covey_error *error);
covey_status scan_run(const shared_task *task, covey_error *error);

#endif
