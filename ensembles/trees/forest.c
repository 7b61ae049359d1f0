/* Decision trees, random forests and extra trees: one method with three sets of defaults. */
#include "ensembles/onnx/trees.h"
#include "ensembles/trees/impurity.h"
#include "ensembles/trees/tree_shapley.h"
#include "src/base/sizes.h"

/* Trees per thread that grow before any is collected; several, to even out their times. */
enum { BATCH_TREES = 4 };

/* docs/learners.md explains each. */
typedef struct {
    uint32_t trees, depth, min_leaf, bootstrap, random;
    double rows, columns;
} forest_settings;

/* The working memory of one thread. */
typedef struct {
    const fit_request *request;
    const forest_settings *settings;
    grower shape;
    impurity_finder *finder;
    random_stream stream;
    float *weights; /* of the shard's rows in this tree */
    uint32_t *features;
    uint32_t *waiting; /* a stack of leaves */
    float *values;
    uint32_t *value_starts, *value_outputs;
} forest_grower;

typedef struct {
    forest_grower *growers;
    size_t first_tree;
    grown_tree *grown;
    atomic_bool stopped;
} tree_batch;

static size_t features_per_split(const forest_settings *settings, const problem *posed)
{
    size_t count = posed->features.count;
    if (settings->columns > 0)
        return share_of(settings->columns, count);
    if (posed->goal.classes == 0)
        return share_of(0.5, count);
    return (size_t)lround(sqrt((double)count));
}

static forest_grower make_grower(const fit_request *request, arena *memory)
{
    const forest_settings *settings = request->settings;
    size_t rows = request->chosen_count;
    size_t leaf_limit = size_max(rows / settings->min_leaf, 1);
    float *weights = ARENA_ARRAY(memory, float, request->shard.rows.rows);
    return (forest_grower){
        .request = request,
        .settings = settings,
        .shape = grower_make(request, request->chosen_count, leaf_limit, memory),
        .finder = impurity_finder_make(request, weights, settings->min_leaf, memory),
        .weights = weights,
        .features = ARENA_ARRAY(memory, uint32_t, request->posed->features.count),
        .waiting = ARENA_ARRAY(memory, uint32_t, leaf_limit),
        .values = ARENA_ARRAY(memory, float, rows),
        .value_starts = ARENA_ARRAY(memory, uint32_t, leaf_limit + 1),
        .value_outputs = ARENA_ARRAY(memory, uint32_t, rows),
    };
}

/* Sets the tree's rows and their weights, and returns how many there are. */
static size_t draw_rows(forest_grower *self)
{
    const fit_request *request = self->request;
    const uint32_t *chosen = request->chosen;
    bool bootstrap = self->settings->bootstrap;
    for (size_t i = 0; i < request->chosen_count; i++)
        self->weights[chosen[i]] = bootstrap ? 0 : request->shard.weights[chosen[i]];
    if (!bootstrap)
        return sample_rows(request, self->settings->rows, &self->stream, self->shape.rows);

    for (size_t draws = share_of(self->settings->rows, request->chosen_count); draws > 0; draws--) {
        uint32_t row = chosen[random_below(&self->stream, request->chosen_count)];
        self->weights[row] += request->shard.weights[row];
    }
    size_t count = 0;
    for (size_t i = 0; i < request->chosen_count; i++) {
        self->shape.rows[count] = chosen[i];
        count += self->weights[chosen[i]] > 0;
    }
    return count;
}

/* Features that are constant in the leaf don't count towards those to try. */
static split_choice choose_split(forest_grower *self, const growing_leaf *leaf)
{
    const forest_settings *settings = self->settings;
    split_choice best = {0};
    if (leaf->count < 2 * (size_t)settings->min_leaf ||
        (settings->depth > 0 && leaf->depth >= settings->depth) ||
        impurity_enter(self->finder, leaf).is_pure)
        return best;

    size_t feature_count = self->request->posed->features.count;
    size_t wanted = features_per_split(settings, self->request->posed);
    random_stream *random = settings->random ? &self->stream : NULL;
    for (size_t drawn = 0, tried = 0;
         drawn < feature_count && (tried < wanted || best.gain == 0);) {
        size_t batch = size_clamp(wanted - size_min(tried, wanted), 1,
                                  size_min(IMPURITY_BATCH, feature_count - drawn));
        for (size_t i = 0; i < batch; i++)
            random_draw(&self->stream, self->features, feature_count, drawn + i);
        tried += impurity_search(self->finder, self->features + drawn, batch, random, &best);
        drawn += batch;
    }
    return best;
}

static tree value_leaves(forest_grower *self)
{
    uint32_t count = 0;
    for (size_t leaf = 0; leaf < self->shape.leaf_count; leaf++) {
        leaf_means found = impurity_enter(self->finder, &self->shape.leaves[leaf]);
        for (size_t i = 0; i < found.count; i++, count++) {
            self->values[count] = (float)found.means[i];
            self->value_outputs[count] = found.outputs[i];
        }
        self->value_starts[leaf + 1] = count;
    }
    return (tree){
        .output = self->request->posed->goal.width > 1 ? SEVERAL_OUTPUTS : 0,
        .value_count = count,
        .values = self->values,
        .value_starts = self->value_starts,
        .value_outputs = self->value_outputs,
    };
}

/* Depth first, so that a leaf's rows are still in cache from its parent. */
static void grow_tree(void *context, size_t part, size_t member)
{
    tree_batch *current = context;
    if (current->stopped)
        return;
    forest_grower *self = &current->growers[member];
    self->stream.state = random_derive(self->request->seed, current->first_tree + part);
    for (uint32_t f = 0; f < self->request->posed->features.count; f++)
        self->features[f] = f;
    grower_begin(&self->shape, draw_rows(self));

    self->waiting[0] = 0;
    for (size_t waiting_count = 1; waiting_count > 0;) {
        uint32_t leaf = self->waiting[waiting_count - 1];
        split_choice choice = choose_split(self, &self->shape.leaves[leaf]);
        if (choice.gain > 0)
            self->waiting[waiting_count++] = grower_split(&self->shape, leaf, &choice, NULL);
        else
            waiting_count--;
    }
    grower_finish(&self->shape, value_leaves(self), &current->grown[part]);
    if (control_step(self->request->control, NULL) != COVEY_OK)
        current->stopped = true;
}

static covey_status grow_batches(const fit_request *request, thread_pool *pool, tree_batch *current,
                                 size_t batch_size, fit_result *result, covey_error *error)
{
    const forest_settings *settings = request->settings;
    tree_model_begin(TREES_AVERAGED, settings->trees, result->fitted);
    for (; current->first_tree < settings->trees; current->first_tree += batch_size) {
        size_t count = size_min(batch_size, settings->trees - current->first_tree);
        thread_pool_run(pool, count, grow_tree, current);
        if (current->stopped)
            return FAIL(error, COVEY_STOPPED, "the task was cancelled");
        for (size_t i = 0; i < count; i++) {
            arena links = {0};
            tree view;
            covey_status status =
                grown_tree_collect(&current->grown[i], request->posed, result->fitted,
                                   result->importance, &links, &view, error);
            arena_release(&links);
            TRY(status);
        }
        result->rounds = (uint32_t)(current->first_tree + count);
        if (result->rounds < settings->trees && control_cuts_short(request->control))
            break;
    }
    tree_model_recount(result->rounds, result->fitted);
    return COVEY_OK;
}

static covey_status fit_forest(const fit_request *request, fit_result *result, covey_error *error)
{
    const forest_settings *settings = request->settings;
    thread_pool *pool = thread_pool_start(size_min(request->threads, settings->trees));
    size_t threads = thread_pool_size(pool);
    size_t batch_size = threads > 1 ? BATCH_TREES * threads : 1;
    arena memory = {0};
    tree_batch current = {.growers = ARENA_ARRAY(&memory, forest_grower, threads),
                          .grown = ARENA_ARRAY(&memory, grown_tree, batch_size)};
    for (size_t i = 0; !memory.failed && i < threads; i++)
        current.growers[i] = make_grower(request, &memory);

    covey_status status = memory.failed
                              ? NO_MEMORY(error)
                              : grow_batches(request, pool, &current, batch_size, result, error);
    thread_pool_stop(pool);
    grown_trees_release(current.grown, batch_size);
    arena_release(&memory);
    return status;
}

/* Leaves of one class stop early, and leaves of numbers hardly ever do. Random cuts need about
 * twice as many. */
static double pure_leaf_rows(const forest_settings *settings, const fit_shape *shape)
{
    double usual = shape->posed->goal.classes == 0 ? 1 : 0.2;
    double leaves_per_row = shape->leaves_per_row > 0 ? shape->leaves_per_row : usual;
    return 1 / fmin(leaves_per_row * (settings->random ? 2 : 1), 1);
}

static fit_cost forest_cost(const void *given, const fit_shape *shape)
{
    const forest_settings *settings = given;
    double distinct_share = settings->bootstrap ? 1 - exp(-settings->rows) : settings->rows;
    double rows = distinct_share * (double)shape->chosen_rows;

    double leaves =
        fmax(2, rows / (1.5 * (settings->min_leaf - 1) + pure_leaf_rows(settings, shape)));
    double levels = 1.3 * log2(leaves);
    if (settings->depth > 0) {
        levels = fmin(levels, settings->depth);
        leaves = 1 / (1 / leaves + exp2(-0.9 * settings->depth));
    }
    double tried = (double)features_per_split(settings, shape->posed);
    double overflow = fit_shape_overflow(shape);
    double tallies = schema_mean_bins(&shape->posed->features) * (double)shape->posed->goal.width;

    /* The constants are nanoseconds, fitted to the time model's records. */
    double tallying = levels * rows * (10 + 2.5 * overflow + tried * (2.8 + 0.2 * overflow));
    double searching = leaves * (80 + tried * (40 + 7 * sqrt(tallies)));
    double nanoseconds = tallying + searching + 9 * levels * (double)shape->held_out_rows;
    return (fit_cost){
        .rounds = settings->trees,
        .round_steps = 1,
        .round_seconds = 1e-9 * nanoseconds,
        .fixed_seconds = 3e-8 * (double)shape->chosen_rows,
        .fitted_bytes = (sizeof(tree_split) + 2 * sizeof(float)) * leaves * settings->trees,
        .peak_bytes = 100 * (double)shape->shard_rows + 48 * leaves * settings->trees,
    };
}

static member_cost prediction_cost(const void *given, const problem *posed, double fitted_bytes)
{
    const forest_settings *settings = given;
    double listing_bytes = posed->goal.width > 1 ? 3 * sizeof(uint32_t) : 0;
    return tree_model_cost(settings->trees, sizeof(tree_split) + sizeof(float) + listing_bytes,
                           fitted_bytes);
}

static void draw_tree(practice_draft *spec)
{
    if (practice_one_in(spec, 3))
        practice_set(spec, "depth", 0);
    else
        practice_whole(spec, "depth", 6, 24);
    practice_whole(spec, "min_leaf", 1, 20);
}

static void draw_forest(practice_draft *spec)
{
    practice_whole(spec, "trees", 2, 150);
    if (practice_one_in(spec, 2))
        practice_whole(spec, "min_leaf", 2, 20);
    if (practice_one_in(spec, 2))
        practice_real(spec, "columns", 0.1, 1);
    if (practice_one_in(spec, 5))
        practice_whole(spec, "depth", 5, 20);
}

/* A single tree has all but the last. */
static const setting setting_table[] = {
    {"depth", SETTING_WHOLE, offsetof(forest_settings, depth), 0, 1000, NULL},
    {"min_leaf", SETTING_WHOLE, offsetof(forest_settings, min_leaf), 1, 1e9, NULL},
    {"rows", SETTING_REAL, offsetof(forest_settings, rows), 1e-6, 1, NULL},
    {"columns", SETTING_REAL, offsetof(forest_settings, columns), 0, 1, NULL},
    {"bootstrap", SETTING_WHOLE, offsetof(forest_settings, bootstrap), 0, 1, NULL},
    {"random", SETTING_WHOLE, offsetof(forest_settings, random), 0, 1, NULL},
    {"trees", SETTING_WHOLE, offsetof(forest_settings, trees), 1, 1e6, NULL},
};

#define SHARED_FIELDS                                                                         \
    .version = 2, .reads_bins = true, .settings = setting_table,                              \
    .settings_size = sizeof(forest_settings), .fit = fit_forest, .load = tree_model_load,     \
    .predict = tree_model_predict, .cost = forest_cost, .prediction_cost = prediction_cost,   \
    .prepare_attribution = tree_model_prepare_attribution, .attribute = tree_model_attribute, \
    .onnx = onnx_trees

const learner_kind decision_tree_kind = {
    .name = "tree",
    .setting_count = COUNT_OF(setting_table) - 1,
    .defaults =
        &(const forest_settings){.trees = 1, .depth = 12, .min_leaf = 5, .rows = 1, .columns = 1},
    .practice = {draw_tree},
    SHARED_FIELDS,
};

const learner_kind random_forest_kind = {
    .name = "forest",
    .setting_count = COUNT_OF(setting_table),
    .defaults = &(const forest_settings){.trees = 100, .min_leaf = 1, .rows = 1, .bootstrap = 1},
    .practice = {draw_forest},
    SHARED_FIELDS,
};

const learner_kind extra_trees_kind = {
    .name = "extra",
    .setting_count = COUNT_OF(setting_table),
    .defaults = &(const forest_settings){.trees = 100, .min_leaf = 1, .rows = 1, .random = 1},
    .practice = {draw_forest},
    SHARED_FIELDS,
};
