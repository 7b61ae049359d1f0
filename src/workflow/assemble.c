#include "src/workflow/assemble.h"

#include "ensembles/combiner.h"

#include <string.h>

/* Each row gets the outputs of the fit that held it out. */
static const float *out_of_fold_outputs(const training_shard *shard, const roster_fit *fits,
                                        size_t width, arena *memory)
{
    float *outputs = ARENA_ARRAY(memory, float, shard->labels.rows *width);
    size_t *taken = ARENA_ARRAY(memory, size_t, shard->folds.count);
    for (size_t row = 0; !memory->failed && row < shard->labels.rows; row++) {
        size_t fold = shard->folds.fold[row];
        if (shard->labels.weights[row] > 0)
            memcpy(outputs + row * width, fits[fold].outcome.outputs + taken[fold]++ * width,
                   width * sizeof *outputs);
    }
    return outputs;
}

static covey_status gather_predictions(training_data *data, const roster *list, arena *memory,
                                       held_out_predictions *held_out, covey_error *error)
{
    const float **outputs = ARENA_ARRAY(memory, const float *, list->member_count);
    if (!outputs)
        return NO_MEMORY(error);
    const training_shard *folded = NULL;
    if (list->members[0].fit_count > 1)
        TRY(training_data_borrow_shard(data, 0, &folded, error));
    objective goal = data->design.posed.goal;
    for (size_t i = 0; i < list->member_count; i++) {
        const roster_fit *fits = &list->fits[list->members[i].first_fit];
        outputs[i] =
            folded ? out_of_fold_outputs(folded, fits, goal.width, memory) : fits->outcome.outputs;
    }
    const labelled_frame *truth = folded ? &folded->rows : &data->hold_out;
    *held_out = (held_out_predictions){goal,           truth->rows.rows,   truth->targets,
                                       truth->weights, list->member_count, outputs};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static trained_member join_folds(const roster *list, const roster_member *member, size_t features,
                                 arena *memory)
{
    cursor *fitted = ARENA_ARRAY(memory, cursor, member->fit_count);
    double *importance = ARENA_ARRAY(memory, double, features);
    for (size_t fold = 0; !memory->failed && fold < member->fit_count; fold++) {
        const fit_outcome *outcome = &list->fits[member->first_fit + fold].outcome;
        fitted[fold] = outcome->fitted;
        for (size_t i = 0; i < features; i++)
            importance[i] += outcome->importance[i];
    }
    return (trained_member){.spec = member->spec->text,
                            .weight = member->weight,
                            .loss = member->loss,
                            .fold_count = member->fit_count,
                            .fitted = fitted,
                            .importance = importance};
}

static covey_status weigh_and_build(training_data *data, roster *list, arena *memory,
                                    covey_model **model, covey_error *error)
{
    held_out_predictions held_out;
    combination combined;
    TRY(gather_predictions(data, list, memory, &held_out, error));
    TRY(combine_members(&held_out, memory, &combined, error));

    trained_member *members = ARENA_ARRAY(memory, trained_member, list->member_count);
    for (size_t i = 0; members && i < list->member_count; i++) {
        list->members[i].weight = combined.weights[i];
        list->members[i].loss = combined.losses[i];
        members[i] = join_folds(list, &list->members[i], data->design.posed.features.count, memory);
    }
    if (memory->failed)
        return NO_MEMORY(error);
    model_parts parts = {.design = &data->design,
                         .members = members,
                         .member_count = list->member_count,
                         .temperature = combined.temperature,
                         .loss = combined.loss};
    return model_build(&parts, model, error);
}

covey_status assemble_model(training_data *data, roster *list, covey_model **model,
                            covey_error *error)
{
    arena memory = {0};
    covey_status status = weigh_and_build(data, list, &memory, model, error);
    arena_release(&memory);
    return status;
}
