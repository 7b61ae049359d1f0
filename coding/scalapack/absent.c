/* In place of this folder, in a build without MPI. */
#include "coding/scalapack/cholesky.h"

covey_status cholesky_solve_ridge(covey_context *context, const ridge_problem *problem,
                                  double *coefficients, covey_error *error)
{
    (void)context, (void)problem, (void)coefficients;
    return BAD_INPUT(error,
                     "solver=cholesky needs ScaLAPACK, and this Covey was built without MPI");
}
