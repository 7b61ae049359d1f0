/* The kind "mlp": a multilayer perceptron, trained on one thread. */
#include "ensembles/dense/backward.h"
#include "ensembles/dense/epochs.h"
#include "ensembles/onnx/dense.h"
#include "src/base/sizes.h"

#include <math.h>

static const mlp_settings defaults = {
    .hidden = {3, {128, 128, 128}},
    .embed = 8,
    .patience = 32,
    .rate = 0.015,
    .decay = 0.05,
    .dropout = 0.1,
    .frequency = 20,
};

static const setting settings[] = {
    {"hidden", SETTING_LAYERS, offsetof(mlp_settings, hidden), 1, LAYER_WIDTH_LIMIT, NULL},
    {"epochs", SETTING_WHOLE, offsetof(mlp_settings, epochs), 0, 100000, NULL},
    {"batch", SETTING_WHOLE, offsetof(mlp_settings, batch), 0, 65536, NULL},
    {"embed", SETTING_WHOLE, offsetof(mlp_settings, embed), 0, WAVE_LIMIT, NULL},
    {"patience", SETTING_WHOLE, offsetof(mlp_settings, patience), 0, 100000, NULL},
    {"rate", SETTING_REAL, offsetof(mlp_settings, rate), 1e-6, 0.1, NULL},
    {"decay", SETTING_REAL, offsetof(mlp_settings, decay), 0, 100, NULL},
    {"dropout", SETTING_REAL, offsetof(mlp_settings, dropout), 0, 0.9, NULL},
    {"frequency", SETTING_REAL, offsetof(mlp_settings, frequency), 0, 100, NULL},
};

static covey_status compute_locally(void *pass, const network *model, const network_batch *batch,
                                    float *gradient, covey_error *error)
{
    (void)error;
    network_gradient(model, batch, pass, gradient);
    return COVEY_OK;
}

static covey_status fit_within(const fit_request *request, arena *memory, fit_result *result,
                               covey_error *error)
{
    mlp_settings chosen =
        mlp_settings_for(request->settings, request->posed, request->chosen_count);
    network_shape shape;
    network_pass pass;
    TRY(network_shape_create(request->posed, &chosen.hidden, chosen.embed, memory, &shape, error));
    TRY(network_pass_create(&shape, chosen.batch, memory, &pass, error));
    batch_source source = {compute_locally, &pass};
    return mlp_train(request, &chosen, &shape, &source, memory, result, error);
}

static covey_status fit(const fit_request *request, fit_result *result, covey_error *error)
{
    arena memory = {0};
    covey_status status = fit_within(request, &memory, result, error);
    arena_release(&memory);
    return status;
}

static covey_status predict(const void *model, const frame *rows, float *outputs,
                            covey_error *error)
{
    return network_predict(model, &local_product, rows, outputs, error);
}

/* Seconds in training for one multiply-add in a product, for a row, for each of its inputs and
 * units, and for one parameter's update, on one machine; the time model learns what they leave. */
static const double PRODUCT_SECONDS = 1.3e-11, ROW_SECONDS = 9e-8, INPUT_SECONDS = 1.4e-9,
                    UNIT_SECONDS = 1.7e-9, UPDATE_SECONDS = 8e-10;

static fit_cost cost(const void *given, const fit_shape *sizes)
{
    mlp_settings chosen = mlp_settings_for(given, sizes->posed, sizes->chosen_rows);
    network_shape shape = network_sizes(sizes->posed, &chosen.hidden, chosen.embed);
    const dense_layer *first = &shape.layers[0];
    double parameters = (double)shape.parameter_count, rows = (double)sizes->chosen_rows;
    double checked_rows = chosen.patience > 0 ? (double)sizes->held_out_rows : 0;

    double weights = (double)network_group_size(&shape, GROUP_WEIGHTS);
    double skipped = (double)((first->inputs - shape.learned_inputs) * first->outputs);
    double inputs = (double)first->inputs, units = (double)network_group_size(&shape, GROUP_BIASES);
    double signals = inputs + units, passes = inputs * INPUT_SECONDS + units * UNIT_SECONDS;
    double predicting = ROW_SECONDS + weights * PRODUCT_SECONDS + passes / 3;
    double learning = ROW_SECONDS + (3 * weights - skipped) * PRODUCT_SECONDS + passes;
    double ordered_rows = sizes->streamed_rows ? (double)sizes->streamed_rows : rows;
    return (fit_cost){
        .rounds = chosen.epochs,
        .may_stop_early = checked_rows > 0 && chosen.patience < chosen.epochs,
        .round_steps = ceil(rows / chosen.batch),
        .round_seconds = rows * (learning + parameters * UPDATE_SECONDS / chosen.batch) +
                         checked_rows * predicting,
        .fixed_seconds = parameters * 6e-8 + IMPORTANCE_ROWS * learning +
                         (double)sizes->held_out_rows * predicting,
        .fitted_bytes = sizeof(float) * parameters,
        .has_fixed_size = true,
        .peak_bytes =
            sizeof(float) * (7 * parameters + 3 * signals * (chosen.batch + IMPORTANCE_ROWS) +
                             ordered_rows + checked_rows * (double)shape.goal.width),
    };
}

static network_outline outline_network(const void *given, const problem *posed)
{
    mlp_settings chosen = mlp_settings_for(given, posed, 1);
    return (network_outline){chosen.hidden, chosen.embed};
}

/* The constants are seconds: for a multiply-add, a row, a cell, an input and a unit. */
static member_cost prediction_cost(const void *given, const problem *posed, double fitted_bytes)
{
    (void)fitted_bytes;
    network_outline outline = outline_network(given, posed);
    network_shape shape = network_sizes(posed, &outline.hidden, outline.waves_per_number);
    return (member_cost){.products = (double)network_group_size(&shape, GROUP_WEIGHTS) * 1.65e-11,
                         .rest = 2e-8 + (double)posed->features.count * 3e-9 +
                                 (double)shape.layers[0].inputs * 7e-9 +
                                 (double)network_group_size(&shape, GROUP_BIASES) * 7.5e-9};
}

static void draw_network(practice_draft *spec)
{
    double width = 16 * round(random_between(spec->random, 2, 24));
    practice_layers(spec, "hidden", width, 1 + random_below(spec->random, 3));
    practice_real(spec, "rate", 0.004, 0.025);
    practice_set(spec, "dropout", (double)random_below(spec->random, 4) / 20);
    if (practice_one_in(spec, 3))
        practice_set(spec, "embed", 0);
    if (practice_one_in(spec, 4))
        practice_set(spec, "batch", 32 << random_below(spec->random, 5));
}

static void draw_fixed_network(practice_draft *spec)
{
    draw_network(spec);
    practice_whole(spec, "epochs", 2, 32);
    if (practice_one_in(spec, 2))
        practice_set(spec, "patience", 0);
}

static void draw_patient_network(practice_draft *spec)
{
    draw_network(spec);
    double patience = practice_whole(spec, "patience", 2, 32);
    practice_whole(spec, "epochs", 1.5 * patience, 100);
}

static const char *distributed_method(const void *given)
{
    (void)given;
    return "coded gradients";
}

const learner_kind mlp_kind = {
    .name = "mlp",
    .version = 3,
    .settings = settings,
    .setting_count = COUNT_OF(settings),
    .defaults = &defaults,
    .settings_size = sizeof defaults,
    .fit = fit,
    .load = network_load,
    .predict = predict,
    .cost = cost,
    .prediction_cost = prediction_cost,
    .product_share = 0.6,
    .practice = {draw_fixed_network, draw_patient_network},
    .onnx = onnx_network,
    .rounds_setting = "epochs",
    .streams = true,
    .distributed_defaults = &defaults,
    .distributed_method = distributed_method,
    .outline_network = outline_network,
};
