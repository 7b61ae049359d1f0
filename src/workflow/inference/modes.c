#include "src/workflow/inference/modes.h"

#include <string.h>

static const prediction_mode *const modes[] = {
    &data_mode,
    &coded_mode,
};

const prediction_mode *mode_at(size_t index)
{
    return index < COUNT_OF(modes) ? modes[index] : NULL;
}

covey_status mode_named(const char *name, const prediction_mode **mode, covey_error *error)
{
    for (size_t i = 0; (*mode = mode_at(i)); i++)
        if (strcmp((*mode)->name, name) == 0)
            return COVEY_OK;
    return BAD_INPUT(error, "there is no mode \"%s\". Pass --mode auto, data, model or coded.",
                     name);
}
