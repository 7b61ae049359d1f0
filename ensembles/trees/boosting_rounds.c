#include "ensembles/trees/boosting_rounds.h"

#include "ensembles/learning_curve.h"
#include "ensembles/training_rows.h"
#include "ensembles/trees/route.h"
#include "ensembles/trees/tree_model.h"

enum { SCORED_ROWS = 1 << 14 };

running_scores running_scores_make(const frame *rows, objective goal, arena *memory)
{
    size_t count = size_product(rows->rows, goal.width);
    return (running_scores){rows, goal, ARENA_ARRAY(memory, float, count),
                            ARENA_ARRAY(memory, float, count)};
}

typedef struct {
    const running_scores *running;
    const tree *trees;
    size_t count;
} scoring_job;

static void score_part(void *context, size_t part, size_t member)
{
    (void)member;
    const scoring_job *job = context;
    const running_scores *running = job->running;
    size_t width = running->goal.width, first = part * SCORED_ROWS;
    frame rows =
        frame_slice(running->rows, first, size_min(SCORED_ROWS, running->rows->rows - first));
    float *scores = running->scores + first * width;
    trees_add(job->trees, job->count, &rows, width, scores);
    objective_link(running->goal, scores, rows.rows, running->outputs + first * width);
}

void running_scores_add(running_scores *running, const tree *trees, size_t count, thread_pool *pool)
{
    thread_pool_run(pool, divide_up(running->rows->rows, SCORED_ROWS), score_part,
                    &(scoring_job){running, trees, count});
}

typedef struct {
    const fit_request *request;
    const tree_source *source;
    thread_pool *pool;
    size_t width;
    arena memory;

    running_scores held_out; /* has no rows without early stopping */
    grown_tree *grown;       /* this round's */
    tree *newest;
    buffer trees;
    buffer least_losses; /* up to each round */
    double *importance;
} boosting;

/* Adds the trees just grown to the model and to the scores. */
static covey_status adopt_round(boosting *run, uint32_t round, covey_error *error)
{
    arena links = {0};
    covey_status status = COVEY_OK;
    for (size_t k = 0; status == COVEY_OK && k < run->width; k++)
        status = grown_tree_collect(&run->grown[k], run->request->posed, &run->trees,
                                    run->importance, &links, &run->newest[k], error);
    if (status == COVEY_OK)
        run->source->adopt(run->source->self, round, run->grown, run->newest);
    if (status == COVEY_OK && run->held_out.rows)
        running_scores_add(&run->held_out, run->newest, run->width, run->pool);
    arena_release(&links);
    return status;
}

static covey_status begin(boosting *run, covey_error *error)
{
    const fit_request *request = run->request;
    const boosting_settings *settings = request->settings;
    run->grown = ARENA_ARRAY(&run->memory, grown_tree, run->width);
    run->newest = ARENA_ARRAY(&run->memory, tree, run->width);
    run->importance = ARENA_ARRAY(&run->memory, double, request->posed->features.count);
    if (request->held_out && request->held_out->rows.rows > 0 && settings->patience > 0)
        run->held_out =
            running_scores_make(&request->held_out->rows, request->posed->goal, &run->memory);
    if (run->memory.failed)
        return NO_MEMORY(error);

    float priors[CLASS_LIMIT];
    TRY(request_priors(request, priors, error));
    for (uint32_t k = 0; k < run->width; k++)
        tree_write(&(tree){.output = k, .values = &priors[k], .value_count = 1},
                   &run->grown[k].bytes);
    return adopt_round(run, 0, error);
}

static double held_out_loss(const boosting *run)
{
    const labelled_frame *held_out = run->request->held_out;
    return objective_loss(run->held_out.goal, run->held_out.outputs, held_out->targets,
                          held_out->weights, held_out->rows.rows);
}

static void foresee_end(boosting *run, uint32_t round, uint32_t best_round, double best_loss)
{
    const boosting_settings *settings = run->request->settings;
    while (!run->least_losses.failed && BUFFER_COUNT(&run->least_losses, double) <= round)
        buffer_put_f64(&run->least_losses, best_loss);
    if (run->held_out.rows && !run->least_losses.failed)
        control_foresee(run->request->control,
                        fmin(learning_curve_end(BUFFER_ITEMS(&run->least_losses, double), round,
                                                best_round, settings->patience),
                             settings->trees));
}

static covey_status boost(boosting *run, fit_result *result, covey_error *error)
{
    const fit_request *request = run->request;
    const boosting_settings *settings = request->settings;
    TRY(begin(run, error));
    uint32_t best_round = 0;
    size_t best_size = run->trees.size;
    double best_loss = INFINITY;
    for (uint32_t round = 1; round <= settings->trees; round++) {
        TRY(run->source->grow(run->source->self, round, run->grown, error));
        TRY(adopt_round(run, round, error));
        TRY(control_step(request->control, error));
        result->rounds = round;

        double loss = run->held_out.rows ? held_out_loss(run) : 0;
        if (!run->held_out.rows || loss < best_loss) {
            best_loss = loss;
            best_round = round;
            best_size = run->trees.size;
            memcpy(result->importance, run->importance,
                   request->posed->features.count * sizeof(double));
        } else if (round - best_round >= settings->patience) {
            break;
        }
        foresee_end(run, round, best_round, best_loss);
        if (round < settings->trees && control_cuts_short(request->control))
            break;
    }
    tree_model_begin(TREES_BOOSTED, (best_round + 1) * run->width, result->fitted);
    buffer_put(result->fitted, run->trees.data, best_size, 1);
    return buffer_status(result->fitted, error);
}

covey_status boosting_run(const fit_request *request, const tree_source *source, thread_pool *pool,
                          fit_result *result, covey_error *error)
{
    boosting run = {request, source, pool, .width = request->posed->goal.width};
    covey_status status = boost(&run, result, error);
    grown_trees_release(run.grown, run.width);
    buffer_release(&run.least_losses);
    buffer_release(&run.trees);
    arena_release(&run.memory);
    return status;
}
