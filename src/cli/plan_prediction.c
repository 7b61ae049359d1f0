#include "src/cli/plan.h"

#include <math.h>
#include <stdio.h>

static void show_assumptions(const json_t *plan, const json_t *choice)
{
    const json_t *work = json_object_get(choice, "workload");
    const json_t *speed = json_array_get(json_object_get(choice, "rank_speeds"), 0);
    const json_t *link = json_object_get(choice, "link");
    printf("Job:     rows %.0f, members %.0f, ranks %.0f, threads per rank %.0f\n",
           number_at(plan, "rows"), number_at(work, "members"), number_at(plan, "ranks"),
           number_at(plan, "threads"));
    printf("Cores:   like this one, with speeds of %.2f for small trees, %.2f for large ones and "
           "%.2f for layers\n",
           number_at(speed, "sweeps"), number_at(speed, "descents"), number_at(speed, "products"));
    printf("Links:   taken to answer in %.2g ms, and to carry %.0fM a second\n",
           1e3 * number_at(link, "latency"), number_at(link, "bandwidth") / (1 << 20));
    printf("Reading: %s in any mode, and part of each time below\n\n",
           duration_at(choice, "read_seconds").text);
}

/* Memory is rounded up, so that the figure will do for --memory. */
static void show_mode(const json_t *mode)
{
    const json_t *parts = json_object_get(mode, "estimate_seconds");
    printf("%-6s  %9s  %9s  %9s  %9s  %9s  %10.2f  %8.0fM%s\n", text_at(mode, "mode"),
           duration_at(mode, "seconds").text, duration_at(parts, "load").text,
           duration_at(parts, "compute").text, duration_at(parts, "transfer").text,
           duration_at(parts, "write").text, number_at(mode, "correction"),
           ceil(number_at(mode, "memory_bytes") / (1 << 20)),
           json_is_true(json_object_get(mode, "fits")) ? "" : "  over the limit");
}

void show_prediction_plan(const json_t *plan)
{
    const json_t *choice = json_object_get(plan, "choice");
    const json_t *modes = json_object_get(choice, "modes");
    show_assumptions(plan, choice);
    printf("%-6s  %9s  %9s  %9s  %9s  %9s  %10s  %9s\n", "mode", "time", "load", "compute",
           "transfer", "write", "correction", "memory");
    for (size_t i = 0; i < json_array_size(modes); i++)
        show_mode(json_array_get(modes, i));
    printf("\nBest: --mode %s, in about %s: %s.\n", text_at(plan, "mode"),
           duration_at(plan, "seconds").text, text_at(choice, "reason"));
}
