#include "src/workflow/report_outputs.h"

#include "src/telemetry/export/chrome.h"
#include "src/telemetry/export/database.h"
#include "src/telemetry/export/prometheus.h"
#include "src/telemetry/page/page.h"
#include "src/workflow/path_guard.h"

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
    report_writer *write;
} kinds[REPORT_FILE_COUNT] = {
    [REPORT_PAGE] = {"output", page_write},
    [REPORT_CHROME] = {"chrome", write_chrome},
    [REPORT_PROMETHEUS] = {"prometheus", write_metrics},
};

static covey_status refuse_shared_path(const report_outputs *outputs, const char *path,
                                       const char *flag, text_list traces, covey_error *error)
{
    for (size_t i = 0; i < traces.count; i++)
        if (paths_collide(path, traces.items[i]))
            return BAD_INPUT(error, "%s is an input of this report. Choose another --%s.",
                             traces.items[i], flag);
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (paths_collide(path, outputs->files[i].target))
            return BAD_INPUT(error, "%s can't be both --%s and --%s", path, kinds[i].flag, flag);
    return COVEY_OK;
}

/* Claiming a path empties the partial file beside it. */
static covey_status claim_file(report_outputs *outputs, size_t kind, const char *path,
                               text_list traces, covey_error *error)
{
    const char *flag = kinds[kind].flag;
    const char *partial = arena_printf(&outputs->memory, "%s.partial", path);
    if (!partial)
        return NO_MEMORY(error);
    TRY(refuse_shared_path(outputs, path, flag, traces, error));
    TRY(refuse_shared_path(outputs, partial, flag, traces, error));
    TRY(path_check_replaceable(path, flag, error));
    return output_claim(&outputs->files[kind], path, error);
}

covey_status report_outputs_claim(report_outputs *outputs, const covey_options *options,
                                  text_list traces, covey_error *error)
{
    const char *paths[REPORT_FILE_COUNT] = {[REPORT_PAGE] = options->output,
                                            [REPORT_CHROME] = options->chrome,
                                            [REPORT_PROMETHEUS] = options->prometheus};
    if (options->output && strcmp(options->output, "-") == 0)
        return BAD_INPUT(error, "--output needs a path. For standard output, pass --json.");
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (paths[i])
            TRY(claim_file(outputs, i, paths[i], traces, error));
    outputs->database = options->database;
    if (outputs->database)
        TRY(refuse_shared_path(outputs, outputs->database, "database", traces, error));
    return COVEY_OK;
}

covey_status report_outputs_write(report_outputs *outputs, const studied_run *runs, size_t count,
                                  covey_error *error)
{
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (outputs->files[i].target)
            TRY(kinds[i].write(runs, count, &outputs->files[i].partial, error));
    if (outputs->database)
        TRY(database_add(outputs->database, runs, count, error));
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        if (outputs->files[i].target)
            TRY(output_commit(&outputs->files[i], error));
    return COVEY_OK;
}

void report_outputs_release(report_outputs *outputs)
{
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++)
        output_release(&outputs->files[i]);
    arena_release(&outputs->memory);
}
