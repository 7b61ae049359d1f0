/* The files that a report writes. */
#ifndef COVEY_REPORT_REPORT_OUTPUTS_H
#define COVEY_REPORT_REPORT_OUTPUTS_H

#include "src/base/files.h"
#include "src/base/inputs.h"
#include "src/job/options.h"
#include "src/telemetry/analysis/analysis.h"

enum { REPORT_PAGE, REPORT_CHROME, REPORT_PROMETHEUS, REPORT_FILE_COUNT };

/* Zeroed, it has nothing claimed. */
typedef struct {
    output_file files[REPORT_FILE_COUNT]; /* `target` is NULL in those that nobody asked for */
    const char *database;
    input_set traces;
    arena memory;
} report_outputs;

/* Call report_outputs_release() afterwards, on failure too. */
covey_status report_outputs_claim(report_outputs *outputs, const covey_options *options,
                                  text_list traces, covey_error *error);

/* No file appears until all are written, and the database has the runs. */
covey_status report_outputs_write(report_outputs *outputs, const studied_run *runs, size_t count,
                                  covey_error *error);

void report_outputs_release(report_outputs *outputs);

#endif
