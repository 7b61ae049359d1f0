/* A matrix that stays on the ranks, to be applied many times without waiting for slow ones. */
#ifndef COVEY_OPERATOR_H
#define COVEY_OPERATOR_H

#include <covey/context.h>
#include <covey/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct covey_operator covey_operator;

/* The caller's work, such as an iterative solver. `a` is borrowed for the call. Its status, and the
 * message that it leaves in `error`, which is never NULL, become those of the job. */
typedef covey_status (*covey_operator_function)(covey_operator *a, void *user, covey_error *error);

/* Encodes `matrix` over the ranks, and calls `function` on the root while the others serve it.
 * Collective. The function must start no other job on the context.
 *
 * Reads the options "tolerate", "threads", "transpose-a", "trace" and "scratch". A matrix that
 * holds NaN or infinity is refused. On failure every responsive rank gets the same status and
 * message. */
COVEY_API covey_status covey_operator_run(covey_context *context, const covey_matrix *matrix,
                                          const covey_options *options,
                                          covey_operator_function function, void *user,
                                          covey_error *error);

/* y = A x, for arrays of one or more columns, which may overlap. The arithmetic has the precision
 * of A. Only from the thread that runs the function.
 *
 * Shapes that don't match, and NaN or infinity in `x`, are refused with COVEY_BAD_INPUT. That
 * leaves `y` untouched and the operator usable. */
COVEY_API covey_status covey_operator_apply(covey_operator *a, const covey_matrix *x,
                                            covey_matrix *y, covey_error *error);

/* As above, with the transpose of A. The first call encodes that, which takes as much time and
 * memory as A did. */
COVEY_API covey_status covey_operator_apply_transpose(covey_operator *a, const covey_matrix *x,
                                                      covey_matrix *y, covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
