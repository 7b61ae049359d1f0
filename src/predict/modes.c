#include "src/predict/modes.h"

#include "src/predict/coded/coded.h"

#include <string.h>

static const prediction_mode *const modes[MODE_COUNT] = {
    &data_mode,
    &model_mode,
    &coded_mode,
};

void mode_list_stages(prediction *self, job_stage *rows)
{
    for (size_t i = 0; i < MODE_COUNT; i++)
        rows[i] = (job_stage){&modes[i]->stage, self};
}

covey_status mode_named(const char *name, const prediction_mode **mode, covey_error *error)
{
    for (size_t i = 0; i < MODE_COUNT; i++) {
        *mode = modes[i];
        if (strcmp((*mode)->stage.name, name) == 0)
            return COVEY_OK;
    }
    return BAD_INPUT(error, "there is no mode \"%s\". Pass --mode auto, data, model or coded.",
                     name);
}

static size_t bytes_for(const prediction *self, const prediction_mode *mode)
{
    return mode->bytes_needed(self->model, prediction_ranks(self), prediction_threads(self));
}

bool mode_fits(const prediction *self, const prediction_mode *mode)
{
    return bytes_for(self, mode) <= self->limit.bytes;
}

covey_status mode_check_memory(const prediction *self, const prediction_mode *mode,
                               covey_error *error)
{
    size_t divided = bytes_for(self, &model_mode);
    size_t coded = coded_has_work(self->model) ? bytes_for(self, &coded_mode) : SIZE_MAX;
    if (!mode) {
        mode = divided < bytes_for(self, &data_mode) ? &model_mode : &data_mode;
        mode = coded < bytes_for(self, mode) ? &coded_mode : mode;
    }
    if (!self->limit.given || mode_fits(self, mode))
        return COVEY_OK;
    const char *way_out = "Raise --memory.";
    if (divided <= self->limit.bytes)
        way_out = "Pass --mode model, which divides the model among the ranks, or raise --memory.";
    else if (coded <= self->limit.bytes)
        way_out =
            "Pass --mode coded, which divides the wide layers among the ranks, or raise --memory.";
    else if (prediction_threads(self) > 1)
        way_out = "Raise --memory, or lower --threads.";
    return BAD_INPUT(error,
                     "%s needs %s on each rank in the mode \"%s\", but --memory allows %s. %s",
                     self->model_path, memory_text((double)bytes_for(self, mode)).text,
                     mode->stage.name, memory_text((double)self->limit.bytes).text, way_out);
}
