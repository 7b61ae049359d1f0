#include "src/cli/console.h"

#include <stdio.h>

enum { SPLITS_SHOWN_PER_CODE = 3 };

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    return covey_plan(NULL, call->options, result, error);
}

static void show_candidate(const json_t *plan)
{
    printf("%-10s  %-10s  %6.0f  %9.3g  %10.3g  %9.3g  %8.0fM%s\n", text_at(plan, "code"),
           text_at(plan, "split"), number_at(plan, "results_needed"), number_at(plan, "seconds"),
           number_at(json_object_get(plan, "fixed_rate"), "seconds"),
           number_at(plan, "machine_seconds"), number_at(plan, "memory_bytes") / (1 << 20),
           json_is_true(json_object_get(plan, "fits")) ? "" : "  over a limit");
}

static void show(const invocation *call, const json_t *plan)
{
    (void)call;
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

static const flag_group own_flags = {
    "The job:",
    (const flag[]){
        {"matmul", 0, "MxNxK", "an M x K matrix times a K x N one"},
        {"precision", 0, "float64|float32", "of the matrices (float64)"},
        {"ranks", 0, "N", "to plan for"},
        {"threads", 0, "N", "on each rank (1)"},
        {"tolerate", 0, "S", "stragglers that a code must survive (1, or 0 on one rank)"},
        {"scratch", 0, "DIR", "the file system to time; the working folder by default"},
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
        {"memory", 0, "SIZE", "the most that a rank may hold, such as 4G"},
        {"machine-time", 0, "TIME", "the most time, summed over the ranks, such as 90m"},
        {0},
    },
};

const command plan_command = {
    .name = "plan",
    .operands = "--matmul MxNxK --ranks N",
    .purpose = "Predict what a job will cost, without running it",
    .examples = "  covey plan --matmul 20000x20000x20000 --ranks 64\n"
                "  covey plan --matmul 8192x8192x8192 --ranks 16 --workers exponential:1,0.5\n",
    .groups = {&own_flags, &code_choice_flags, &reporting_flags},
    .run = run,
    .show = show,
};
