#include "src/cli/console.h"

#include <math.h>
#include <stdio.h>

enum { SPLITS_SHOWN_PER_CODE = 3 };

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    return covey_plan(call->table, call->options, result, error);
}

typedef struct {
    char text[32];
} duration;

/* The seconds under `key`, in a unit that suits them. */
static duration duration_at(const json_t *object, const char *key)
{
    double seconds = number_at(object, key);
    duration shown;
    if (seconds < 10)
        snprintf(shown.text, sizeof shown.text, "%.2f s", seconds);
    else if (seconds < 100)
        snprintf(shown.text, sizeof shown.text, "%.1f s", seconds);
    else if (seconds < 100 * 60)
        snprintf(shown.text, sizeof shown.text, "%.1f min", seconds / 60);
    else
        snprintf(shown.text, sizeof shown.text, "%.1f h", seconds / 3600);
    return shown;
}

static void show_scaling(const json_t *plan)
{
    const json_t *rows = json_object_get(plan, "scaling");
    printf("%7s  %9s  %9s  %9s  %10s\n", "ranks", "time", "from", "to", "efficiency");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        bool enough = number_at(row, "ranks") == number_at(plan, "enough_ranks");
        printf("%7.0f  %9s  %9s  %9s  %9.0f%%%s\n", number_at(row, "ranks"),
               duration_at(row, "seconds").text, duration_at(row, "low_seconds").text,
               duration_at(row, "high_seconds").text, 100 * number_at(row, "efficiency"),
               enough ? "  more ranks hardly help" : "");
    }
}

static void show_training_plan(const json_t *plan)
{
    const json_t *phases = json_object_get(plan, "phase_seconds");
    const json_t *request = json_object_get(plan, "sbatch");
    printf("Job:     rows %.0f, members %.0f, tasks %.0f, ranks %.0f, threads per rank %.0f\n",
           number_at(plan, "rows"), number_at(plan, "member_count"), number_at(plan, "task_count"),
           number_at(plan, "ranks"), number_at(plan, "threads"));
    printf("Time:    about %s, likely between %s and %s\n", duration_at(plan, "seconds").text,
           duration_at(plan, "low_seconds").text, duration_at(plan, "high_seconds").text);
    printf("         starting %s, reading %s, fitting all members %s, finishing %s\n",
           duration_at(phases, "start").text, duration_at(phases, "read").text,
           duration_at(phases, "fit").text, duration_at(phases, "finish").text);
    printf("Memory:  %.0fM on each rank, and %.0fM on rank 0\n\n",
           number_at(plan, "memory_bytes") / (1 << 20),
           number_at(plan, "root_memory_bytes") / (1 << 20));
    show_scaling(plan);
    putchar('\n');
    for (size_t i = 0; i < json_array_size(request); i++)
        puts(json_string_value(json_array_get(request, i)));
}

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

static void show_prediction_plan(const json_t *plan)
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

static void show_candidate(const json_t *plan)
{
    printf("%-10s  %-10s  %6.0f  %9.3g  %10.3g  %9.3g  %8.0fM%s\n", text_at(plan, "code"),
           text_at(plan, "split"), number_at(plan, "results_needed"), number_at(plan, "seconds"),
           number_at(json_object_get(plan, "fixed_rate"), "seconds"),
           number_at(plan, "machine_seconds"), number_at(plan, "memory_bytes") / (1 << 20),
           json_is_true(json_object_get(plan, "fits")) ? "" : "  over a limit");
}

static void show_product_plan(const json_t *plan)
{
    const json_t *candidates = json_object_get(plan, "candidates");
    json_t *shown = json_object();
    printf("%-10s  %-10s  %6s  %9s  %10s  %9s  %9s\n", "code", "split", "needs", "seconds",
           "fixed rate", "machine s", "memory");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        double count = number_at(shown, text_at(candidate, "code"));
        json_object_set_new(shown, text_at(candidate, "code"), json_real(count + 1));
        if (count < SPLITS_SHOWN_PER_CODE)
            show_candidate(candidate);
    }
    json_decref(shown);
    double ranks = number_at(plan, "ranks");
    printf("\nBest on %.0f rank%s: --code %s, in about %.3g s. --json lists the other splits.\n",
           ranks, ranks == 1 ? "" : "s", text_at(plan, "code"), number_at(plan, "seconds"));
}

static void show(const invocation *call, const json_t *plan)
{
    if (call->operand_count == 0)
        show_product_plan(plan);
    else if (json_object_get(plan, "mode"))
        show_prediction_plan(plan);
    else
        show_training_plan(plan);
}

const command plan_command = {
    .name = "plan",
    .operands = "(DATA --target COL | --predict MODEL.h5 DATA | --matmul MxNxK) --ranks N",
    .purpose = "Predict what a job will cost, without running it",
    .examples = "  covey plan adult.csv --target income --ranks 8 --threads 4\n"
                "  covey plan --predict model.h5 new.csv --ranks 8 --memory 2G\n"
                "  covey plan --matmul 20000x20000x20000 --ranks 64\n"
                "  covey plan --matmul 8192x8192x8192 --ranks 16 --workers exponential:1,0.5\n",
    .most_operands = 1,
    .table_operand = 1,
    .run = run,
    .show = show,
};
