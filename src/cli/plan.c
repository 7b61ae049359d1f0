#include "src/cli/console.h"

#include <stdio.h>

enum { SPLITS_SHOWN_PER_CODE = 3 };

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    covey_table *table = NULL;
    covey_status status =
        call->operand_count > 0 ? covey_table_open(call->operands[0], &table, error) : COVEY_OK;
    if (status == COVEY_OK)
        status = covey_plan(table, call->options, result, error);
    covey_table_free(table);
    return status;
}

static void show_candidate(const json_t *plan)
{
    printf("%-10s  %-10s  %6.0f  %9.3g  %10.3g  %9.3g  %8.0fM%s\n", text_at(plan, "code"),
           text_at(plan, "split"), number_at(plan, "results_needed"), number_at(plan, "seconds"),
           number_at(json_object_get(plan, "fixed_rate"), "seconds"),
           number_at(plan, "machine_seconds"), number_at(plan, "memory_bytes") / (1 << 20),
           json_is_true(json_object_get(plan, "fits")) ? "" : "  over a limit");
}

static void show_product(const json_t *plan)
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
    printf("\nBest on %.0f ranks: --code %s, in about %.3g s. --json lists the other splits.\n",
           number_at(plan, "ranks"), text_at(plan, "code"), number_at(plan, "seconds"));
}

typedef struct {
    char text[32];
} duration;

static duration duration_at(const json_t *object, const char *key)
{
    double seconds = number_at(object, key);
    duration shown;
    if (seconds < 100)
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

static void show_training(const json_t *plan)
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

static void show(const invocation *call, const json_t *plan)
{
    if (call->operand_count > 0)
        show_training(plan);
    else
        show_product(plan);
}

static const flag_group own_flags = {
    "The job:",
    (const flag[]){
        {"matmul", 0, "MxNxK", "an M x K matrix times a K x N one"},
        {"precision", 0, "float64|float32", "of the matrices (float64)"},
        {"ranks", 0, "N", "to plan for, each with one thread unless --threads says"},
        {"tolerate", 0, "S", "stragglers that a code must survive (1, or 0 on one rank)"},
        {"output", 'o', "FILE", "ignored, so that a training command can be planned as it is"},
        {0},
    },
};

const flag_group code_choice_flags = {
    "Choosing a code:",
    (const flag[]){
        {"workers", 0, "LAW",
         "a rank's time over a healthy one's: uniform:A,B or exponential:SHIFT,RATE "
         "(exponential:1,10)"},
        {"transfer-rate", 0, "SIZE",
         "bytes a second between a rank and the files, if not measured"},
        {"machine-time", 0, "TIME", "the most time, summed over the ranks, such as 90m"},
        {0},
    },
};

const command plan_command = {
    .name = "plan",
    .operands = "(DATA --target COL | --matmul MxNxK) --ranks N",
    .purpose = "Predict what a job will cost, without running it",
    .examples = "  covey plan adult.csv --target income --ranks 8 --threads 4\n"
                "  covey plan --matmul 20000x20000x20000 --ranks 64\n"
                "  covey plan --matmul 8192x8192x8192 --ranks 16 --workers exponential:1,0.5\n",
    .most_operands = 1,
    .groups = {&own_flags, &training_flags, &reading_flags, &job_flags, &code_choice_flags,
               &reporting_flags},
    .run = run,
    .show = show,
};
