/* Matrix products over the ranks of a context, which don't wait for slow ranks. */
#ifndef COVEY_MATMUL_H
#define COVEY_MATMUL_H

#include <covey/context.h>
#include <covey/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Computes c = a b. Collective. Each matrix is a dataset or an array of the root's.
 *
 * It reads the options "code", "split", "tolerate", "transpose-a", "transpose-b", "threads",
 * "scratch", "trace" and "no-trace", and for the code "auto" those that limit a plan. The
 * arithmetic is float32 if both operands are, and otherwise float64. Operands that are arrays reach
 * the other ranks through scratch files.
 *
 * If `c` is a dataset, "/C" unless its path names one, then its file is replaced whole or not at
 * all, and a file that holds anything else is refused. If `c` is an array, it must have the
 * product's shape and overlap neither operand, and after a failure its content is unspecified.
 *
 * On failure every responsive rank gets the same status and message.
 */
COVEY_API covey_status covey_matmul(covey_context *context, const covey_matrix *a,
                                    const covey_matrix *b, covey_matrix *c,
                                    const covey_options *options, covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
