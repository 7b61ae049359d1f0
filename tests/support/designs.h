/* Prepared tables and training designs, from CSV text, for tests. Failures fail the test. */
#ifndef COVEY_TESTS_DESIGNS_H
#define COVEY_TESTS_DESIGNS_H

#include "ensembles/design_make.h"

#include <covey/table.h>

/* Zero it first, and release it afterwards. */
typedef struct {
    file text, prepared;
    covey_table *source;
    prepared_table table;
    training_design design;
    covey_error error;
    char notes[2048]; /* what the design's listener heard, a line each */
} design_fixture;

/* An empty temporary file. */
file fixture_scratch_file(void);

/* Sets `source` alone. */
void fixture_open(design_fixture *fixture, const char *csv);

/* Prepares `csv` and returns the status of design_make(), whose target is "y" unless named. */
covey_status fixture_design(design_fixture *fixture, const char *csv, size_t shard_rows,
                            design_request request);

void fixture_release(design_fixture *fixture);

#endif
