/* Each vector kernel against its formula in double, at a length that leaves a remainder. */
#include "ensembles/dense/adam.h"
#include "ensembles/dense/kernels.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { LENGTH = 1003 };

typedef struct {
    float at[LENGTH];
} vector;

static vector draw(uint64_t seed, double deviation)
{
    random_stream random = {seed};
    vector drawn;
    for (size_t i = 0; i < LENGTH; i++)
        drawn.at[i] = (float)(deviation * random_normal(&random));
    return drawn;
}

static void assert_near(double found, double wanted, double tolerance)
{
    if (!(fabs(found - wanted) <= tolerance * (1 + fabs(wanted))))
        fail_msg("found %.9g, wanted %.9g", found, wanted);
}

static double silu(double x)
{
    return x / (1 + exp(-x));
}

static void clipping_follows_its_formula(void **state)
{
    (void)state;
    double numbers[LENGTH], centres[LENGTH], factors[LENGTH];
    vector clipped;
    for (size_t i = 0; i < LENGTH; i++) {
        centres[i] = 1e9 + (double)i;
        factors[i] = 0.25;
        numbers[i] = i % 7 == 3 ? NAN : centres[i] + (double)i - 500;
    }
    dense_kernels.scale_and_clip(numbers, centres, factors, LENGTH, clipped.at);
    for (size_t i = 0; i < LENGTH; i++) {
        double z = i % 7 == 3 ? 0 : fmin(fmax((double)i / 4 - 125, -100), 100);
        assert_near(clipped.at[i], z / sqrt(1 + pow(z / 3, 2)), 1e-6);
    }
}

static void bytes_are_clipped_to_the_same_bits(void **state)
{
    (void)state;
    uint8_t bytes[LENGTH];
    double numbers[LENGTH], centres[LENGTH], factors[LENGTH];
    vector from_bytes, from_numbers;
    for (size_t i = 0; i < LENGTH; i++) {
        numbers[i] = bytes[i] = (uint8_t)(i * 37);
        centres[i] = (double)i / 5;
        factors[i] = 7 / ((double)i + 1);
    }
    dense_kernels.scale_and_clip_bytes(bytes, centres, factors, LENGTH, from_bytes.at);
    dense_kernels.scale_and_clip(numbers, centres, factors, LENGTH, from_numbers.at);
    assert_memory_equal(from_bytes.at, from_numbers.at, sizeof from_bytes.at);
}

static void waves_are_sines(void **state)
{
    (void)state;
    vector sources = draw(1, 1), frequencies = draw(2, 2), phases = draw(3, 1), waves, slopes;
    dense_kernels.waves(sources.at, frequencies.at, phases.at, LENGTH, waves.at, slopes.at);
    for (size_t i = 0; i < LENGTH; i++) {
        double angle = 2 * M_PI * ((double)frequencies.at[i] * sources.at[i] + phases.at[i]);
        assert_near(waves.at[i], sin(angle), 1e-5);
        assert_near(slopes.at[i], 2 * M_PI * cos(angle), 1e-4);
    }
}

static void activations_are_silu_and_drop_the_right_share(void **state)
{
    (void)state;
    vector sums = draw(1, 30), biases = draw(2, 1), plain = sums, dropped = sums, slopes;
    dense_kernels.activate(plain.at, biases.at, LENGTH);
    dense_kernels.activate_and_drop(dropped.at, biases.at, LENGTH, 0.25F, 7, slopes.at);
    size_t zeros = 0;
    for (size_t i = 0; i < LENGTH; i++) {
        double x = sums.at[i] + biases.at[i], boost = dropped.at[i] == 0 ? 0 : 4.0 / 3;
        assert_near(plain.at[i], silu(x), 1e-6);
        assert_near(dropped.at[i], boost * silu(x), 1e-6);
        assert_near(slopes.at[i], boost * (silu(x + 1e-5) - silu(x - 1e-5)) / 2e-5, 1e-5);
        zeros += boost == 0;
    }
    assert_in_range(zeros, 205, 295);
}

static void sums_and_products_are_exact(void **state)
{
    (void)state;
    vector a = draw(1, 1), b = draw(2, 1), c = draw(3, 1);
    vector product = a, sum = a, mixed = a, by_frequency = a, by_phase = a;
    dense_kernels.multiply(product.at, b.at, LENGTH);
    dense_kernels.add(sum.at, b.at, LENGTH);
    dense_kernels.add_products(mixed.at, b.at, c.at, LENGTH);
    dense_kernels.wave_gradients(b.at, a.at, c.at, LENGTH, by_frequency.at, by_phase.at);
    for (size_t i = 0; i < LENGTH; i++) {
        assert_true(product.at[i] == a.at[i] * b.at[i]);
        assert_true(sum.at[i] == a.at[i] + b.at[i]);
        assert_true(mixed.at[i] == a.at[i] + b.at[i] * c.at[i]);
        assert_true(by_phase.at[i] == mixed.at[i]);
        assert_true(by_frequency.at[i] == a.at[i] + b.at[i] * c.at[i] * a.at[i]);
    }
}

static void adam_follows_its_formula(void **state)
{
    (void)state;
    vector gradient = draw(1, 1), start = draw(2, 1), parameters = start, averages = start;
    vector means = {0}, squares = {0};
    for (int i = 0; i < 2; i++)
        dense_kernels.adam((adam_step){0.1F, 0.5F, 0.25F}, gradient.at, LENGTH, means.at,
                           squares.at, parameters.at, averages.at);
    for (size_t i = 0; i < LENGTH; i++) {
        double g = gradient.at[i], parameter = start.at[i], average = parameter;
        for (int step = 1; step <= 2; step++) {
            double mean = (1 - pow(0.9, step)) * g, square = (1 - pow(0.95, step)) * g * g;
            parameter = 0.5 * parameter - 0.1 * mean / (sqrt(square) + 1e-8);
            average = 0.75 * average + 0.25 * parameter;
        }
        assert_near(parameters.at[i], parameter, 1e-6);
        assert_near(averages.at[i], average, 1e-6);
    }
}

/* Under a steady gradient, an average over h steps trails the parameter by h steps' movement. */
static void a_sampled_average_trails_by_its_horizon(void **state)
{
    (void)state;
    enum { STEPS = 2000, HORIZON = STEPS / 20 };
    network_shape shape = {.group_starts = {[GROUP_COUNT] = 1}, .parameter_count = 1};
    arena memory = {0};
    adam optimiser;
    assert_int_equal(adam_create(&shape, 0.01, 0, STEPS, &memory, &optimiser, NULL), COVEY_OK);
    double average = 0;
    for (int step = 1; step <= STEPS / 2; step++) {
        adam_update(&optimiser, &(float){-1});
        average += (optimiser.parameters[0] - average) / fmin((step + 3) / 4.0, HORIZON);
    }
    assert_near(optimiser.parameters[0] - optimiser.averages[0], optimiser.parameters[0] - average,
                0.02);
    arena_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clipping_follows_its_formula),
        cmocka_unit_test(bytes_are_clipped_to_the_same_bits),
        cmocka_unit_test(waves_are_sines),
        cmocka_unit_test(activations_are_silu_and_drop_the_right_share),
        cmocka_unit_test(sums_and_products_are_exact),
        cmocka_unit_test(adam_follows_its_formula),
        cmocka_unit_test(a_sampled_average_trails_by_its_horizon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
