#include "src/compact/lesson.h"

#include "src/base/random.h"

/* Among many classes a target is one of them, so a row comes once for each likely class, weighed by
 * its probability. Less likely ones than this take turns, which keeps their expected weight. */
static const double LIKELY_CLASS = 0.03;

typedef struct {
    uint32_t row;
    float target, weight;
} example;

static float wanted_output(const covey_model *teacher, const transfer_set *set, size_t row,
                           size_t output)
{
    const target_encoding *target = &teacher->target;
    const double *predicted = set->predictions + row * inference_width(teacher);
    return (float)(target->class_count > 0
                       ? predicted[output + (target->class_count == 2)]
                       : (predicted[output] - target->mean) / target->deviation);
}

static void list_classes(const double *probabilities, size_t count, uint32_t row, buffer *examples)
{
    double next = LIKELY_CLASS * random_fraction(random_derive(0, row));
    for (size_t k = 0; k < count; k++) {
        double weight = probabilities[k];
        if (weight < LIKELY_CLASS) {
            next -= weight;
            weight = next < 0 ? LIKELY_CLASS : 0;
            next += weight;
        }
        if (weight > 0)
            buffer_put(examples, &(example){row, (float)k, (float)weight}, 1, sizeof(example));
    }
}

/* Row i of the frame is row `first` + i of the set, unless `examples` say. */
static covey_status gather(const transfer_set *set, const feature_view *view,
                           const example *examples, size_t first, size_t count, arena *memory,
                           frame *made, covey_error *error)
{
    size_t width = view->posed.features.count;
    double *cells = ARENA_ARRAY(memory, double, count *width);
    if (!cells)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        for (size_t f = 0; f < width; f++)
            cells[i * width + f] =
                set->rows.cells[(examples ? examples[i].row : first + i) * set->rows.width +
                                view->position[f]];
    return frame_from_values(&view->posed.features, cells, count, width, memory, made, error);
}

static covey_status fill(const transfer_set *set, const feature_view *view, const buffer *listed,
                         lesson *made, covey_error *error)
{
    const example *examples = BUFFER_ITEMS(listed, example);
    size_t count = BUFFER_COUNT(listed, example);
    float *targets = ARENA_ARRAY(&made->memory, float, count),
          *weights = ARENA_ARRAY(&made->memory, float, count);
    uint32_t *all = ARENA_ARRAY(&made->memory, uint32_t, count);
    if (made->memory.failed || listed->failed || count == 0)
        return NO_MEMORY(error);
    float scale = (float)count / (float)(examples[count - 1].row + 1);
    for (uint32_t i = 0; i < count; i++) {
        all[i] = i;
        targets[i] = examples[i].target;
        weights[i] = scale * examples[i].weight;
    }
    made->all = all;
    made->rows = (labelled_frame){.targets = targets, .weights = weights};
    TRY(gather(set, view, examples, 0, count, &made->memory, &made->rows.rows, error));
    TRY(frame_add_row_bins(&made->rows.rows, &made->memory, error));
    return gather(set, view, NULL, set->taught, set->rows.rows - set->taught, &made->memory,
                  &made->held_out, error);
}

/* The teacher's values have no noise, so any loss without a link is best followed by least squares.
 */
covey_status lesson_make(const covey_model *teacher, const transfer_set *set,
                         const feature_view *view, size_t output, size_t most_rows, lesson *made,
                         covey_error *error)
{
    objective goal = target_goal_of(&teacher->target, output);
    size_t held_out = set->rows.rows - set->taught;
    made->goal = goal.kind->link ? goal : objective_for(0);
    float *wanted = ARENA_ARRAY(&made->memory, float, held_out *goal.width);
    made->wanted = wanted;
    for (size_t i = 0; wanted && i < held_out * goal.width; i++)
        wanted[i] =
            wanted_output(teacher, set, set->taught + i / goal.width, output + i % goal.width);
    buffer examples = {0};
    for (uint32_t row = 0; row < size_min(set->taught, most_rows); row++)
        if (goal.width > 1)
            list_classes(set->predictions + row * goal.width, goal.width, row, &examples);
        else
            buffer_put(&examples, &(example){row, wanted_output(teacher, set, row, output), 1}, 1,
                       sizeof(example));
    covey_status status = fill(set, view, &examples, made, error);
    buffer_release(&examples);
    return status;
}

static double divergence(double wanted, double given)
{
    return wanted > 0 ? wanted * log(wanted / fmax(given, SMALLEST_PROBABILITY)) : 0;
}

double lesson_gap(const lesson *taught, const float *first, const float *second, double share)
{
    double total = 0;
    for (size_t i = 0; i < taught->held_out.rows * taught->goal.width; i++) {
        double wanted = taught->wanted[i], given = (1 - share) * first[i] + share * second[i];
        total += taught->goal.classes > 0 ? divergence(wanted, given)
                                          : (given - wanted) * (given - wanted);
        total += taught->goal.classes == 2 ? divergence(1 - wanted, 1 - given) : 0;
    }
    return total / (double)taught->held_out.rows;
}
