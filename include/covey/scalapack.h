/* For ScaLAPACK programs: pdgemm and psgemm, computed by covey_matmul().
 *
 * Each rank writes its blocks of A and B to scratch files, the coded product runs on those, and
 * each rank reads its blocks of C back.
 *
 * What it survives: a rank that is slow, or pauses, does not hold up the arithmetic.
 * What it can't: a rank holds the only copy of its blocks of A and B, and only it can take in its
 * blocks of C. So the call waits for every rank at its start and at its end, and a rank that stays
 * frozen stops it, just as it stops pdgemm.
 * What it costs: A, B and C pass through a file system that all ranks share, a rank holds its part
 * of C twice, and a code does redundant arithmetic. Among healthy ranks, expect no gain over
 * pdgemm.
 */
#ifndef COVEY_SCALAPACK_H
#define COVEY_SCALAPACK_H

#include <covey/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/* sub(C) = alpha op(sub(A)) op(sub(B)) + beta sub(C). Collective.
 *
 * The arguments from `transa` to `descc` are pdgemm's, with the scalars by value: offsets count
 * from 1, and C is not read if beta is 0. Unlike in other collective calls, every rank's count. The
 * matrices may have different block sizes and grids, within the context's ranks. A rank outside a
 * matrix's grid passes NULL for its descriptor, or one whose context is -1.
 *
 * The root's options are those of covey_matmul(), but for the transpositions. "scratch" names the
 * folder for the files, and is the working folder by default.
 *
 * On failure every rank gets the same status and message. C is then untouched.
 */
COVEY_API covey_status covey_pdgemm(covey_context *context, char transa, char transb, int m, int n,
                                    int k, double alpha, const double *a, int ia, int ja,
                                    const int *desca, const double *b, int ib, int jb,
                                    const int *descb, double beta, double *c, int ic, int jc,
                                    const int *descc, const covey_options *options,
                                    covey_error *error);

/* As above, in single precision. */
COVEY_API covey_status covey_psgemm(covey_context *context, char transa, char transb, int m, int n,
                                    int k, float alpha, const float *a, int ia, int ja,
                                    const int *desca, const float *b, int ib, int jb,
                                    const int *descb, float beta, float *c, int ic, int jc,
                                    const int *descc, const covey_options *options,
                                    covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
