#include "src/base/json.h"
#include "src/workflow/plan_product.h"
#include "src/workflow/plan_training.h"

#include <covey/plan.h>

covey_status covey_plan(const covey_table *table, const covey_options *options, char **plan,
                        covey_error *error)
{
    options = options_or_defaults(options);
    if ((table != NULL) == (options->matmul != NULL))
        return BAD_INPUT(error, "say what to plan: either a table to train on, with --target "
                                "COLUMN, or a product, with --matmul MxNxK");
    if (options->ranks == 0)
        return BAD_INPUT(error, "say how many ranks to plan for, with --ranks N");
    json_t *described = NULL;
    TRY(table ? plan_training_describe(table, options, &described, error)
              : plan_product_describe(options, &described, error));
    return json_hand_over(described, plan, error);
}
