#include "src/cli/plan.h"

#include <stdio.h>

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

duration duration_at(const json_t *object, const char *key)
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

static void show(const invocation *call, const json_t *plan)
{
    if (call->operand_count == 0)
        show_product_plan(plan);
    else if (json_object_get(plan, "mode"))
        show_prediction_plan(plan);
    else
        show_training_plan(plan);
}

static const flag_group own_flags = {
    "The job:",
    (const flag[]){
        {"predict", 0, "MODEL.h5", "predict the table with this model"},
        {"matmul", 0, "MxNxK", "an M x K matrix times a K x N one"},
        {"precision", 0, "float64|float32", "of the matrices (float64)"},
        {"ranks", 0, "N", "to plan for, each with one thread unless --threads says"},
        {"tolerate", 0, "S",
         "slow ranks that a code, or a member with span=all, never waits for (1, or 0 on one "
         "rank)"},
        {"output", 'o', "FILE", "not written; its ending tells the format of predictions (CSV)"},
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
         "bytes a second between a rank and the files, if not measured; with --predict, between "
         "ranks"},
        {"machine-time", 0, "TIME", "the most time, summed over the ranks, such as 90m"},
        {0},
    },
};

const command plan_command = {
    .name = "plan",
    .operands = "(DATA --target COL | --predict MODEL.h5 DATA | --matmul MxNxK) --ranks N",
    .purpose = "Predict what a job will cost, without running it",
    .examples = "  covey plan adult.csv --target income --ranks 8 --threads 4\n"
                "  covey plan --predict model.h5 new.csv --ranks 8 --memory 2G\n"
                "  covey plan --matmul 20000x20000x20000 --ranks 64\n"
                "  covey plan --matmul 8192x8192x8192 --ranks 16 --workers exponential:1,0.5\n",
    .most_operands = 1,
    .groups = {&own_flags, &training_flags, &reading_flags, &job_flags, &code_choice_flags,
               &reporting_flags},
    .run = run,
    .show = show,
};
