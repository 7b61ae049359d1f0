/* The public calls on a trained model, but for those that read a table. */
#include "ensembles/inference.h"
#include "ensembles/onnx/export.h"
#include "src/base/json.h"
#include "src/job/path_guard.h"

#include <string.h>

int covey_is_model_file(const char *path)
{
    return path && model_is_file(path);
}

covey_status covey_model_load(const char *path, covey_model **model, covey_error *error)
{
    if (!path || !model)
        return BAD_INPUT(error, "covey_model_load needs a path and a place for the model");
    return model_read(path, model, error);
}

covey_status covey_model_save(const covey_model *model, const char *path, covey_error *error)
{
    if (!model || !path)
        return BAD_INPUT(error, "covey_model_save needs a model and a path");
    output_file output = {.allowed = &model->readers};
    covey_status status = path_claim(&output, FILE_MODEL, path, &(input_set){0}, error);
    if (status == COVEY_OK)
        status = model_write(model, &output.partial, error);
    if (status == COVEY_OK)
        status = output_commit(&output, error);
    output_release(&output);
    return status;
}

covey_status covey_model_export_onnx(const covey_model *model, const char *path, char **description,
                                     covey_error *error)
{
    if (!model || !path)
        return BAD_INPUT(error, "covey_model_export_onnx needs a model and a path");
    if (strcmp(path, "-") == 0)
        return BAD_INPUT(error, "the export needs a path: only predictions go to standard output");
    output_file output = {.allowed = &model->readers};
    char *metadata = NULL;
    covey_status status = path_claim(&output, FILE_ONNX, path, &(input_set){0}, error);
    if (status == COVEY_OK)
        status = onnx_export(model, &output.partial, &metadata, error);
    if (status == COVEY_OK)
        status = output_commit(&output, error);
    output_release(&output);
    if (status == COVEY_OK && description)
        *description = metadata;
    else
        covey_free(metadata);
    return status;
}

size_t covey_model_class_count(const covey_model *model)
{
    return model ? model->target.class_count : 0;
}

const char *covey_model_class_label(const covey_model *model, size_t index)
{
    return index < covey_model_class_count(model) ? model->target.labels[index] : NULL;
}

size_t covey_model_quantile_count(const covey_model *model)
{
    return model ? model->target.quantile_count : 0;
}

double covey_model_quantile(const covey_model *model, size_t index)
{
    return index < covey_model_quantile_count(model) ? model->target.quantiles[index] : NAN;
}

size_t covey_model_decide(const covey_model *model, const double *probabilities)
{
    return model && probabilities ? inference_best_class(model, probabilities) : 0;
}

covey_status covey_model_describe(const covey_model *model, char **description, covey_error *error)
{
    if (!model || !description)
        return BAD_INPUT(error, "covey_model_describe needs a model and a place for the text");
    return json_hand_over(model_describe(model), description, error);
}

void covey_model_free(covey_model *model)
{
    model_free(model);
}
