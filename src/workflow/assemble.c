#include "src/workflow/assemble.h"

#include "ensembles/combiner.h"

#include <string.h>

/* Stackers see outputs of fits that learned from the rows on which they are judged. That flatters
 * them a little, so they must lower the loss by this share to be kept. */
static const double LEAST_STACKING_GAIN = 1e-3;

const float *assemble_out_of_fold(const training_shard *shard, const roster_fit *fits, size_t width,
                                  arena *memory)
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

static bool is_stacked(const roster_member *member)
{
    return member->feeds || member->level > 0;
}

/* Combines all members, or only the stackers and those that feed them. */
static covey_status combine(training_data *data, const roster *list, bool stacked_only,
                            arena *memory, combination *combined, covey_error *error)
{
    const float **outputs = ARENA_ARRAY(memory, const float *, list->member_count);
    if (!outputs)
        return NO_MEMORY(error);
    const training_shard *folded = NULL;
    if (list->members[0].fit_count > 1)
        TRY(training_data_borrow_shard(data, 0, &folded, error));
    objective goal = data->design.posed.goal;
    size_t count = 0;
    for (size_t i = 0; i < list->member_count; i++) {
        const roster_fit *fits = &list->fits[list->members[i].first_fit];
        if (!stacked_only || is_stacked(&list->members[i]))
            outputs[count++] = folded ? assemble_out_of_fold(folded, fits, goal.width, memory)
                                      : fits->outcome.outputs;
    }
    if (memory->failed)
        return NO_MEMORY(error);
    const labelled_frame *truth = folded ? &folded->rows : &data->hold_out;
    held_out_predictions held_out = {goal,  truth->rows.rows, truth->targets, truth->weights,
                                     count, outputs};
    return combine_members(&held_out, memory, combined, error);
}

static covey_status weigh_first_level(training_data *data, roster *list, arena *memory,
                                      covey_error *error)
{
    combination combined;
    TRY(combine(data, list, false, memory, &combined, error));
    for (size_t i = 0; i < list->member_count; i++) {
        list->members[i].weight = combined.weights[i];
        list->members[i].loss = combined.losses[i];
    }
    list->temperature = combined.temperature;
    list->loss = combined.loss;
    return COVEY_OK;
}

covey_status assemble_weigh(training_data *data, roster *list, covey_error *error)
{
    arena memory = {0};
    covey_status status = weigh_first_level(data, list, &memory, error);
    arena_release(&memory);
    return status;
}

static covey_status weigh_both_levels(training_data *data, roster *list, arena *memory, bool *helps,
                                      covey_error *error)
{
    combination combined;
    TRY(combine(data, list, true, memory, &combined, error));
    double stackers_weight = 0;
    for (size_t i = 0, place = 0; i < list->member_count; i++) {
        roster_member *member = &list->members[i];
        if (member->level > 0) {
            member->loss = combined.losses[place];
            stackers_weight += combined.weights[place];
        }
        place += is_stacked(member);
    }
    *helps = stackers_weight > 0 && combined.loss < list->loss * (1 - LEAST_STACKING_GAIN);
    if (!*helps)
        return COVEY_OK;
    for (size_t i = 0, place = 0; i < list->member_count; i++)
        list->members[i].weight = is_stacked(&list->members[i]) ? combined.weights[place++] : 0;
    list->temperature = combined.temperature;
    list->loss = combined.loss;
    return COVEY_OK;
}

static double sum_of(const double *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

/* What a stacker owes to a member's outputs, it owes to the features of that member. */
static void credit_features(const problem *posed, const trained_member *feeders,
                            size_t feeder_count, double *importance)
{
    size_t features = posed->features.count, width = posed->goal.width;
    for (size_t i = 0; i < feeder_count; i++) {
        double owed = sum_of(importance + features + i * width, width);
        double total = sum_of(feeders[i].importance, features);
        for (size_t f = 0; total > 0 && f < features; f++)
            importance[f] += owed * (feeders[i].importance[f] / total);
    }
}

/* `earlier` holds the members that were joined before, which begin with any that feed this one. */
static trained_member join_folds(const roster *list, const roster_member *member,
                                 const problem *posed, const trained_member *earlier, arena *memory)
{
    size_t inputs = list->fits[member->first_fit].shape.posed->features.count;
    cursor *fitted = ARENA_ARRAY(memory, cursor, member->fit_count);
    double *importance = ARENA_ARRAY(memory, double, inputs);
    for (size_t fold = 0; !memory->failed && fold < member->fit_count; fold++) {
        const fit_outcome *outcome = &list->fits[member->first_fit + fold].outcome;
        fitted[fold] = outcome->fitted;
        for (size_t i = 0; i < inputs; i++)
            importance[i] += outcome->importance[i];
    }
    if (!memory->failed)
        credit_features(posed, earlier, (inputs - posed->features.count) / posed->goal.width,
                        importance);
    return (trained_member){.spec = member->spec->text,
                            .level = member->level,
                            .weight = member->weight,
                            .loss = member->loss,
                            .fold_count = member->fit_count,
                            .fitted = fitted,
                            .importance = importance};
}

static covey_status build(training_data *data, roster *list, const schema *stacked, arena *memory,
                          covey_model **model, covey_error *error)
{
    bool stacks = false;
    if (list->members[list->member_count - 1].level > 0)
        TRY(weigh_both_levels(data, list, memory, &stacks, error));

    trained_member *members = ARENA_ARRAY(memory, trained_member, list->member_count);
    size_t count = 0;
    for (size_t i = 0; members && i < list->member_count; i++) {
        const roster_member *member = &list->members[i];
        if (stacks ? is_stacked(member) : member->level == 0)
            members[count++] = join_folds(list, member, &data->design.posed, members, memory);
    }
    if (memory->failed)
        return NO_MEMORY(error);
    model_parts parts = {.design = &data->design,
                         .members = members,
                         .member_count = count,
                         .temperature = list->temperature,
                         .loss = list->loss,
                         .stacked_features = stacked};
    return model_build(&parts, model, error);
}

covey_status assemble_model(training_data *data, roster *list, const schema *stacked,
                            covey_model **model, covey_error *error)
{
    arena memory = {0};
    covey_status status = build(data, list, stacked, &memory, model, error);
    arena_release(&memory);
    return status;
}
