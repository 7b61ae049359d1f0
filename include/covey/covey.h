/* The whole interface of libcovey. */
#ifndef COVEY_COVEY_H
#define COVEY_COVEY_H

#include <covey/calibrate.h>
#include <covey/compact.h>
#include <covey/context.h>
#include <covey/core.h>
#include <covey/jobs.h>
#include <covey/matrix.h>
#include <covey/model.h>
#include <covey/operator.h>
#include <covey/plan.h>
#include <covey/predictor.h>
#include <covey/profile.h>
#include <covey/report.h>
#include <covey/serve.h>
#include <covey/table.h>

#ifndef COVEY_WITHOUT_MPI
#include <covey/matmul.h>
#include <covey/scalapack.h>
#endif

#endif
