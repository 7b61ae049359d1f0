#ifndef COVEY_ENSEMBLES_FAST_EXP_H
#define COVEY_ENSEMBLES_FAST_EXP_H

#include <stdint.h>
#include <string.h>

/* e^x to within 3e-7 relative, for x clamped to [-80, 80]. Unlike expf it has no branches, so loops
 * that call it vectorise, and it gives the same bits with any C library. */
static inline float fast_exp(float x)
{
    x = x > -80.0F ? x : -80.0F;
    x = x < 80.0F ? x : 80.0F;
    int32_t exponent = (int32_t)(x * 1.44269504F + 127.5F); /* biased, so truncation rounds */
    float doublings = (float)(exponent - 127);
    float r = (x - doublings * 0.693359375F) + doublings * 2.12194440e-4F; /* ln 2 in two parts */
    float series = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720));
    series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * series)));
    uint32_t bits = (uint32_t)exponent << 23;
    float power_of_two;
    memcpy(&power_of_two, &bits, sizeof bits);
    return series * power_of_two;
}

#endif
