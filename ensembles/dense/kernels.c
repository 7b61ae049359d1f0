#include "ensembles/dense/kernels.h"

#include "ensembles/dense/encoder.h"
#include "ensembles/fast_exp.h"
#include "src/base/cpu.h"

#include <math.h>

/* As VECTORISED, and for AVX-512 too: these passes run between products that use it anyway. */
#ifdef HAVE_TARGET_CLONES
#define WIDELY_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDELY_VECTORISED
#endif

/* Bounding after the rounding to float gives the same bits as before it, in half the vectors. */
ALWAYS_INLINE void clip_smoothly(float *values, size_t count)
{
    const float limit = (float)SCALED_LIMIT;
    for (size_t i = 0; i < count; i++) {
        float z = isnan(values[i]) ? 0 : values[i];
        z = z > -limit ? z : -limit;
        z = z < limit ? z : limit;
        values[i] = z / sqrtf(1 + z * z * (1.0F / 9));
    }
}

WIDELY_VECTORISED static void scale_and_clip(const double *restrict numbers,
                                             const double *restrict centres,
                                             const double *restrict factors, size_t count,
                                             float *restrict clipped)
{
    for (size_t i = 0; i < count; i++)
        clipped[i] = (float)((numbers[i] - centres[i]) * factors[i]);
    clip_smoothly(clipped, count);
}

WIDELY_VECTORISED static void scale_and_clip_bytes(const uint8_t *restrict numbers,
                                                   const double *restrict centres,
                                                   const double *restrict factors, size_t count,
                                                   float *restrict clipped)
{
    for (size_t i = 0; i < count; i++)
        clipped[i] = (float)((numbers[i] - centres[i]) * factors[i]);
    clip_smoothly(clipped, count);
}

WIDELY_VECTORISED static void waves(const float *restrict sources,
                                    const float *restrict frequencies, const float *restrict phases,
                                    size_t count, float *restrict waves, float *restrict slopes)
{
    const float pi = (float)M_PI, rounder = 0x1.8p23F; /* adding it leaves no bits for a fraction */
    for (size_t i = 0; i < count; i++) {
        float turns = frequencies[i] * sources[i] + phases[i];
        /* Half the angle is within pi/2 of zero, where short Taylor series err by under 4e-6. */
        float half = pi * (turns - ((turns + rounder) - rounder)), q = half * half;
        float sine =
            half *
            (1 - q * (1.0F / 6 - q * (1.0F / 120 - q * (1.0F / 5040 - q * (1.0F / 362880)))));
        float cosine =
            1 - q * (0.5F - q * (1.0F / 24 -
                                 q * (1.0F / 720 - q * (1.0F / 40320 - q * (1.0F / 3628800)))));
        waves[i] = 2 * sine * cosine;
        slopes[i] = 2 * pi * (2 * cosine * cosine - 1);
    }
}

WIDELY_VECTORISED static void wave_gradients(const float *restrict by_wave,
                                             const float *restrict sources,
                                             const float *restrict slopes, size_t count,
                                             float *restrict by_frequency, float *restrict by_phase)
{
    for (size_t i = 0; i < count; i++) {
        float by_turns = by_wave[i] * slopes[i];
        by_phase[i] += by_turns;
        by_frequency[i] += by_turns * sources[i];
    }
}

WIDELY_VECTORISED static void activate(float *restrict units, const float *restrict biases,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float sum = units[i] + biases[i];
        units[i] = sum / (1 + fast_exp(-sum));
    }
}

/* 24 random bits from a counter. Unlike a stream, this has no chain from one unit to the next. */
static inline int32_t unit_lot(uint32_t key, uint32_t unit)
{
    uint32_t bits = key + unit * 0x9e3779b9U;
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
    return (int32_t)(((bits ^ (bits >> 13)) * 0xc2b2ae35U) >> 8);
}

WIDELY_VECTORISED static void activate_and_drop(float *restrict units, const float *restrict biases,
                                                size_t count, float dropout, uint32_t key,
                                                float *restrict slopes)
{
    int32_t lowest_kept = (int32_t)(dropout * 0x1p24F);
    float boost = 1 / (1 - dropout);
    /* One loop would be a chain of dependent steps too long for the processor to overlap. */
    for (size_t i = 0; i < count; i++)
        slopes[i] = fast_exp(-(units[i] + biases[i]));
    for (uint32_t i = 0; i < (uint32_t)count; i++) {
        float sum = units[i] + biases[i];
        float gate = 1 / (1 + slopes[i]);
        float kept = gate * (unit_lot(key, i) >= lowest_kept ? boost : 0);
        units[i] = kept * sum;
        slopes[i] = kept * (1 + sum * (1 - gate));
    }
}

WIDELY_VECTORISED static void multiply(float *restrict values, const float *restrict factors,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] *= factors[i];
}

WIDELY_VECTORISED static void add(float *restrict sums, const float *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += values[i];
}

WIDELY_VECTORISED static void add_products(float *restrict sums, const float *restrict left,
                                           const float *restrict right, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += left[i] * right[i];
}

WIDELY_VECTORISED static void adam(adam_step step, const float *restrict gradient, size_t count,
                                   float *restrict means, float *restrict squares,
                                   float *restrict parameters, float *restrict averages)
{
    for (size_t i = 0; i < count; i++) {
        means[i] = ADAM_BETA1 * means[i] + (1 - ADAM_BETA1) * gradient[i];
        squares[i] = ADAM_BETA2 * squares[i] + (1 - ADAM_BETA2) * gradient[i] * gradient[i];
        parameters[i] = step.retained * parameters[i] -
                        step.rate * means[i] / (sqrtf(squares[i]) + ADAM_EPSILON);
        if (step.averaging > 0)
            averages[i] += step.averaging * (parameters[i] - averages[i]);
    }
}

const dense_kernel_table dense_kernels = {
    .scale_and_clip = scale_and_clip,
    .scale_and_clip_bytes = scale_and_clip_bytes,
    .waves = waves,
    .wave_gradients = wave_gradients,
    .activate = activate,
    .activate_and_drop = activate_and_drop,
    .multiply = multiply,
    .add = add,
    .add_products = add_products,
    .adam = adam,
};
