#include "src/base/blas_room.h"
#include "src/base/json.h"
#include "src/plan/prediction.h"
#include "src/plan/product.h"
#include "src/plan/training.h"

#include <covey/plan.h>

covey_status covey_plan(const covey_table *table, const covey_options *options, char **plan,
                        covey_error *error)
{
    options = options_or_defaults(options);
    if ((table != NULL) == (options->matmul != NULL) || (options->predict && !table))
        return BAD_INPUT(
            error, "say what to plan: either a table to train on, with --target COLUMN, a table to "
                   "predict, with --predict MODEL, or a product, with --matmul MxNxK");
    if (options->ranks == 0)
        return BAD_INPUT(error, "say how many ranks to plan for, with --ranks N");
    TRY(blas_make_room(0, error));
    json_t *described = NULL;
    if (options->predict)
        TRY(plan_prediction_describe(table, options, &described, error));
    else if (table)
        TRY(plan_training_describe(table, options, &described, error));
    else
        TRY(plan_product_describe(options, &described, error));
    return json_hand_over(described, plan, error);
}
