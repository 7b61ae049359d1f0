/* Points on the unit circle, where interpolation is well conditioned. */
#ifndef COVEY_ALGEBRA_CIRCLE_H
#define COVEY_ALGEBRA_CIRCLE_H

#include <complex.h>
#include <stddef.h>

/* The point `steps` around a circle of `period` steps. Whole turns are taken off exactly, so high
 * powers of a point are as accurate as the point. */
double complex circle_point(double steps, size_t period);

/* A permutation of [0, count) that puts neighbours far apart. Neighbouring ranks share a node and
 * lag together, and a gap of neighbouring points is the worst to interpolate across. */
size_t circle_scatter(size_t index, size_t count);

/* Where share number `share` lies when the first `count` have the whole steps: ever finer between
 * them. Needs share >= count. */
double circle_extra_position(size_t share, size_t count);

#endif
