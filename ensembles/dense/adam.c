#include "ensembles/dense/adam.h"

#include "ensembles/dense/kernels.h"

#include <math.h>

/* Shares of all steps: the rate rises for the first, and the average looks back over the second. */
static const double WARM_UP = 0.05, AVERAGED = 0.05;

/* An average over at least this many steps takes in only one step of each interval. */
enum { SAMPLING_HORIZON = 32, SAMPLING_INTERVAL = 4 };

/* Scales and frequencies have far further to go than a weight has. */
static const double group_rates[GROUP_COUNT] = {
    [GROUP_FREQUENCIES] = 10, [GROUP_PHASES] = 1,  [GROUP_EMBEDDINGS] = 1,
    [GROUP_LOG_SCALES] = 10,  [GROUP_WEIGHTS] = 1, [GROUP_BIASES] = 1,
};

covey_status adam_create(const network_shape *shape, double rate, double decay, uint64_t step_count,
                         arena *memory, adam *optimiser, covey_error *error)
{
    *optimiser = (adam){
        .shape = shape,
        .rate = rate,
        .decay = decay,
        .step_count = step_count,
        .parameters = ARENA_ARRAY(memory, float, shape->parameter_count),
        .averages = ARENA_ARRAY(memory, float, shape->parameter_count),
        .means = ARENA_ARRAY(memory, float, shape->parameter_count),
        .squares = ARENA_ARRAY(memory, float, shape->parameter_count),
    };
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

/* Up in a straight line, and down in another. */
static double scheduled_rate(const adam *optimiser)
{
    double progress = ((double)optimiser->steps_taken - 0.5) / (double)optimiser->step_count;
    return optimiser->rate * fmin(progress / WARM_UP, (1 - progress) / (1 - WARM_UP));
}

/* An update is bound by memory traffic, and a long average loses nothing by sampling the steps. */
static double averaging_weight(const adam *optimiser)
{
    double horizon =
        fmin(((double)optimiser->steps_taken + 3) / 4, AVERAGED * (double)optimiser->step_count);
    if (horizon < SAMPLING_HORIZON)
        return 1 / fmax(horizon, 1);
    return optimiser->steps_taken % SAMPLING_INTERVAL == 0 ? SAMPLING_INTERVAL / horizon : 0;
}

void adam_update(adam *optimiser, const float *gradient)
{
    double taken = (double)++optimiser->steps_taken;
    double rate = scheduled_rate(optimiser);
    double correction = sqrt(1 - pow(ADAM_BETA2, taken)) / (1 - pow(ADAM_BETA1, taken));
    float averaging = (float)averaging_weight(optimiser);
    for (parameter_group group = 0; group < GROUP_COUNT; group++) {
        bool decays = group == GROUP_WEIGHTS || group == GROUP_EMBEDDINGS;
        adam_step step = {.rate = (float)(rate * group_rates[group] * correction),
                          .retained = decays ? (float)exp(-rate * optimiser->decay) : 1,
                          .averaging = averaging};
        size_t start = optimiser->shape->group_starts[group];
        dense_kernels.adam(step, gradient + start, network_group_size(optimiser->shape, group),
                           optimiser->means + start, optimiser->squares + start,
                           optimiser->parameters + start, optimiser->averages + start);
    }
}
