#include "src/cli/plan.h"

#include <stdio.h>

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

void show_training_plan(const json_t *plan)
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
