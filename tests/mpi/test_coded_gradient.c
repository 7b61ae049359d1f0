/* Each decoded gradient against the plain one, on real ranks of which some are frozen half-way. */
#include "ensembles/dense/backward.h"
#include "src/base/random.h"
#include "src/train/distributed/coded_gradient.h"
#include "tests/support/dense_table.h"
#include "tests/support/ranks.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>

enum { ROWS = 500, LARGEST_BATCH = 297, STEPS = 24, MOST_FROZEN = 2 };

typedef struct {
    covey_context *context;
    size_t tolerance;
    int frozen_count;
    pid_t frozen[MOST_FROZEN];

    arena memory;
    dense_table table;
    network_shape shape;
    sum_share *share;
    double worst_error;
} trial;

static covey_status sum_rows(void *user, const sum_piece *piece, void *gradient, covey_error *error)
{
    trial *self = user;
    return gradient_sum_piece(&self->shape, &self->table.shard, piece, gradient, error);
}

static covey_status take_setup(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)setup;
    (void)reply;
    trial *self = state;
    return sum_share_create(self->context, gradient_shape(&self->shape, self->tolerance), sum_rows,
                            self, &self->share, error);
}

static covey_status run_task(void *state, const task_call *call, covey_error *error)
{
    trial *self = state;
    return sum_share_run(self->share, call, error);
}

static const stage_kind trial_stage = {"trial", take_setup, run_task, NULL};

static double relative_error(const float *found, const float *expected, size_t count)
{
    double gap = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        gap += pow(found[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    CHECK(size > 0);
    return sqrt(gap / size);
}

/* The first batches have fewer rows than there are ranks. */
static void compare_step(trial *self, coded_sum *coded, size_t step)
{
    size_t size = self->shape.parameter_count;
    arena memory = {0};
    float *parameters = ARENA_ARRAY(&memory, float, size);
    float *decoded = ARENA_ARRAY(&memory, float, size), *plain = ARENA_ARRAY(&memory, float, size);
    network_pass pass;
    CHECK(network_pass_create(&self->shape, LARGEST_BATCH, &memory, &pass, NULL) == COVEY_OK);
    random_stream random = {step};
    for (size_t i = 0; i < size; i++)
        parameters[i] = (float)(random_uniform(&random) - 0.5);
    for (size_t i = 0; i < LARGEST_BATCH; i++)
        random_draw(&random, self->table.all_rows, ROWS, i);

    network model = {&self->shape, parameters};
    network_batch batch = {&self->table.shard, self->table.all_rows,
                           step < 3 ? step + 1 : LARGEST_BATCH - step, 0.2F, random_next(&random)};
    CHECK(coded_gradient_compute(coded, &model, &batch, decoded, NULL) == COVEY_OK);
    network_gradient(&model, &batch, &pass, plain);
    double error = relative_error(decoded, plain, size);
    CHECK(error < 2e-6);
    self->worst_error = fmax(self->worst_error, error);
    arena_release(&memory);
}

/* On four ranks that tolerate one, these two have the same part. */
static int frozen_rank(const covey_context *context, int index)
{
    return index == 0 ? 1 : context->size - 1;
}

static void compare_steps(trial *self, rounds *series)
{
    coded_sum coded = {.series = series, .shape = gradient_shape(&self->shape, self->tolerance)};
    for (size_t step = 0; step < STEPS; step++) {
        for (int i = 0; step == STEPS / 2 && i < self->frozen_count; i++)
            ranks_freeze(self->frozen[i]);
        compare_step(self, &coded, step);
    }
    for (int i = 0; i < self->frozen_count; i++)
        CHECK(kill(self->frozen[i], SIGCONT) == 0);
    bool too_many = (size_t)self->frozen_count > self->tolerance;
    /* Otherwise a busy machine may stall a step, but not every one that lacks the frozen ranks. */
    size_t recomputed = coded.recomputed_parts;
    CHECK(too_many ? recomputed > 0 : recomputed < STEPS / 2);
    for (int i = 0; i < self->frozen_count; i++)
        CHECK(series->missed[frozen_rank(self->context, i)] > 0);
}

static void lead(trial *self, const job_stage *stages)
{
    coordinator root;
    rounds series;
    CHECK(coordinator_begin(&root, self->context, stages, 2, (listener){0}, NULL) == COVEY_OK);
    CHECK(rounds_begin(&series, &root, NULL) == COVEY_OK);
    CHECK(coordinator_set_up(&root, &trial_stage, NULL, NULL) == COVEY_OK);
    compare_steps(self, &series);
    coordinator_dismiss(&root, &(covey_error){0});
    rounds_release(&series);
    coordinator_release(&root);
    printf("tolerating %zu, %d frozen: relative error up to %.1e\n", self->tolerance,
           self->frozen_count, self->worst_error);
}

static void run_trial(covey_context *context, size_t class_count, size_t tolerance,
                      int frozen_count)
{
    trial self = {.context = context, .tolerance = tolerance, .frozen_count = frozen_count};
    for (int i = 0; i < frozen_count; i++)
        self.frozen[i] = process_of_rank(frozen_rank(context, i));
    self.table = dense_table_create(&self.memory, ROWS, class_count);
    for (size_t row = 0; row < ROWS; row++)
        self.table.weights[row] = 0.25F + (float)(row % 4) / 2;
    CHECK(network_shape_create(&self.table.posed, &(layer_list){2, {48, 24}}, 4, &self.memory,
                               &self.shape, NULL) == COVEY_OK);
    const job_stage stages[] = {{&trial_stage, &self}, {0}};
    if (context->rank == ROOT)
        lead(&self, stages);
    else
        CHECK(worker_serve(context, stages, NULL) == COVEY_OK);
    sum_share_free(self.share);
    arena_release(&self.memory);
}

int main(void)
{
    covey_context *context = ranks_begin();
    for (size_t tolerance = 0; tolerance < (size_t)context->size; tolerance++)
        run_trial(context, tolerance % 2 ? 0 : 3, tolerance, 0);
    if (context->size > 1)
        run_trial(context, 2, 1, 1);
    if (context->size > 3) {
        run_trial(context, 3, 2, 2);
        run_trial(context, 0, 1, 2);
    }
    return ranks_end(context);
}
