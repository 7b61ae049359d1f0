#include "src/train/feature_stage.h"

#include "ensembles/features/proposals.h"
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"
#include "src/train/feature_task.h"

/* Of --time-limit, for screening. */
static const double SCREENING_SHARE = 0.1;

/* Of a rank's memory, for its tasks together. */
static const double MEMORY_SHARE = 0.5;

static covey_status join(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    feature_rank *self = state;
    double limit = (double)context_memory_limit(self->context, cursor_f64(&setup)).bytes;
    self->data->gate.capacity = (size_t)(MEMORY_SHARE * limit);
    cursor_copy(&setup, &self->data->generated.layout, sizeof(value_layout));
    const char *path = cursor_string(&setup);
    TRY(training_data_read_setup(self->data, &setup, error));
    TRY(file_check_shared(path, error));
    return file_join(&self->values, path, error);
}

static covey_status run(void *state, const task_call *call, covey_error *error)
{
    feature_rank *self = state;
    return feature_task_run(self->data, &self->values, call, error);
}

static void leave(void *state)
{
    file_release(&((feature_rank *)state)->values);
}

const stage_kind feature_stage = {"features", join, run, leave};

typedef struct {
    job_lead *job;
    training_data *data;
    const file *values;
    feature_effort *effort;
    arena memory;

    buffer recipes;
    size_t basic_count;
    buffer wanted;    /* for each recipe, a flag for each fold */
    bool *is_dropped; /* for each fold, a flag for each own feature */

    buffer *orders, *results; /* of the wave in hand */
    size_t task_count;
    double longest;
} generation;

static void end_wave(generation *self)
{
    for (size_t task = 0; task < self->task_count; task++) {
        buffer_release(&self->orders[task]);
        buffer_release(&self->results[task]);
    }
    self->effort->critical_seconds += self->longest;
    self->task_count = 0;
    self->longest = 0;
}

static covey_status begin_wave(generation *self, size_t count, covey_error *error)
{
    end_wave(self);
    self->orders = ARENA_ARRAY(&self->memory, buffer, count);
    self->results = ARENA_ARRAY(&self->memory, buffer, count);
    self->task_count = self->memory.failed ? 0 : count;
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static void write_order(void *user, size_t task, buffer *order)
{
    const buffer *written = &((generation *)user)->orders[task];
    buffer_put(order, written->data, written->size, 1);
}

static covey_status accept_result(void *user, size_t task, buffer *result, const span *timing,
                                  covey_error *error)
{
    (void)error;
    generation *self = user;
    self->results[task] = buffer_take(result);
    self->effort->total_seconds += timing->end - timing->start;
    self->longest = fmax(self->longest, timing->end - timing->start);
    return COVEY_OK;
}

static covey_status run_here(generation *self, size_t task, covey_error *error)
{
    buffer result = {0};
    task_control control = {0};
    task_call call = {
        .order = cursor_over(&self->orders[task]), .result = &result, .control = &control};
    span timing = {.start = clock_now()};
    covey_status status = feature_task_run(self->data, self->values, &call, error);
    timing.end = clock_now();
    accept_result(self, task, &result, &timing, error);
    return status;
}

static covey_status run_wave(generation *self, covey_error *error)
{
    for (size_t task = 0; task < self->task_count; task++) {
        TRY(buffer_status(&self->orders[task], error));
        if (!self->job)
            TRY(run_here(self, task, error));
    }
    if (!self->job || self->task_count == 0)
        return COVEY_OK;
    pool_plan plan = {.phase = PHASE_READ,
                      .task_count = self->task_count,
                      .order = write_order,
                      .accept = accept_result,
                      .user = self};
    TRY(queue_policy_create((queue_rules){.task_count = self->task_count},
                            (size_t)self->job->root.context->size, &self->memory, &plan.policy,
                            error));
    return pool_run(&self->job->root, &plan, error);
}

/* The flags of the recipe's folds, which are unset if it is new. NULL without memory. */
static bool *folds_of(generation *self, const feature_recipe *recipe)
{
    size_t folds = self->data->generated.layout.folds, index = 0;
    size_t count = BUFFER_COUNT(&self->recipes, feature_recipe);
    while (index < count &&
           !recipes_are_equal(BUFFER_ITEMS(&self->recipes, feature_recipe) + index, recipe))
        index++;
    if (index == count) {
        buffer_put(&self->recipes, recipe, 1, sizeof *recipe);
        buffer_put(&self->wanted, (bool[FOLD_LIMIT]){false}, folds, sizeof(bool));
    }
    return self->recipes.failed || self->wanted.failed
               ? NULL
               : BUFFER_ITEMS(&self->wanted, bool) + index * folds;
}

/* A refit sees what its first fit saw. */
static covey_status screen(generation *self, size_t screened, covey_error *error)
{
    const schema *own = &self->data->design.posed.features;
    double seconds = INFINITY;
    if (self->job && self->job->options->time_limit > 0) {
        size_t slots =
            (size_t)self->job->root.context->size * coordinator_threads(&self->job->root);
        seconds =
            SCREENING_SHARE * self->job->options->time_limit / (double)divide_up(screened, slots);
    }
    TRY(begin_wave(self, screened, error));
    for (size_t fold = 0; fold < screened; fold++)
        feature_order_screening(fold, seconds, &self->orders[fold]);
    TRY(run_wave(self, error));
    for (size_t fold = 0; fold < self->data->generated.layout.folds; fold++) {
        cursor found = cursor_over(&self->results[fold % size_max(screened, 1)]);
        cursor dropped = cursor_sized(&found);
        cursor_copy(&dropped, self->is_dropped + fold * own->count, own->count);
        for (feature_recipe recipe; found.left > 0 && recipe_read(&found, own, &recipe);) {
            bool *folds = folds_of(self, &recipe);
            if (!folds)
                return NO_MEMORY(error);
            folds[fold] = true;
        }
    }
    return COVEY_OK;
}

static covey_status make(generation *self, covey_error *error)
{
    const value_layout *layout = &self->data->generated.layout;
    const feature_recipe *recipes = BUFFER_ITEMS(&self->recipes, feature_recipe);
    uint64_t size = 0;
    TRY(begin_wave(self, BUFFER_COUNT(&self->recipes, feature_recipe), error));
    for (size_t i = 0; i < self->task_count; i++) {
        feature_order_making(&recipes[i], size,
                             BUFFER_ITEMS(&self->wanted, bool) + i * layout->folds, layout->folds,
                             &self->orders[i]);
        size += value_layout_size(layout, &recipes[i],
                                  recipe_width(&recipes[i], self->data->design.posed.goal));
    }
    if (size > 0)
        TRY(file_write(self->values, size - 1, "", 1, error));
    TRY(file_publish(self->values, error));
    return run_wave(self, error);
}

static covey_status open_generated(generation *self, covey_error *error)
{
    generated_features *generated = &self->data->generated;
    const problem *posed = &self->data->design.posed;
    const feature_recipe *recipes = BUFFER_ITEMS(&self->recipes, feature_recipe);
    size_t folds = generated->layout.folds, own = posed->features.count, columns = own, size = 0;
    for (size_t i = 0; i < self->task_count; i++) {
        columns += recipe_width(&recipes[i], posed->goal);
        generated->basic_columns = i < self->basic_count ? columns : generated->basic_columns;
        size += self->results[i].size;
    }
    bool *is_seen = ARENA_ARRAY(&generated->memory, bool, folds *columns);
    uint8_t *entries = ARENA_ARRAY(&generated->memory, uint8_t, size);
    if (generated->memory.failed)
        return NO_MEMORY(error);
    generated->is_seen = is_seen;
    for (size_t fold = 0; fold < folds; fold++) {
        for (size_t f = 0; f < own; f++)
            *is_seen++ = !self->is_dropped[fold * own + f];
        for (size_t i = 0; i < self->task_count; i++)
            for (size_t k = 0; k < recipe_width(&recipes[i], posed->goal); k++)
                *is_seen++ = BUFFER_ITEMS(&self->wanted, bool)[i * folds + fold];
    }
    for (size_t i = 0, filled = 0; i < self->task_count; filled += self->results[i++].size)
        memcpy(entries + filled, self->results[i].data, self->results[i].size);
    return generated_open(generated, posed, (cursor){.next = entries, .left = size},
                          self->values->path, error);
}

static covey_status set_up_ranks(generation *self, covey_error *error)
{
    buffer setup = {0};
    buffer_put_f64(&setup, self->job->options->memory_limit);
    buffer_put(&setup, &self->data->generated.layout, 1, sizeof(value_layout));
    buffer_put_string(&setup, path_for_other_ranks(self->values->path, &self->memory));
    training_data_write_setup(self->data, &setup);
    return coordinator_set_up(&self->job->root, &feature_stage, &setup, error);
}

static covey_status generate(generation *self, training_input *input, const preset *members,
                             covey_error *error)
{
    training_data *data = self->data;
    const problem *posed = &data->design.posed;
    bool screens = preset_has_features(members, FEATURES_ALL);
    if (screens || preset_has_features(members, FEATURES_BASIC))
        features_propose(&posed->features, &self->recipes);
    TRY(buffer_status(&self->recipes, error));
    self->basic_count = BUFFER_COUNT(&self->recipes, feature_recipe);
    if (!screens && self->basic_count == 0)
        return generated_open(&data->generated, posed, (cursor){0}, NULL, error);

    size_t screened = training_data_view_shard(data, 0).folds.count;
    size_t folds = screened + training_data_refits(data);
    uint64_t shard_rows = divide_up(data->table.rows, data->table.shard_count);
    data->generated.layout = (value_layout){
        shard_rows, shard_rows * data->table.shard_count + data->hold_out.rows.rows, folds};
    self->is_dropped = ARENA_ARRAY(&self->memory, bool, folds * posed->features.count);
    bool *wanted = buffer_extend(&self->wanted, self->basic_count, folds);
    if (!self->is_dropped || !wanted)
        return NO_MEMORY(error);
    memset(wanted, true, self->basic_count * folds);
    TRY(destination_scratch(input->files, ".features.scratch", &input->feature_scratch, error));
    if (self->job)
        TRY(set_up_ranks(self, error));
    if (screens)
        TRY(screen(self, screened, error));
    TRY(make(self, error));
    return open_generated(self, error);
}

covey_status features_generate(job_lead *job, training_input *input, training_data *data,
                               const preset *members, feature_effort *effort, covey_error *error)
{
    generation self = {
        .job = job, .data = data, .values = &input->feature_scratch, .effort = effort};
    *effort = (feature_effort){0};
    covey_status status = generate(&self, input, members, error);
    end_wave(&self);
    buffer_release(&self.recipes);
    buffer_release(&self.wanted);
    arena_release(&self.memory);
    return status;
}
