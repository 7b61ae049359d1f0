#include "src/cli/console.h"

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    covey_table *table = NULL;
    covey_status status = covey_table_open(call->operands[1], &table, error);
    if (status == COVEY_OK)
        status = covey_predict(call->context, call->operands[0], table, call->options, error);
    covey_table_free(table);
    return status;
}

static const flag_group own_flags = {
    "Output:",
    (const flag[]){
        {"output", 'o', "FILE", "where the predictions go: HDF5 if it ends in .h5, and else CSV"},
        {"raw-text", 0, NULL,
         "keep text exact, even where a spreadsheet would run it as a formula"},
        {0},
    },
};

const command predict_command = {
    .name = "predict",
    .operands = "MODEL.h5 DATA -o OUT.csv|OUT.h5",
    .purpose = "Predict every row of a table",
    .examples = "  mpiexec -n 4 covey predict model.h5 new.csv -o predictions.csv\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .groups = {&own_flags, &reading_flags, &job_flags, &reporting_flags},
    .distributed = true,
    .needs_output = true,
    .run = run,
    .show = show_job_ending,
};
