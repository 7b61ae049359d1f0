#include "src/cli/console.h"

#include <stdio.h>

enum { FINDINGS_SHOWN = 8 };

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    return covey_report(call->operands, call->operand_count, call->options, result, error);
}

static void show_heading(const json_t *described)
{
    double ranks = number_at(described, "ranks");
    print_text(text_at(described, "trace"), 0);
    printf(": ");
    print_text(text_at(described, "job"), 0);
    printf(" on %.0f rank%s, %.1f s", ranks, ranks == 1 ? "" : "s",
           number_at(described, "seconds"));
    if (*text_at(described, "slurm_job")) {
        printf(", Slurm job ");
        print_text(text_at(described, "slurm_job"), 0);
    }
    puts(json_is_true(json_object_get(described, "finished")) ? "" : ", unfinished");
    print_text(text_at(described, "verdict"), 0);
    putchar('\n');
}

static void show_findings(const json_t *findings, size_t of_run)
{
    int width = widest_text(findings, "kind", "");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *found = json_array_get(findings, i);
        if ((size_t)number_at(found, "run") != of_run || ++count > FINDINGS_SHOWN)
            continue;
        printf("  %-*s  ", width, text_at(found, "kind"));
        print_text(text_at(found, "text"), 0);
        putchar('\n');
    }
    if (count > FINDINGS_SHOWN)
        printf("  and %zu more, which --json lists\n", count - FINDINGS_SHOWN);
}

static void show(const invocation *call, const json_t *report)
{
    const json_t *runs = json_object_get(report, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        show_heading(json_array_get(runs, i));
        show_findings(json_object_get(report, "findings"), i);
        putchar('\n');
    }
    if (call->output) {
        printf("Wrote ");
        print_text(call->output, 0);
        puts(".");
    } else {
        puts("For a page with the timeline, add -o REPORT.html.");
    }
}

const command report_command = {
    .name = "report",
    .operands = "TRACE.h5... [-o REPORT.html]",
    .purpose = "Say what slowed a job down, and what it cost",
    .examples = "  covey report model.trace.h5 -o report.html\n"
                "  covey report runs/*.trace.h5 --database runs.db\n",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
    .show = show,
};
