#include "coding/algebra/circle.h"

#include <math.h>

double complex circle_point(double steps, size_t period)
{
    double turn = (double)period;
    double angle = 2 * M_PI * (steps - turn * rint(steps / turn)) / turn;
    return cos(angle) + I * sin(angle);
}

static size_t greatest_common_divisor(size_t a, size_t b)
{
    while (b != 0) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

size_t circle_scatter(size_t index, size_t count)
{
    const double golden_section = 0.381966;
    size_t stride = (size_t)lround(golden_section * (double)count);
    while (greatest_common_divisor(stride, count) != 1)
        stride++;
    return index * stride % count;
}

double circle_extra_position(size_t share, size_t count)
{
    /* Each further lap is offset by its number's binary digits, mirrored: 1/2, 1/4, 3/4, 1/8... */
    double offset = 0, digit = 1;
    for (size_t lap = share / count; lap > 0; lap /= 2) {
        digit /= 2;
        offset += digit * (double)(lap % 2);
    }
    return (double)circle_scatter(share % count, count) + offset;
}
