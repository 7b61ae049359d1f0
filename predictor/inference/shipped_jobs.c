#include "predictor/inference/mode_forecast.h"

#include "src/base/sizes.h"

static const recorded_job jobs[] = {
#include "predictor/inference/shipped_jobs.inc"
};

job_records shipped_jobs(void)
{
    return (job_records){jobs, COUNT_OF(jobs)};
}
