/* Gradient-boosted trees: the rounds, early stopping, and the kind's row in the table. */
#include "ensembles/onnx/trees.h"
#include "ensembles/trees/newton_tree.h"
#include "ensembles/trees/packed_sum.h"
#include "ensembles/trees/route.h"
#include "ensembles/trees/tree_model.h"
#include "src/base/sizes.h"

#include <string.h>

enum { SCORED_BLOCK_ROWS = 1 << 14 };

/* What the trees so far make of some rows. */
typedef struct {
    const frame *rows;
    objective goal;
    const tree *newest; /* one for each output */
    float *scores, *outputs;
} running_scores;

typedef struct {
    const fit_request *request;
    const boosting_settings *settings;
    objective goal;
    arena memory;

    /* The thread pool either grows the trees of a round side by side, or joins in on each. */
    thread_pool *pool;
    bool side_by_side;
    newton_grower **growers;

    running_scores shard, held_out;
    gradient_source source;
    uint32_t *sample;
    size_t sample_count;
    uint64_t round_seed;
    grown_tree *grown; /* this round's, one for each output */
    tree *newest;

    buffer trees;
    double *importance;
} booster;

static running_scores make_scores(booster *fit, const frame *rows)
{
    size_t count = size_product(rows->rows, fit->goal.width);
    return (running_scores){rows, fit->goal, fit->newest, ARENA_ARRAY(&fit->memory, float, count),
                            ARENA_ARRAY(&fit->memory, float, count)};
}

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

    fit->sample = ARENA_ARRAY(memory, uint32_t, request->chosen_count);
    fit->grown = ARENA_ARRAY(memory, grown_tree, fit->goal.width);
    fit->newest = ARENA_ARRAY(memory, tree, fit->goal.width);
    fit->importance = ARENA_ARRAY(memory, double, request->posed->features.count);
    fit->shard = make_scores(fit, &request->shard.rows);
    if (request->held_out && request->held_out->rows.rows > 0 && fit->settings->patience > 0)
        fit->held_out = make_scores(fit, &request->held_out->rows);
    float *weights = ARENA_ARRAY(memory, float, rows);
    if (memory->failed)
        return NO_MEMORY(error);

    for (size_t i = 0; i < request->chosen_count; i++)
        weights[request->chosen[i]] = request->shard.weights[request->chosen[i]];
    fit->source =
        (gradient_source){fit->goal, rows, fit->shard.outputs, request->shard.targets, weights};
    return COVEY_OK;
}

/* The first tree of each output is one leaf. */
static void grow_priors(booster *fit)
{
    const fit_request *request = fit->request;
    for (size_t output = 0; output < fit->goal.width; output++) {
        double weight = 0, sum = 0;
        for (size_t i = 0; i < request->chosen_count; i++) {
            uint32_t row = request->chosen[i];
            weight += request->shard.weights[row];
            sum += (double)request->shard.weights[row] *
                   objective_ideal(fit->goal, request->shard.targets[row], output);
        }
        double half_row = 0.5 * weight / (double)request->chosen_count;
        float score = (float)fit->goal.kind->prior(sum, weight, half_row);
        tree single_leaf = {.output = (uint32_t)output, .values = &score, .value_count = 1};
        tree_write(&single_leaf, &fit->grown[output].bytes);
    }
}

static void grow_tree(void *context, size_t output, size_t member)
{
    booster *fit = context;
    newton_task task = {&fit->source, output, fit->sample, fit->sample_count,
                        random_derive(fit->round_seed, output)};
    newton_grow(fit->growers[member], &task, &fit->grown[output]);
}

static void grow_round(booster *fit, uint32_t round)
{
    fit->round_seed = random_derive(fit->request->seed, round);
    random_stream stream = {fit->round_seed};
    if (round == 1 || fit->settings->rows < 1)
        fit->sample_count = sample_rows(fit->request, fit->settings->rows, &stream, fit->sample);
    thread_pool_run(fit->side_by_side ? fit->pool : NULL, fit->goal.width, grow_tree, fit);
}

static void score_block(void *context, size_t block, size_t member)
{
    (void)member;
    const running_scores *running = context;
    size_t width = running->goal.width;
    size_t first = block * SCORED_BLOCK_ROWS;
    size_t count = size_min(SCORED_BLOCK_ROWS, running->rows->rows - first);
    frame rows = frame_slice(running->rows, first, count);
    float *scores = running->scores + first * width;
    trees_add(running->newest, width, &rows, width, scores);
    objective_link(running->goal, scores, count, running->outputs + first * width);
}

static void update_scores(running_scores *running, thread_pool *pool)
{
    if (running->rows)
        thread_pool_run(pool, divide_up(running->rows->rows, SCORED_BLOCK_ROWS), score_block,
                        running);
}

/* Adds the trees just grown to the model and to the scores. */
static covey_status adopt_round(booster *fit, covey_error *error)
{
    arena links = {0};
    covey_status status = COVEY_OK;
    for (size_t k = 0; status == COVEY_OK && k < fit->goal.width; k++)
        status = grown_tree_collect(&fit->grown[k], fit->request->posed, &fit->trees,
                                    fit->importance, &links, &fit->newest[k], error);
    if (status == COVEY_OK) {
        update_scores(&fit->shard, fit->pool);
        update_scores(&fit->held_out, fit->pool);
    }
    arena_release(&links);
    return status;
}

static double held_out_loss(const booster *fit)
{
    const labelled_frame *held_out = fit->request->held_out;
    return objective_loss(fit->goal, fit->held_out.outputs, held_out->targets, held_out->weights,
                          held_out->rows.rows);
}

static covey_status boost(booster *fit, fit_result *result, covey_error *error)
{
    TRY(prepare(fit, error));
    grow_priors(fit);
    TRY(adopt_round(fit, error));

    uint32_t best_round = 0;
    size_t best_size = fit->trees.size;
    double best_loss = INFINITY;
    for (uint32_t round = 1; round <= fit->settings->trees; round++) {
        grow_round(fit, round);
        TRY(adopt_round(fit, error));
        TRY(control_step(fit->request->control, error));
        result->rounds = round;

        double loss = fit->held_out.rows ? held_out_loss(fit) : 0;
        if (!fit->held_out.rows || loss < best_loss) {
            best_loss = loss;
            best_round = round;
            best_size = fit->trees.size;
            memcpy(result->importance, fit->importance,
                   fit->request->posed->features.count * sizeof(double));
        } else if (round - best_round >= fit->settings->patience) {
            break;
        }
        if (round < fit->settings->trees && control_cuts_short(fit->request->control))
            break;
    }
    tree_model_begin(TREES_BOOSTED, (best_round + 1) * fit->goal.width, result->fitted);
    buffer_put(result->fitted, fit->trees.data, best_size, 1);
    return buffer_status(result->fitted, error);
}

static covey_status fit_boosted(const fit_request *request, fit_result *result, covey_error *error)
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
    covey_status status = boost(&fit, result, error);
    thread_pool_stop(fit.pool);
    grown_trees_release(fit.grown, fit.goal.width);
    buffer_release(&fit.trees);
    arena_release(&fit.memory);
    return status;
}

static fit_cost boosting_cost(const void *given, const fit_shape *shape)
{
    const boosting_settings *settings = given;
    const schema *features = &shape->posed->features;
    double width = (double)shape->posed->goal.width;
    double rows = settings->rows * (double)shape->chosen_rows;
    double scored_rows = (double)(shape->shard_rows + shape->held_out_rows);
    double leaves = fmax(2, fmin(settings->leaves, rows / settings->min_leaf));
    if (settings->depth > 0)
        leaves = fmin(leaves, exp2(settings->depth));
    double levels = 1.2 * log2(leaves);
    double active = fmax(settings->columns * (double)features->count, 1);
    double stride = (double)packed_stride(shape->chosen_rows, features->count);

    /* The constants are nanoseconds on one machine; the time model learns what they leave. */
    double missing_cache = (stride > 0 ? 0.016 : 0.04) * fit_shape_overflow(shape);
    double summing = rows * levels * (0.4 + active * (0.25 + missing_cache));
    double searching = 2.1 * leaves * active * schema_mean_bins(features);
    double linking = shape->posed->goal.kind->link ? 9 : 6;
    double scoring = scored_rows * (linking + 0.067 * fmin(leaves, SMALL_TREE_LEAVES));
    double nanoseconds = summing + searching + scoring;
    return (fit_cost){
        .rounds = settings->trees,
        .may_stop_early = settings->patience > 0 && shape->held_out_rows > 0,
        .round_steps = 1,
        .round_seconds = 1e-9 * width * nanoseconds,
        .fixed_seconds = 1e-8 * width * scored_rows,
        .fitted_bytes = (sizeof(tree_split) + sizeof(float)) * leaves * width * settings->trees,
        .copy_bytes = stride * (double)shape->shard_rows,
        .peak_bytes = (double)newton_histogram_bytes(settings, features->count) +
                      (24 + 8 * width) * scored_rows + stride * (double)shape->shard_rows +
                      48 * leaves * width * settings->trees,
    };
}

static member_cost prediction_cost(const void *given, const problem *posed, double fitted_bytes)
{
    const boosting_settings *settings = given;
    double leaf_bytes = sizeof(tree_split) + sizeof(float), leaves = settings->leaves;
    if (settings->depth > 0)
        leaves = fmin(leaves, exp2(settings->depth));
    double most_trees = (double)settings->trees * (double)posed->goal.width;
    return tree_model_cost(fmin(most_trees, fmax(fitted_bytes / (leaf_bytes * leaves), 1)),
                           leaf_bytes, fitted_bytes);
}

static void draw_boosted_tree(practice_draft *spec)
{
    practice_whole(spec, "leaves", 6, 200);
    practice_whole(spec, "min_leaf", 2, 40);
    practice_real(spec, "l2", 0.05, 15);
    if (!practice_one_in(spec, 4))
        practice_real(spec, "columns", 0.15, 1);
    if (practice_one_in(spec, 3))
        practice_real(spec, "rows", 0.6, 1);
    if (practice_one_in(spec, 3))
        practice_set(spec, "random", 1);
}

static void draw_fixed_booster(practice_draft *spec)
{
    practice_set(spec, "patience", 0);
    practice_whole(spec, "trees", 20, 1000);
    practice_real(spec, "rate", 0.02, 0.2);
    draw_boosted_tree(spec);
}

static void draw_patient_booster(practice_draft *spec)
{
    double rate = practice_real(spec, "rate", 0.025, 0.25);
    practice_whole(spec, "trees", 40 / rate, 120 / rate);
    practice_whole(spec, "patience", 1.5 / rate + 5, 3 / rate + 15);
    draw_boosted_tree(spec);
}

static const boosting_settings defaults = {
    .trees = 500,
    .leaves = 31,
    .rate = 0.05,
    .patience = 50,
    .min_leaf = 20,
    .l2 = 1,
    .rows = 1,
    .columns = 1,
    .min_level = 20,
    .category_l2 = 10,
    .category_smoothing = 10,
};

static const setting setting_table[] = {
    {"trees", SETTING_WHOLE, offsetof(boosting_settings, trees), 1, 1e6, NULL},
    {"leaves", SETTING_WHOLE, offsetof(boosting_settings, leaves), 2, 1 << 16, NULL},
    {"rate", SETTING_REAL, offsetof(boosting_settings, rate), 1e-6, 1, NULL},
    {"patience", SETTING_WHOLE, offsetof(boosting_settings, patience), 0, 1e6, NULL},
    {"depth", SETTING_WHOLE, offsetof(boosting_settings, depth), 0, 1000, NULL},
    {"min_leaf", SETTING_WHOLE, offsetof(boosting_settings, min_leaf), 1, 1e9, NULL},
    {"l2", SETTING_REAL, offsetof(boosting_settings, l2), 0, 1e9, NULL},
    {"rows", SETTING_REAL, offsetof(boosting_settings, rows), 1e-6, 1, NULL},
    {"columns", SETTING_REAL, offsetof(boosting_settings, columns), 1e-6, 1, NULL},
    {"random", SETTING_WHOLE, offsetof(boosting_settings, random), 0, 1, NULL},
    {"min_level", SETTING_WHOLE, offsetof(boosting_settings, min_level), 1, 1e9, NULL},
    {"category_l2", SETTING_REAL, offsetof(boosting_settings, category_l2), 0, 1e9, NULL},
    {"category_smoothing", SETTING_REAL, offsetof(boosting_settings, category_smoothing), 0, 1e9,
     NULL},
};

const learner_kind boosted_trees_kind = {
    .name = "gbt",
    .version = 2,
    .reads_bins = true,
    .settings = setting_table,
    .setting_count = COUNT_OF(setting_table),
    .defaults = &defaults,
    .settings_size = sizeof defaults,
    .fit = fit_boosted,
    .load = tree_model_load,
    .predict = tree_model_predict,
    .cost = boosting_cost,
    .prediction_cost = prediction_cost,
    .practice = {draw_fixed_booster, draw_patient_booster, draw_patient_booster},
    .onnx = onnx_trees,
};
