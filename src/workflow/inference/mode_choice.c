#include "src/workflow/inference/modes.h"

covey_status mode_choose(prediction *self, const prediction_mode **mode, covey_error *error)
{
    (void)self;
    (void)error;
    *mode = &data_mode;
    return COVEY_OK;
}
