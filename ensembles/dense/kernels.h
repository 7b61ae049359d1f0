/* The passes of an MLP between its matrix products. Each reads its arrays once, and vectorises.
 * Matrices hold row after row, and no two arguments overlap. */
#ifndef COVEY_ENSEMBLES_DENSE_KERNELS_H
#define COVEY_ENSEMBLES_DENSE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#define ADAM_BETA1 0.9F
#define ADAM_BETA2 0.95F
#define ADAM_EPSILON 1e-8F

typedef struct {
    float rate;      /* with Adam's corrections for its first steps */
    float retained;  /* the share of a parameter that weight decay leaves */
    float averaging; /* the weight of the new parameter in its running average, or 0 to skip that */
} adam_step;

typedef struct {
    /* z / sqrt(1 + (z / 3)^2), where z is a number as the encoder would scale it: nearly z within
     * the quartiles, and never beyond 3. */
    void (*scale_and_clip)(const double *numbers, const double *centres, const double *factors,
                           size_t count, float *clipped);
    void (*scale_and_clip_bytes)(const uint8_t *numbers, const double *centres,
                                 const double *factors, size_t count, float *clipped);

    /* sin(2 pi (frequency * source + phase)), and its derivative by the phase. */
    void (*waves)(const float *sources, const float *frequencies, const float *phases, size_t count,
                  float *waves, float *slopes);

    /* Adds one row's share to the gradients of the frequencies and phases. */
    void (*wave_gradients)(const float *by_wave, const float *sources, const float *slopes,
                           size_t count, float *by_frequency, float *by_phase);

    /* Replaces each unit u of a row with SiLU(u + bias). */
    void (*activate)(float *units, const float *biases, size_t count);

    /* The same for training: drops a share of the units, chosen by `key`, scales the others up to
     * make good the loss, and keeps the derivative of each result. */
    void (*activate_and_drop)(float *units, const float *biases, size_t count, float dropout,
                              uint32_t key, float *slopes);

    /* values *= factors */
    void (*multiply)(float *values, const float *factors, size_t count);

    /* sums += values */
    void (*add)(float *sums, const float *values, size_t count);

    /* sums += left * right */
    void (*add_products)(float *sums, const float *left, const float *right, size_t count);

    /* One step of AdamW, and of the running average of the parameters. */
    void (*adam)(adam_step step, const float *gradient, size_t count, float *means, float *squares,
                 float *parameters, float *averages);
} dense_kernel_table;

/* A table, because functions that are cloned for each kind of CPU must be static. */
extern const dense_kernel_table dense_kernels;

#endif
