#include "src/report/report_outputs.h"

#include "src/job/path_guard.h"
#include "src/telemetry/export/chrome.h"
#include "src/telemetry/export/database.h"
#include "src/telemetry/export/prometheus.h"
#include "src/telemetry/page/page.h"

#include <stdlib.h>
#include <string.h>

typedef covey_status report_writer(const studied_run *runs, size_t count, file *target,
                                   covey_error *error);

static covey_status write_chrome(const studied_run *runs, size_t count, file *target,
                                 covey_error *error)
{
    if (count > 1)
        return BAD_INPUT(error, "--chrome holds one run, not %zu. Export each trace by itself.",
                         count);
    return chrome_write(runs, target, error);
}

static covey_status write_metrics(const studied_run *runs, size_t count, file *target,
                                  covey_error *error)
{
    job_metrics *jobs = calloc(count, sizeof *jobs);
    covey_status status = jobs ? COVEY_OK : NO_MEMORY(error);
    for (size_t i = 0; i < count && status == COVEY_OK; i++)
        status = metrics_of_run(&runs[i], &jobs[i], error);
    if (status == COVEY_OK)
        status = prometheus_write(jobs, count, target, error);
    free(jobs);
    return status;
}

static const struct {
    const char *flag;
    file_kind kind;
    report_writer *write;
} kinds[REPORT_FILE_COUNT] = {
    [REPORT_PAGE] = {"output", FILE_PAGE, page_write},
    [REPORT_CHROME] = {"chrome", FILE_CHROME, write_chrome},
    [REPORT_PROMETHEUS] = {"prometheus", FILE_METRICS, write_metrics},
};

static const char *const beside_file[] = {".partial", NULL};
static const char *const beside_database[] = {"-journal", "-wal", "-shm", NULL}; /* SQLite's */

/* A trace may be read from its live log. */
static covey_status check_paths(report_outputs *outputs, const char *const *paths, text_list traces,
                                covey_error *error)
{
    for (size_t i = 0; i < traces.count; i++) {
        const char *log = path_beside(traces.items[i], TRACE_LOG_ENDING, &outputs->memory);
        TRY(inputs_add(&outputs->traces, traces.items[i], error));
        TRY(inputs_add(&outputs->traces, log, error));
    }
    if (outputs->memory.failed)
        return NO_MEMORY(error);
    planned_output planned[REPORT_FILE_COUNT + 1] = {
        [REPORT_FILE_COUNT] = {"database", FILE_DATABASE, outputs->database, beside_database}};
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        planned[i] = (planned_output){kinds[i].flag, kinds[i].kind, paths[i], beside_file};
    return paths_check(planned, REPORT_FILE_COUNT + 1, &outputs->traces, error);
}

covey_status report_outputs_claim(report_outputs *outputs, const covey_options *options,
                                  text_list traces, covey_error *error)
{
    const char *paths[REPORT_FILE_COUNT] = {[REPORT_PAGE] = options->output,
                                            [REPORT_CHROME] = options->chrome,
                                            [REPORT_PROMETHEUS] = options->prometheus};
    if (options->output && strcmp(options->output, "-") == 0)
        return BAD_INPUT(error, "--output needs a path. For standard output, pass --json.");
    outputs->database = options->database;
    TRY(check_paths(outputs, paths, traces, error));
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++) {
        if (!paths[i])
            continue;
        outputs->files[i].is_public = i == REPORT_PROMETHEUS;
        outputs->files[i].allowed = i == REPORT_PROMETHEUS ? NULL : &outputs->traces.readers;
        TRY(output_claim(&outputs->files[i], paths[i], error));
    }
    return COVEY_OK;
}

covey_status report_outputs_write(report_outputs *outputs, const studied_run *runs, size_t count,
                                  covey_error *error)
{
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (outputs->files[i].target)
            TRY(kinds[i].write(runs, count, &outputs->files[i].partial, error));
    if (outputs->database)
        TRY(database_add(outputs->database, runs, count, &outputs->traces.readers, error));
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (outputs->files[i].target)
            TRY(output_commit(&outputs->files[i], error));
    return COVEY_OK;
}

void report_outputs_release(report_outputs *outputs)
{
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        output_release(&outputs->files[i]);
    inputs_release(&outputs->traces);
    arena_release(&outputs->memory);
}
