#include "ensembles/trees/shard_boosting.h"

#include "ensembles/trees/boosting_rounds.h"
#include "ensembles/trees/newton_tree.h"

/* A smaller tree is put to all rows faster than its leaves' rows are looked up. */
enum { LEAVES_WORTH_LISTS = 48 };

typedef struct {
    const fit_request *request;
    const boosting_settings *settings;
    objective goal;
    arena memory;

    /* The thread pool either grows the trees of a round side by side, or joins in on each. */
    thread_pool *pool;
    bool side_by_side;
    newton_grower **growers;

    running_scores shard;
    bool growers_score; /* each adds its tree to the scores */
    gradient_source source;
    uint32_t *sample;
    size_t sample_count;
    uint64_t round_seed;
    grown_tree *grown;
} booster;

static covey_status prepare(booster *fit, covey_error *error)
{
    const fit_request *request = fit->request;
    arena *memory = &fit->memory;
    size_t rows = request->shard.rows.rows;
    size_t threads = thread_pool_size(fit->pool);
    fit->side_by_side = fit->goal.width >= 2 * threads || fit->goal.width == threads;
    size_t grower_count = fit->side_by_side ? threads : 1;
    fit->growers = ARENA_ARRAY(memory, newton_grower *, grower_count);
    for (size_t i = 0; !memory->failed && i < grower_count; i++)
        fit->growers[i] = newton_grower_make(request, fit->side_by_side ? NULL : fit->pool,
                                             grower_count == 1, memory);

    fit->growers_score =
        threads == 1 && fit->settings->rows >= 1 && fit->settings->leaves >= LEAVES_WORTH_LISTS;
    fit->sample = ARENA_ARRAY(memory, uint32_t, request->chosen_count);
    fit->shard = running_scores_make(&request->shard.rows, fit->goal, memory);
    float *weights = ARENA_ARRAY(memory, float, rows);
    if (memory->failed)
        return NO_MEMORY(error);

    for (size_t i = 0; i < request->chosen_count; i++)
        weights[request->chosen[i]] = request->shard.weights[request->chosen[i]];
    fit->source =
        (gradient_source){fit->goal, rows, fit->shard.outputs, request->shard.targets, weights};
    return COVEY_OK;
}

static void grow_tree(void *context, size_t output, size_t member)
{
    booster *fit = context;
    newton_task task = {.source = &fit->source,
                        .output = output,
                        .rows = fit->sample,
                        .row_count = fit->sample_count,
                        .seed = random_derive(fit->round_seed, output),
                        .scores = fit->growers_score ? fit->shard.scores : NULL};
    newton_grow(fit->growers[member], &task, &fit->grown[output]);
}

static covey_status grow_round(void *self, uint32_t round, grown_tree *grown, covey_error *error)
{
    (void)error;
    booster *fit = self;
    fit->grown = grown;
    fit->round_seed = random_derive(fit->request->seed, round);
    random_stream stream = {fit->round_seed};
    if (round == 1 || fit->settings->rows < 1)
        fit->sample_count = sample_rows(fit->request, fit->settings->rows, &stream, fit->sample);
    thread_pool_run(fit->side_by_side ? fit->pool : NULL, fit->goal.width, grow_tree, fit);
    return COVEY_OK;
}

static void score_round(void *self, uint32_t round, const grown_tree *grown, const tree *trees)
{
    (void)grown;
    booster *fit = self;
    bool are_added = round > 0 && fit->growers_score;
    running_scores_add(&fit->shard, trees, are_added ? 0 : fit->goal.width, fit->pool);
}

covey_status shard_boosting_fit(const fit_request *request, fit_result *result, covey_error *error)
{
    if (request->chosen_count > GRADIENT_ROW_LIMIT)
        return BAD_INPUT(error, "gbt learns from at most %d rows at once. Lower --shard-rows.",
                         GRADIENT_ROW_LIMIT);
    booster fit = {
        .request = request,
        .settings = request->settings,
        .goal = request->posed->goal,
        .pool = thread_pool_start(request->threads),
    };
    covey_status status = prepare(&fit, error);
    if (status == COVEY_OK)
        status = boosting_run(request, &(tree_source){grow_round, score_round, &fit}, fit.pool,
                              result, error);
    thread_pool_stop(fit.pool);
    arena_release(&fit.memory);
    return status;
}
