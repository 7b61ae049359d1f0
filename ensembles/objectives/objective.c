#include "ensembles/objectives/objective.h"

#include "src/base/sizes.h"
#include "src/base/text.h"

#include <string.h>

/* The first for a number of classes is its usual one. */
#define OBJECTIVES(ROW)     \
    ROW(squared_objective)  \
    ROW(logistic_objective) \
    ROW(softmax_objective)  \
    ROW(absolute_objective) \
    ROW(poisson_objective)  \
    ROW(tweedie_objective)  \
    ROW(quantile_objective) \
    ROW(asymmetric_objective)

#define DECLARE(kind) extern const objective_kind kind;
#define LIST(kind) &(kind),
OBJECTIVES(DECLARE)
static const objective_kind *const kinds[] = {OBJECTIVES(LIST)};

enum { BLOCK_ROWS = 256 };

const objective_kind *objective_kind_at(size_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index] : NULL;
}

bool objective_parse(const char *text, size_t classes, objective *goal)
{
    const objective_kind *kind;
    for (size_t i = 0; (kind = objective_kind_at(i)); i++) {
        size_t length = strlen(kind->name);
        if (kind->classes != size_min(classes, MANY_CLASSES) ||
            (text && (strcspn(text, ":") != length || memcmp(text, kind->name, length) != 0)))
            continue;
        *goal = (objective){kind, classes, classes > 2 ? classes : 1, kind->usual_parameter};
        return !text || !text[length] ||
               (text_to_number(text + length + 1, &goal->parameter) &&
                goal->parameter >= kind->lowest_parameter &&
                goal->parameter <= kind->highest_parameter);
    }
    return false;
}

objective objective_for(size_t classes)
{
    objective usual = {0};
    objective_parse(NULL, classes, &usual);
    return usual;
}

objective objective_of_quantile(double share)
{
    return (objective){&quantile_objective, 0, 1, share};
}

void objective_link(objective goal, const float *scores, size_t rows, float *outputs)
{
    if (goal.kind->link)
        goal.kind->link(goal, scores, rows, outputs);
    else if (outputs != scores)
        memcpy(outputs, scores, rows * goal.width * sizeof *outputs);
}

double objective_loss(objective goal, const float *outputs, const float *targets,
                      const float *weights, size_t rows)
{
    double loss = 0, weight = 0;
    for (size_t first = 0; first < rows; first += BLOCK_ROWS) {
        float losses[BLOCK_ROWS];
        size_t count = size_min(BLOCK_ROWS, rows - first);
        for (size_t i = 0, row = first; i < count; i++, row++)
            losses[i] = weights[row]
                            ? objective_verdict(goal, outputs + row * goal.width, targets[row])
                            : 1;
        goal.kind->losses(goal, targets + first, count, losses);
        for (size_t i = 0, row = first; i < count; i++, row++) {
            loss += weights[row] ? (double)weights[row] * losses[i] : 0;
            weight += weights[row];
        }
    }
    return loss / weight;
}

double prior_mean(double sum, double weight, double half_row)
{
    (void)half_row;
    return sum / weight;
}

void log_losses(objective goal, const float *targets, size_t rows, float *verdicts)
{
    (void)goal, (void)targets;
    for (size_t r = 0; r < rows; r++)
        verdicts[r] = -logf(verdicts[r]);
}

double log_loss_of_blend(objective goal, const double *blend, double target, double weight)
{
    (void)goal;
    return -weight * log(fmax(blend[(size_t)target], SMALLEST_PROBABILITY));
}

double score_as_root(objective goal, double loss, double deviation)
{
    (void)goal;
    return sqrt(loss) * deviation;
}
