#include "ensembles/dense/epochs.h"

#include "ensembles/dense/adam.h"
#include "ensembles/dense/backward.h"
#include "ensembles/training_rows.h"
#include "src/base/cpu.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <string.h>

enum {
    ROW_VISITS = 640000, /* in all epochs together, unless that would be too few or too many */
    MOST_EPOCHS = 100,
    WAVE_BUDGET = 512, /* for all numbers together */
};

mlp_settings mlp_settings_for(const mlp_settings *given, const problem *posed, size_t rows)
{
    mlp_settings settings = *given;
    if (settings.epochs == 0)
        settings.epochs =
            (uint32_t)size_clamp(ROW_VISITS / size_max(rows, 1), FEWEST_EPOCHS, MOST_EPOCHS);
    if (settings.batch == 0)
        settings.batch = (uint32_t)size_clamp(round_up(rows / 64, 32), 32, 256);
    settings.batch = (uint32_t)size_min(settings.batch, size_max(rows, 1));
    size_t numbers = size_max(encoder_sizes(&posed->features).number_count, 1);
    settings.embed = (uint32_t)size_min(settings.embed, WAVE_BUDGET / numbers);
    return settings;
}

typedef struct {
    const fit_request *request;
    const mlp_settings *settings;
    const network_shape *shape;
    const batch_source *source;

    random_stream random;
    adam optimiser;
    uint32_t *shard_order;
    uint32_t *order;  /* the chosen rows of a shard, as last shuffled */
    bool keeps_order; /* since that shard is the only one */
    uint64_t epoch_steps;
    double *importance;
    float *gradient;

    float *held_out_outputs; /* NULL without early stopping */
    float *best;             /* the parameters to keep */
    double best_loss;
    uint32_t best_epoch;
} training;

/* Most of a number's waves start slow, and the faster ones start fainter. So the network is smooth
 * at first, and turns up fine detail only for the numbers that have it. */
static void initialise_waves(training *run, float *parameters)
{
    const size_t *starts = run->shape->group_starts, per_number = run->shape->waves_per_number;
    for (size_t i = 0; i < run->shape->wave_count; i++) {
        double rung =
            ((double)(i % per_number) + random_uniform(&run->random)) / (double)per_number;
        double frequency = run->settings->frequency * rung * rung * rung;
        parameters[starts[GROUP_FREQUENCIES] + i] = (float)frequency;
        parameters[starts[GROUP_PHASES] + i] = (float)random_uniform(&run->random);
        parameters[starts[GROUP_LOG_SCALES] + i] = (float)-log(1 + frequency);
    }
}

static void initialise_layer(training *run, const dense_layer *layer, float *parameters)
{
    double bound = 1 / sqrt((double)layer->inputs);
    for (size_t i = 0; i < layer->inputs * layer->outputs; i++)
        parameters[layer->weights + i] = (float)(bound * (2 * random_uniform(&run->random) - 1));
}

static covey_status count_steps(void *user, const chosen_rows *shard, covey_error *error)
{
    (void)error;
    training *run = user;
    run->epoch_steps += divide_up(shard->count, run->settings->batch);
    return COVEY_OK;
}

static covey_status prepare(training *run, arena *memory, covey_error *error)
{
    const fit_request *request = run->request;
    const mlp_settings *settings = run->settings;
    const network_shape *shape = run->shape;
    const shard_stream *stream = request->stream;
    size_t shards = request_shard_count(request);
    run->order = ARENA_ARRAY(memory, uint32_t,
                             stream ? divide_up(stream->rows, shards) : request->chosen_count);
    run->shard_order = ARENA_ARRAY(memory, uint32_t, shards);
    for (uint32_t shard = 0; run->shard_order && shard < shards; shard++)
        run->shard_order[shard] = shard;
    TRY(request_visit_labels(request, count_steps, run, error));
    run->gradient = ARENA_ARRAY(memory, float, shape->parameter_count);
    run->best = ARENA_ARRAY(memory, float, shape->parameter_count);
    if (settings->patience > 0 && request->held_out && request->held_out->rows.rows > 0)
        run->held_out_outputs =
            ARENA_ARRAY(memory, float, request->held_out->rows.rows * shape->goal.width);
    uint64_t steps = settings->epochs * run->epoch_steps;
    TRY(adam_create(shape, settings->rate, settings->decay, steps, memory, &run->optimiser, error));

    float *parameters = run->optimiser.parameters;
    initialise_waves(run, parameters);
    for (size_t l = 0; l < shape->layer_count; l++)
        initialise_layer(run, &shape->layers[l], parameters);
    return request_priors(request, parameters + shape->layers[shape->layer_count - 1].biases,
                          error);
}

/* Puts `count` of the shard's chosen rows, drawn at random, at the start of the order. */
static void shuffle(training *run, const chosen_rows *shard, size_t count)
{
    if (!run->keeps_order)
        memcpy(run->order, shard->chosen, shard->count * sizeof *run->order);
    run->keeps_order = request_shard_count(run->request) == 1;
    for (size_t i = 0; i < count; i++)
        random_draw(&run->random, run->order, shard->count, i);
}

static covey_status learn_from_shard(void *user, const chosen_rows *shard, covey_error *error)
{
    training *run = user;
    size_t rows = shard->count;
    shuffle(run, shard, rows);
    network model = {run->shape, run->optimiser.parameters};
    for (size_t first = 0; first < rows; first += run->settings->batch) {
        network_batch batch = {.source = &shard->all,
                               .rows = run->order + first,
                               .count = size_min(rows - first, run->settings->batch),
                               .dropout = (float)run->settings->dropout,
                               .seed = random_next(&run->random)};
        TRY(run->source->compute(run->source->context, &model, &batch, run->gradient, error));
        adam_update(&run->optimiser, run->gradient);
        TRY(control_step(run->request->control, error));
        if (control_cuts_short(run->request->control))
            break;
    }
    return COVEY_OK;
}

/* Shards are dealt to be alike, so a batch from one is as good as a batch from all. */
static covey_status run_epoch(training *run, covey_error *error)
{
    size_t shards = request_shard_count(run->request);
    for (size_t i = 0; i < shards; i++) {
        size_t shard = shards > 1 ? random_draw(&run->random, run->shard_order, shards, i) : 0;
        TRY(request_visit(run->request, shard, learn_from_shard, run, error));
        if (run->optimiser.steps_taken > 0 && control_cuts_short(run->request->control))
            break;
    }
    return COVEY_OK;
}

/* On the first shard that it is given. */
static covey_status measure_importance(void *user, const chosen_rows *shard, covey_error *error)
{
    training *run = user;
    network_batch sample = {.source = &shard->all,
                            .rows = run->order,
                            .count = size_min(shard->count, IMPORTANCE_ROWS)};
    if (!run->keeps_order)
        shuffle(run, shard, sample.count);
    arena memory = {0};
    covey_status status = network_add_importance(&(network){run->shape, run->best}, &sample,
                                                 &memory, run->importance, error);
    arena_release(&memory);
    run->importance = NULL;
    return status;
}

/* Without early stopping, the latest epoch counts as the best. */
static covey_status keep_if_best(training *run, uint32_t epoch, covey_error *error)
{
    network model = {run->shape, run->optimiser.averages};
    if (run->held_out_outputs) {
        const labelled_frame *held_out = run->request->held_out;
        TRY(network_predict(&model, &local_product, &held_out->rows, run->held_out_outputs, error));
        double loss = objective_loss(run->shape->goal, run->held_out_outputs, held_out->targets,
                                     held_out->weights, held_out->rows.rows);
        if (epoch > 1 && loss >= run->best_loss)
            return COVEY_OK;
        run->best_loss = loss;
    }
    run->best_epoch = epoch;
    memcpy(run->best, model.parameters, run->shape->parameter_count * sizeof *run->best);
    return COVEY_OK;
}

static covey_status train(training *run, arena *memory, fit_result *result, covey_error *error)
{
    TRY(prepare(run, memory, error));
    for (uint32_t epoch = 1; epoch <= run->settings->epochs; epoch++) {
        TRY(run_epoch(run, error));
        TRY(keep_if_best(run, epoch, error));
        result->rounds = epoch;
        if (run->held_out_outputs && epoch - run->best_epoch >= run->settings->patience)
            break;
        if (control_cuts_short(run->request->control))
            break;
    }

    control_set_aside(run->request->control);
    network model = {run->shape, run->best};
    if (!network_is_finite(&model))
        return BAD_INPUT(error, "the MLP's weights overflowed at rate=%g. Give it a lower rate.",
                         run->settings->rate);
    run->importance = result->importance;
    for (size_t shard = 0; run->importance && shard < request_shard_count(run->request); shard++)
        TRY(request_visit(run->request, shard, measure_importance, run, error));
    return network_store(&model, result->fitted, error);
}

covey_status mlp_train(const fit_request *request, const mlp_settings *settings,
                       const network_shape *shape, const batch_source *source, arena *memory,
                       fit_result *result, covey_error *error)
{
    training run = {request, settings, shape, source, .random = {request->seed}};
    uint64_t mode = cpu_flush_subnormals();
    covey_status status = train(&run, memory, result, error);
    cpu_restore_mode(mode);
    return status;
}
