/* Fuzzes finished traces and live logs. Whatever opens is analysed, and goes into each kind of
 * report. A live log starts with the line "live", and each part is a record labelled with its
 * heading. */
#include "src/report/report_json.h"
#include "src/telemetry/export/chrome.h"
#include "src/telemetry/export/prometheus.h"
#include "src/telemetry/page/page.h"
#include "src/telemetry/tracefile/log.h"
#include "tests/fuzz/harness.h"

#include <string.h>

enum { MOST_RANKS = 1000 }; /* more are only slower */
enum { THREADS = 2 };

static void write_log(cursor in, const char *path, arena *memory)
{
    journal_writer *log;
    REQUIRE(journal_create(&log, path, &trace_log_format, NULL, NULL) == COVEY_OK);
    while (in.left > 0) {
        input_part part = take_part(&in, memory);
        log_preamble preamble;
        cursor_copy(&part.body, &preamble, sizeof preamble);
        preamble.heading_size = strlen(part.label);
        cursor record[] = {{.next = (const uint8_t *)&preamble, .left = sizeof preamble},
                           {.next = (const uint8_t *)part.label, .left = preamble.heading_size},
                           part.body};
        REQUIRE(journal_append(log, record, COUNT_OF(record), NULL) == COVEY_OK);
    }
    REQUIRE(journal_close(log, NULL) == COVEY_OK);
}

/* Any pass may still find that the spans are damaged. */
static covey_status report(const studied_run *studied, file *target, covey_error *error)
{
    json_t *described = report_describe(studied, 1);
    REQUIRE(described);
    json_decref(described);
    job_metrics metrics;
    TRY(page_write(studied, 1, target, error));
    TRY(chrome_write(studied, target, error));
    TRY(metrics_of_run(studied, &metrics, error));
    return prometheus_write(&metrics, 1, target, error);
}

static void study(const char *path)
{
    covey_error error = {0};
    trace *run;
    if (!accepted(trace_open(path, &run, &error), &error))
        return;
    analysis found = {0};
    file target = scratch_file("report");
    if (run->rank_count <= MOST_RANKS && accepted(analyse(run, THREADS, &found, &error), &error))
        accepted(report(&(studied_run){run, &found, THREADS}, &target, &error), &error);
    file_release(&target);
    analysis_release(&found);
    trace_close(run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    cursor whole = {.next = data, .left = size}, rest = whole;
    file stored = scratch_file("trace");
    bool is_live = strcmp(take_text(&rest, "\n", &memory), "live") == 0;
    if (is_live)
        write_log(rest, stored.path, &memory);
    if (is_live || archive_from_parts(whole, "trace", &stored))
        study(stored.path);
    file_release(&stored);
    arena_release(&memory);
    return 0;
}
