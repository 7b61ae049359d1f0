#include "src/cli/console.h"
#include "src/cli/listings.h"
#include "src/cli/session.h"

#include <stdio.h>

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    return covey_predict(call->context, call->operands[0], call->table, call->options, error);
}

/* A filter that has done its work says nothing. */
static void show(const invocation *call, const json_t *summary)
{
    if (session_streams_output(&predict_command, call))
        return;
    const json_t *shares = json_object_get(summary, "shares");
    for (size_t i = 0; i < json_array_size(shares); i++) {
        printf("%12.0f rows  ", number_at(json_array_get(shares, i), "rows"));
        print_text(text_at(json_array_get(shares, i), "where"), 0);
        putchar('\n');
    }
    show_job_ending(call, summary);
}

const command predict_command = {
    .name = "predict",
    .operands = "MODEL.h5 DATA -o OUT.csv|OUT.h5",
    .purpose = "Predict every row of a table",
    .examples =
        "  mpiexec -n 4 covey predict model.h5 new.csv -o predictions.csv --keep id\n"
        "  covey predict model.h5 new.csv -o predictions.csv --server grpc://localhost:8000\n"
        "  zcat new.csv.gz | covey predict model.h5 - -o - | head\n",
    .fewest_operands = 2,
    .most_operands = 2,
    .table_operand = 2,
    .distributed = true,
    .needs_output = true,
    .can_stream = true,
    .run = run,
    .show = show,
};
