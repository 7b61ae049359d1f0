#include "src/cli/plan.h"

#include <stdio.h>

enum { SPLITS_SHOWN_PER_CODE = 3 };

static void show_candidate(const json_t *plan)
{
    printf("%-10s  %-10s  %6.0f  %9.3g  %10.3g  %9.3g  %8.0fM%s\n", text_at(plan, "code"),
           text_at(plan, "split"), number_at(plan, "results_needed"), number_at(plan, "seconds"),
           number_at(json_object_get(plan, "fixed_rate"), "seconds"),
           number_at(plan, "machine_seconds"), number_at(plan, "memory_bytes") / (1 << 20),
           json_is_true(json_object_get(plan, "fits")) ? "" : "  over a limit");
}

void show_product_plan(const json_t *plan)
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
